#pragma once

/// \file
/// Chooses tiles. These are pure functions of the domain, the options and the machine.

#include <millrace/solvers/grid/detail/kernels.hpp>

namespace millrace::detail::grid {

/// What a tiling is chosen for.
struct Setting {
  Domain domain;
  /// The unknowns that the tiles deliver, and where the first tile starts.
  Cells part;
  PerAxis<int> origin = {};
  Index element_bytes = 8;
  bool is_box = false;
  bool colours = false;
  bool in_order = false;
  bool on_host = true;
  /// The threads of the space.
  Index concurrency = 1;
  /// The user's bounds, or 0.
  int sweeps_per_pass = 0;
  PerAxis<int> tile = {};
  /// Each sweep checks the indices of windows.
  bool checks_windows = false;
  /// The update may read the user's array of the field.
  bool holds_field = false;

  /// Whether the update may get only the values of a plain loop. Tiles also give it others, for
  /// results that they discard, and so do asynchronous sweeps.
  [[nodiscard]] bool needs_plain_sweeps() const { return checks_windows || holds_field; }
  [[nodiscard]] int length(int axis) const { return part[axis].end - origin[axis]; }
  [[nodiscard]] int levels_per_sweep() const { return colours ? 2 : 1; }
  [[nodiscard]] int rank() const {
    return 1 + (domain.z.reach > 0 ? 1 : 0) + (domain.y.reach > 0 ? 1 : 0);
  }
};

/// The shape of a full pass. With no levels, there are no time tiles.
struct TimeTiles {
  int levels = 0;
  Tiling tiling;
  /// Without their data.
  Rings rings;
};

/// For one level at a time. It does not depend on the number of threads.
Tiling level_tiling(const Setting& setting);

/// One tile for each thread of a CPU, or for each team that a GPU runs at once.
Tiling bands(const Setting& setting);

/// These two take at most `sweeps` in a pass.
TimeTiles host_tiles(const Setting& setting, Index sweeps, bool exact);
TimeTiles block_tiles(const Setting& setting, const BlockShape& block, Index sweeps, bool exact);

/// For natural order. They lean back with each level, so they cover more than the domain.
TimeTiles leaning_tiles(const Setting& setting, Index sweeps, bool exact);

}  // namespace millrace::detail::grid
