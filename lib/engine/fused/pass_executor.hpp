// Runs the first of the recorded loops as one pass: it plans that, and makes room for its ring.
#pragma once

#include <deque>
#include <span>

#include "engine/fused/plan/pass_planner.hpp"
#include "engine/fused/recorded_loop.hpp"
#include "runtime/device.hpp"

namespace millrace::detail {

class PassExecutor {
 public:
  /// Runs as many of the loops as fit in one pass, with their discards, and returns that number. It
  /// logs the pass on the device, as `ended_by` that cause if it is all the loops.
  /// \throws AccessError, DeviceError
  std::size_t run_first(std::span<const RecordedLoop> loops, Device& device,
                        std::string_view ended_by);

 private:
  struct Prepared;
  /// Plans the pass, and allocates its memory. That may spill pages, and so change the plan.
  void prepare(Prepared& pass, std::span<const RecordedLoop> loops, Device& device);
  /// Frees the ring if recent passes have needed much less.
  void trim_ring(Device& device, Index needed, Index allocated);

  PassPlanner planner_;
  std::deque<Index> recent_rings_;
  std::size_t remembered_rings_ = 8;
  /// A pass that needs more than this shows that the ring was freed too early.
  Index need_when_freed_ = huge;
};

/// Marks addresses as discarded, and with `Staging::always` fills them with poison. The caller
/// holds the page lock. If there are `unseen_writers`, the values must still be copied.
void discard_now(Device& device, const ViewMemory& memory, const Interval& addresses,
                 bool unseen_writers = false);

}  // namespace millrace::detail
