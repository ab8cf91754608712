// Runs the kernels on slabs: buffers that hold only some consecutive layers of the grid.
#pragma once

#include <vector>

#include "solvers/grid/rig.hpp"

namespace millrace::detail::grid {

/// One tiled pass in a sequence of passes that alternate between two buffers.
struct Step {
  /// More than one substep means time tiles.
  int levels = 1;
  int colour = 0;
  bool measured = false;
  /// The layers by which this pass must lag behind the input of the first. All that it reads is
  /// then ready, and it overwrites nothing that the pass before still needs.
  int lag = 0;
  /// The layers that this pass must compute beyond the final result, because later passes read
  /// them.
  int to_come = 0;
};

/// The most substeps that one pass over this rank's layers can fuse, within `depth` sweeps.
int pass_levels(Rig& state, int depth);

/// The layers of scratch memory that passes of this many substeps need at a periodic seam.
int scratch_layers(const Part& subdomain, int levels);

/// The passes for `sweeps` sweeps. With `measured`, one more sweep follows and reduces its changes.
std::vector<Step> steps_for(const Rig& state, int levels, Index sweeps, bool measured);

class Slab {
 public:
  Slab(Rig& state, const Mover& copier, const Layers& scratch)
      : state_(&state), copier_(&copier), scratch_(scratch) {}

  /// Computes `layers` of `out`. `in` must hold all that they depend on. Lexicographic sweeps work
  /// in place, so `in` is then `out`.
  void take(const Step& fused, const Layers& in, const Layers& out, IntInterval layers) const;
  void probe(Probe diagnostic, const Layers& values, IntInterval layers, double scale) const;

  /// Copies the ghost cells in `layers`.
  void copy_borders(const Layers& from, const Layers& to, IntInterval layers) const;

 private:
  void run_across_seam(const Step& fused, const Layers& in, const Layers& out,
                       IntInterval layers) const;
  void run_by_period(const Step& fused, const Layers& in, const Layers& out,
                     IntInterval layers) const;

  Rig* state_;
  const Mover* copier_;
  Layers scratch_;
};

}  // namespace millrace::detail::grid
