// Finds out whether a loop's body reaches elements by arithmetic on the address of another element.
#pragma once

#include "engine/paged/redirected_loop.hpp"

namespace millrace::detail {

/// No table of redirects sees an access such as `(&u(i))[n]`, which in a slot would miss its
/// element. So before a loop is first streamed, one slice runs twice: as a trial, on copies that
/// lie amid poison, and then for real. The loop is streamed only if both give the same bits.
///
/// The caller holds the page lock alone.
class PointerTrial {
 public:
  /// Runs the trial of the loop's next layers, up to `end`. It changes none of the arrays.
  PointerTrial(RedirectedLoop& loop, std::span<const PagedArray> arrays, int index, Index end,
               Device& device, const Queues& queues);

  /// Call it once the same layers have run for real.
  [[nodiscard]] LoopHistory::Verdict verdict();

 private:
  /// Some addresses and their copy, which is followed by as many bytes of poison.
  struct Region {
    Interval addresses;
    Index copy = 0;
    bool writable = true;
  };

  /// Downloads the regions to their copies, or to the poison after those.
  void download(bool after_copies) const;

  const Queues* queues_;
  /// Null if the trial could not be made.
  const GuardedMemory* memory_ = nullptr;
  std::vector<Region> regions_;
  bool has_strayed_ = false;
};

}  // namespace millrace::detail
