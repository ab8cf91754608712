// Finds out whether a loop's body reaches elements by arithmetic on the address of another element.
#pragma once

#include "engine/paged/redirected_loop.hpp"

namespace millrace::detail {

/// No table of redirects sees an access such as `(&u(i))[n]`, which in a slot could miss its
/// element. So before a loop is streamed, one slice runs a second time, on copies of just what it
/// has indexed. These lie amid poison, and in an array that would be streamed, poison also lies
/// between any two elements. The loop is streamed only if that gives the same bits. A body that
/// only indexes sees the same values both times.
///
/// The caller holds the page lock alone.
class PointerArithmeticProbe {
 public:
  /// Copies what the loop is expected to touch in `layers`, which are about to run.
  PointerArithmeticProbe(RedirectedLoop& loop, std::span<const PagedArray> arrays,
                         const Interval& layers, Device& device, const Queues& queues);

  /// Repeats the last launch, which has touched `seen`, on the copies. It changes none of the
  /// arrays.
  [[nodiscard]] LoopHistory::Verdict run(std::span<const Observation> seen);

 private:
  /// Some elements, with two places in the probe's memory.
  struct Region {
    /// The array's index, or the number of arrays for the reduction's storage.
    std::size_t array = 0;
    Interval addresses;
    Index element_bytes = 1;
    /// As in `AccessRules::Entry`.
    int spacing = 1;
    /// Where the repeated slice finds the elements, and where downloads put them, without gaps.
    Index copy = 0;
    Index downloaded = 0;

    [[nodiscard]] Interval copy_addresses() const {
      return {copy, copy + (spacing * addresses.size())};
    }
    /// Copies the downloaded elements to `to`, with their spacing.
    void spread(std::byte* to) const;
  };

  /// Narrows the regions of footprints to what was indexed. Returns false if they do not cover
  /// that.
  bool narrow_to(std::span<const Observation> seen);
  /// Whether the first elements that the slice has touched hold addresses that kernels can reach.
  [[nodiscard]] bool has_read_addresses(std::span<const Observation> seen) const;
  [[nodiscard]] bool has_written_outside() const;
  [[nodiscard]] bool is_writable(const Region& region) const {
    return region.array == arrays_.size() || arrays_[region.array].writable;
  }
  /// Compares the copies with the arrays, and overwrites them.
  [[nodiscard]] LoopHistory::Verdict compare() const;
  void download(bool only_writable) const;

  RedirectedLoop* loop_;
  std::span<const PagedArray> arrays_;
  Device* device_;
  const Queues* queues_;
  /// Null if the probe cannot be made.
  std::shared_ptr<const MemoryBetweenBlocks> memory_;
  std::vector<Region> regions_;
};

}  // namespace millrace::detail
