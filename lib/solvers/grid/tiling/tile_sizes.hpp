// Chooses the sizes of tiles, as pure functions of the domain, the options and the machine.
#pragma once

#include <millrace/solvers/grid/detail/kernels.hpp>

namespace millrace::detail::grid {

/// The grid, the stencil and the machine that tiles are chosen for.
struct TilingConfig {
  Domain domain;
  /// The unknowns that the tiles must compute, and where the first tile starts.
  Box3D region;
  PerAxis<int> origin = {};
  Index element_bytes = 8;
  bool is_box = false;
  bool colours = false;
  bool lexicographic = false;
  bool on_host = true;
  Index concurrency = 1;
  /// The user's bounds from `GridOptions`, or 0.
  int sweeps_per_pass = 0;
  PerAxis<int> tile = {};
  /// Each sweep checks the indices of windows.
  bool checks_windows = false;
  /// The update may read the user's array of the field.
  bool holds_field = false;

  /// Whether the update may see only the values that a plain loop would give it. Time tiles also
  /// call it on other values and discard the results, and asynchronous sweeps call it on stale
  /// ones.
  [[nodiscard]] bool needs_plain_sweeps() const { return checks_windows || holds_field; }
  [[nodiscard]] int length(int axis) const { return region[axis].end - origin[axis]; }
  [[nodiscard]] int substeps_per_sweep() const { return colours ? 2 : 1; }
  [[nodiscard]] int rank() const {
    return 1 + (domain.z.radius > 0 ? 1 : 0) + (domain.y.radius > 0 ? 1 : 0);
  }
};

/// The tiles of one pass. If `substeps` is 0, time tiles cannot be used.
struct TimeTiles {
  int substeps = 0;
  Tiling tiling;
  /// The caller sets `rings.data`.
  Rings rings;
};

/// Tiles for one substep at a time. They do not depend on the number of threads.
Tiling substep_tiling(const TilingConfig& config);

/// One tile for each thread of a CPU, or for each team that a GPU runs at once.
Tiling bands(const TilingConfig& config);

/// Time tiles of at most `sweeps` sweeps, for a CPU and for a GPU.
TimeTiles host_tiles(const TilingConfig& config, Index sweeps, bool exact);
TimeTiles block_tiles(const TilingConfig& config, const BlockShape& block, Index sweeps,
                      bool exact);

/// Tiles for lexicographic sweeps. Each substep moves them back, so they cover more than the
/// domain.
TimeTiles skewed_tiles(const TilingConfig& config, Index sweeps, bool exact);

}  // namespace millrace::detail::grid
