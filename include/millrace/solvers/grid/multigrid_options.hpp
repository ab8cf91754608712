#pragma once

/// \file
/// The options of `multigrid`.

#include <cstdint>
#include <optional>

namespace millrace {

/// How often a multigrid cycle visits the coarser grids.
enum class Cycle : std::uint8_t {
  /// Once.
  v,
  /// With an F-cycle and then a V-cycle.
  f,
  /// Twice, wherever the number of cells has fallen to a third.
  w,
};

struct MultigridOptions {
  Cycle cycle = Cycle::v;
  /// The smoother's sweeps on each grid, before and after the visit to the coarser ones. Each is
  /// from 0 to 8, and one must be positive.
  int pre_sweeps = 2;
  int post_sweeps = 2;
  /// Whether conjugate gradients combine the cycles. By default they do unless the cycles converge
  /// as fast alone, as with constant coefficients and no reflecting border.
  std::optional<bool> conjugate_gradients = std::nullopt;
};

}  // namespace millrace
