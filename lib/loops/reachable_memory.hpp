// Follows the addresses that a functor has captured, such as `this`, to the arrays behind them.
#pragma once

#include <functional>
#include <millrace/loops/detail/window/captured_addresses.hpp>

namespace millrace::detail {

/// The addresses that are stored in the objects that some pointers lead to.
///
/// The objects' types are unknown, so the search may run on into their neighbours. What it finds is
/// therefore a guess, on which callers refuse a program only where they have no way to run it that
/// is right in both cases.
class ReachableMemory {
 public:
  /// Whether a kernel can read the memory at an address.
  using CanRead = std::function<bool(const std::byte*)>;

  /// `captured` is a result of `captured_addresses`, in its order. The search makes a few system
  /// calls for each pointer that it follows, and cannot fault.
  ReachableMemory(const Addresses& captured, const CanRead& can_read);

  /// Whether one of the objects may hold a View of `storage`, or a pointer into it.
  [[nodiscard]] bool may_include(const Storage& storage) const;
  /// The objects as far as they were searched, and the byte at each address in them.
  [[nodiscard]] std::vector<Interval> ranges() const;
  /// Whether `array` may be a member of one of the objects.
  [[nodiscard]] bool may_contain(const StridedArray& array) const;

  /// Whether an object was searched that begins at `pointer`.
  [[nodiscard]] bool has_followed(const std::byte* pointer) const;
  /// Whether a limit has ended the search, so that it may have missed an array.
  [[nodiscard]] bool is_cut_short() const { return is_cut_short_; }

 private:
  void follow(const Addresses& pointers, const CanRead& can_read);
  void search_object(Index address);
  [[nodiscard]] bool is_allocation_record(Index address);
  [[nodiscard]] Index heap_block_bytes(Index address);
  /// Copies words from `address` up to the first that cannot be read, and returns their number.
  std::size_t read(Index address, std::span<Index> words);
  /// The word at `address`, or 0 if it cannot be read.
  [[nodiscard]] Index read_word(Index address);

  Addresses found_;
  std::vector<Interval> searched_;
  std::vector<Interval> objects_;
  /// The system forbids the reads, so any array may be reachable.
  bool forbidden_ = false;
  bool is_cut_short_ = false;
};

}  // namespace millrace::detail
