// Finds out whether a loop's body reaches elements by arithmetic on the address of another element.
#pragma once

#include "engine/paged/redirected_loop.hpp"

namespace millrace::detail {

/// No table of redirects sees an access such as `(&u(i))[n]`, which in a slot could miss its
/// element. So before a loop is streamed, one slice runs a second time, on copies of just what it
/// has indexed, which lie amid other values. The loop is streamed only if that gives the same bits.
/// A body that only indexes sees the same values both times.
///
/// The caller holds the page lock alone.
class PointerArithmeticProbe {
 public:
  /// Copies what the loop is expected to touch in `layers`, which are about to run.
  PointerArithmeticProbe(RedirectedLoop& loop, std::span<const PagedArray> arrays,
                         const Interval& layers, Device& device, const Queues& queues);

  /// Repeats the last launch, which has touched `seen`, on the copies. It changes none of the
  /// arrays. A slice that skips an array, as a ghost layer does, says nothing about that, so it is
  /// inconclusive unless it `may_skip`.
  [[nodiscard]] LoopHistory::Verdict run(std::span<const Observation> seen, bool may_skip = false);

 private:
  /// Some addresses and their copy, which is followed by as many bytes of poison.
  struct Region {
    /// The array's index, or the number of arrays for the reduction's storage.
    std::size_t array = 0;
    Interval addresses;
    Index copy = 0;
  };

  /// Narrows the regions of footprints to what was indexed. Returns false if they do not cover
  /// that.
  bool narrow_to(std::span<const Observation> seen, bool may_skip);
  /// Whether the first elements that the slice has touched hold addresses that kernels can reach.
  [[nodiscard]] bool has_read_addresses(std::span<const Observation> seen) const;
  [[nodiscard]] bool has_written_outside() const;
  [[nodiscard]] bool is_writable(const Region& region) const {
    return region.array == arrays_.size() || arrays_[region.array].writable;
  }
  /// Downloads the regions to their copies, or the writable ones to the poison after those.
  void download(bool after_copies) const;

  RedirectedLoop* loop_;
  std::span<const PagedArray> arrays_;
  Device* device_;
  const Queues* queues_;
  /// Null if the probe cannot be made.
  std::shared_ptr<const MemoryBetweenBlocks> memory_;
  std::vector<Region> regions_;
  /// The addresses beside narrowed regions, each with the element that fills it.
  std::vector<std::pair<Interval, std::vector<std::byte>>> margins_;
  /// The regions lie in so many of its first bytes.
  Index bytes_ = 0;
};

}  // namespace millrace::detail
