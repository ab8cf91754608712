#pragma once

#include <vector>

#include "solvers/grid/rig.hpp"

namespace millrace::detail::grid {

/// One pass of several that go to and fro between two buffers.
struct Step {
  /// With more than one, it takes time tiles.
  int levels = 1;
  int colour = 0;
  bool measured = false;
  /// By how many layers it must trail the values that the first step reads. It then finds all that
  /// it reads, and overwrites nothing that the step before still needs.
  int lag = 0;
  /// How far beyond a layer's own the later steps read.
  int to_come = 0;
};

/// The most levels that a pass over this rank's layers takes.
int pass_levels(Rig& rig, int depth);

/// The layers of scratch that passes of so many levels need.
int scratch_layers(const Part& part, int levels);

/// The steps for so many sweeps, and then for a `measured` one.
std::vector<Step> steps_for(const Rig& rig, int levels, Index sweeps, bool measured);

/// Runs the kernels on some layers of buffers that hold only a piece of the grid.
class Slab {
 public:
  Slab(Rig& rig, const Mover& mover, const Layers& scratch)
      : rig_(&rig), mover_(&mover), scratch_(scratch) {}

  /// `in` holds all that `layers` depend on. In natural order it is `out`.
  void take(const Step& step, const Layers& in, const Layers& out, IntInterval layers) const;
  void probe(Probe probe, const Layers& values, IntInterval layers, double scale) const;

  /// Copies the cells of `layers` that are no unknowns.
  void copy_borders(const Layers& from, const Layers& to, IntInterval layers) const;

 private:
  void take_across(const Step& step, const Layers& in, const Layers& out, IntInterval layers) const;
  void take_directly(const Step& step, const Layers& in, const Layers& out,
                     IntInterval layers) const;

  Rig* rig_;
  const Mover* mover_;
  Layers scratch_;
};

}  // namespace millrace::detail::grid
