// A correction for islands: connected sets of cells that conduct far better than those around them.
//
// An error that is constant on an island has a tiny residual, so no smoother reduces it. A coarse
// grid misses it too once the island has merged with another. So each island gets one more unknown,
// a constant that is added to all its cells.
#pragma once

#include <functional>

#include "solvers/grid/multigrid/galerkin/galerkin_grid.hpp"

namespace millrace::detail::grid {

class Islands {
 public:
  /// Consecutive cells of one island.
  struct Run {
    Index first;
    int length;
    int island;
    /// The sum of the cells' residuals.
    double residual;
  };
  struct Island {
    Interval runs;
    /// One over the sum of the island's sinks, and of its links to other cells.
    double inverse;
    double correction;
  };

  /// The memory that suffices unless the islands are only a few cells wide.
  static std::span<std::byte> take_memory(Arena& arena, const FineGrid& fine);
  /// `check_bytes` precedes each allocation of more, and may refuse it by an exception.
  Islands(HostOrDevice where, const FineGrid& fine, std::span<std::byte> memory,
          std::function<void(Index)> check_bytes);

  /// Finds the islands of the finest grid. It overwrites the unknowns of the grid's `correction`
  /// and `rhs`, and all of `spare`.
  void find(const GalerkinGrid& grid, const OperatorSurvey& survey);
  [[nodiscard]] bool empty() const { return islands_.empty(); }
  /// Adds to `grid.correction` on each island the constant that cancels the sum of its residuals.
  void correct(const GalerkinGrid& grid) const;

 private:
  void reserve(Index runs);

  HostOrDevice where_;
  PerAxis<double> scale_;
  std::function<void(Index)> check_bytes_;
  /// It holds a description of all runs during `find`, and then `runs_` and `islands_`.
  std::span<std::byte> memory_;
  SharedBuffer<std::byte> grown_;
  std::span<Run> runs_;
  std::span<Island> islands_;
};

}  // namespace millrace::detail::grid
