// One trip of a streamed field from the host through the device and back.
#pragma once

#include <deque>

#include "solvers/grid/slab_kernels.hpp"
#include "solvers/grid/streamed/feed.hpp"
#include "solvers/grid/streamed/streaming_plan.hpp"

namespace millrace::detail::grid {

/// Takes a field through the device once.
///
/// Layers arrive in order, into the first of two buffers that slide along the grid. Each step takes
/// the layers that it then can, behind the step before. So no cell is updated twice for a sweep,
/// and the buffers hold one layer for each level, beside a slab.
///
/// A slab gathers in pieces, while the result of the slab before leaves the second buffer. So the
/// pipeline needs room for only about one slab each way to keep the link busy during the steps.
class Trip {
 public:
  /// Consecutive layers on the host: those of the field, and of each streamed window.
  struct Stretch {
    SlabView field;
    std::vector<SlabView> windows;
  };

  struct Orders {
    std::vector<FusedSweeps> steps;
    /// They see the result of the steps.
    std::vector<Diagnostic> probes;
    double scale = 1;
  };

  /// `memory` has the shape's `work_bytes`. `streamed` are the numbers of those windows.
  Trip(GridSolverState& state, const StreamingPlan& shape, const SlabCopier& copier,
       std::byte* memory, std::span<const std::size_t> streamed, Orders orders);
  Trip(const Trip&) = delete;
  Trip& operator=(const Trip&) = delete;

  /// Writes the result of any steps to `target`, which may be the field itself.
  void run(std::span<const Stretch> stretches, const SlabView& target);

 private:
  SlabView carve(const StridedArray& model, int layers);
  [[nodiscard]] bool writes() const { return !orders_.steps.empty(); }
  void visit(IntInterval front, std::span<const SlabView> pieces, bool is_last);
  void make_room_for_arrivals();
  void take_in(std::span<const SlabView> pieces);
  void prepare_second_buffer(IntInterval front);
  void prime(int model);
  void work(IntInterval front) const;

  GridSolverState* state_;
  const Subdomain* subdomain_;
  const StreamingPlan* shape_;
  const SlabCopier* copier_;
  std::span<const std::size_t> streamed_;
  Orders orders_;
  std::byte* free_memory_;
  SlabKernels slab_;
  std::array<SlabView, 2> buffers_;
  /// One for each streamed window.
  std::deque<SlabView> windows_;
  /// The end of the layers that have come, of the field and of the windows.
  int arrived_ = 0;
  int windows_arrived_ = 0;
  /// The end of the front that has been worked, and of the layers that had come by then.
  int worked_ = 0;
  int prepared_ = 0;
  bool primed_ = false;
  /// How far the result trails the front, and how far behind that a step or a probe may read.
  int lag_ = 0;
  int back_ = 0;
};

}  // namespace millrace::detail::grid
