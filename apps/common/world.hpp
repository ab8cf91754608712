#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <type_traits>
#include <vector>

#include "common/network.hpp"

namespace millrace::apps {

/// The processes of a run: the ranks of an MPI job, or this one alone.
///
/// Any rank may throw at any time. It then calls `fail`, which the others meet in their next
/// `agree`. Each collective call here starts with that, and it must precede each of the library's.
class World {
 public:
  /// Starts MPI if it is `wanted` and the build has it.
  explicit World(bool wanted);

  [[nodiscard]] const Ranks& ranks() const { return ranks_; }
  [[nodiscard]] int rank() const { return ranks_.rank(); }
  [[nodiscard]] int size() const { return ranks_.size(); }
  [[nodiscard]] bool leads() const { return rank() == 0; }

  /// Waits for all ranks, and throws if one has failed.
  void agree();

  /// Each rank's value, in their order.
  template <class T>
    requires std::is_trivially_copyable_v<T>
  std::vector<T> gather(const T& own) {
    std::vector<T> all(size(), own);
    agree();
    if (network_) {
      network_->gather(std::as_bytes(std::span(&own, 1)), reinterpret_cast<std::byte*>(all.data()));
    }
    return all;
  }

  /// The value that rank `from` has.
  template <class T>
    requires std::is_trivially_copyable_v<T>
  T broadcast(T value, int from = 0) {
    agree();
    if (network_) network_->broadcast(std::as_writable_bytes(std::span(&value, 1)), from);
    return value;
  }

  /// The text that the leader has.
  std::string broadcast(std::string text);
  bool any(bool own);
  /// Over the ranks that share this one's memory.
  double sum_on_node(double own);
  /// The leader gets the bytes of all ranks, at most 2³¹ - 1, and the others none.
  std::vector<std::uint8_t> concatenate(std::vector<std::uint8_t> own);

  /// Ends the run after an exception. One rank calls `explain`, and all return its exit code.
  /// `is_echo` says that the exception only repeats another rank's.
  int fail(bool is_echo, const std::function<int()>& explain);

 private:
  std::unique_ptr<Network> network_;
  Ranks ranks_;
  /// The rank that will explain a failure, once all know of one.
  std::optional<int> culprit_;
};

}  // namespace millrace::apps
