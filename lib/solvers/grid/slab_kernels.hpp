// Runs the kernels on slabs: buffers that hold only some consecutive layers of the grid.
#pragma once

#include <vector>

#include "solvers/grid/solver_state.hpp"

namespace millrace::detail::grid {

/// One tiled pass in a sequence of passes that alternate between two buffers.
struct FusedSweeps {
  /// More than one substep means time tiles.
  int substeps = 1;
  int colour = 0;
  bool measured = false;
  /// The layers by which this pass must lag behind the input of the first. All that it reads is
  /// then ready, and it overwrites nothing that the pass before still needs.
  int lag = 0;
  /// The layers that this pass must compute beyond the final result, because later passes read
  /// them.
  int extra_layers = 0;
};

/// The most substeps that one pass over this rank's layers can fuse, within `depth` sweeps.
int substeps_per_pass(GridSolverState& state, int depth);

/// The layers of scratch memory that passes of this many substeps need at a periodic seam.
int scratch_layers(const Subdomain& subdomain, int substeps);

/// The passes for `sweeps` sweeps. With `measured`, one more sweep follows and reduces its changes.
std::vector<FusedSweeps> passes_for(const GridSolverState& state, int substeps, Index sweeps,
                                    bool measured);

class SlabKernels {
 public:
  SlabKernels(GridSolverState& state, const SlabCopier& copier, const SlabView& scratch)
      : state_(&state), copier_(&copier), scratch_(scratch) {}

  /// Computes `layers` of `out`. `in` must hold all that they depend on. Lexicographic sweeps work
  /// in place, so `in` is then `out`.
  void run(const FusedSweeps& fused, const SlabView& in, const SlabView& out,
           IntInterval layers) const;
  void evaluate(Diagnostic diagnostic, const SlabView& values, IntInterval layers,
                double scale) const;

  /// Copies the ghost cells in `layers`.
  void copy_borders(const SlabView& from, const SlabView& to, IntInterval layers) const;

 private:
  void run_across_seam(const FusedSweeps& fused, const SlabView& in, const SlabView& out,
                       IntInterval layers) const;
  void run_by_period(const FusedSweeps& fused, const SlabView& in, const SlabView& out,
                     IntInterval layers) const;

  GridSolverState* state_;
  const SlabCopier* copier_;
  SlabView scratch_;
};

}  // namespace millrace::detail::grid
