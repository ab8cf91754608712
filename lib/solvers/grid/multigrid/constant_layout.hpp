// Chooses the levels for constant coefficients, and places their arrays.
#pragma once

#include <algorithm>

#include "solvers/grid/multigrid/constant_kernels.hpp"
#include "solvers/grid/multigrid/hierarchy.hpp"
#include "solvers/grid/multigrid/loop_batch.hpp"

namespace millrace::detail::grid {

/// On a CPU, a level with at most this many cells has rows too short to vectorise.
inline constexpr Index few_cells = 256;

/// Halves one axis, or `all_axes`, on the way to the next level.
struct TransferStep {
  int axis = 0;
  Domain fine;
  Domain coarse;
};

/// Its operator is `shift` minus the sum of `coupling` times the second differences.
template <class T>
struct ConstantLevel {
  Domain domain;
  PerAxis<double> coupling = {};
  double shift = 0;
  int halved_axes = 0;
  std::vector<TransferStep> steps = {};  // NOLINT(readability-redundant-member-init): g++ wants it.
  /// For each halved axis, the first entries of its two tables.
  PerAxis<Index> interpolation = {};
  PerAxis<Index> restriction = {};
  T* rhs = nullptr;
  T* correction = nullptr;
  T* spare = nullptr;

  [[nodiscard]] double strongest() const { return std::max({coupling.z, coupling.y, coupling.x}); }
  /// A point smoother smooths the error only along the axes with strong coupling.
  [[nodiscard]] bool coarsens(int axis) const {
    return coupling[axis] > 0 && coupling[axis] >= strongest() / 2;
  }
  /// An axis with one unknown has only its fixed borders as neighbours, which acts as a shift.
  void fold_short_axes() {
    for (int a = 0; a < 3; ++a) {
      if (domain[a].unknowns().size() == 1)
        shift += domain[a].fixed_ends() * std::exchange(coupling[a], 0);
    }
  }
};

/// The shapes and operators of all levels, and the places of their arrays.
template <class T>
struct ConstantLayout {
  /// With null `memory`, it only finds `bytes`.
  ConstantLayout(const FineGrid& fine, std::byte* memory) {
    const double a = fine.spec.a.value_or(1);
    ConstantLevel<T> level{fine.domain, fine.scale, fine.spec.c.value_or(0) / a};
    level.fold_short_axes();
    // With a diagonal of 1 on the finest level, floats have the range for any problem.
    const double diagonal =
        level.shift + (2 * (level.coupling.z + level.coupling.y + level.coupling.x));
    unit = a * diagonal;
    level.shift /= diagonal;
    for (int axis = 0; axis < 3; ++axis) level.coupling[axis] /= diagonal;
    levels.push_back(std::move(level));
    while (levels.back().strongest() > 0) add_level(fine.on_host);
    place_arrays(fine, Arena(memory));
  }

  std::vector<ConstantLevel<T>> levels;
  double unit = 1;
  /// One row of zeros, which stands for a whole level if the strides are 0.
  T* zeros = nullptr;
  T* direction = nullptr;
  /// The arrays between the first and second step to the next level, and the second and third.
  std::array<T*, 2> between = {};
  /// The tables of all levels.
  Interpolation<T>* interpolations = nullptr;
  Restriction<T>* restrictions = nullptr;
  Index interpolation_count = 0;
  Index restriction_count = 0;
  std::byte* batch = nullptr;
  Index bytes = 0;

 private:
  void add_level(bool on_host) {
    ConstantLevel<T>& fine = levels.back();
    ConstantLevel<T> coarse{fine.domain, fine.coupling, fine.shift};
    // The steps along the slow axes vectorise, so they take the larger arrays.
    for (int axis = 0; axis < 3; ++axis) {
      if (!fine.coarsens(axis)) continue;
      const Domain before = coarse.domain;
      coarse.domain[axis] = coarsened(before[axis]);
      coarse.coupling[axis] *=
          std::pow(length_of(coarse.domain[axis]) / length_of(before[axis]), 2);
      fine.steps.push_back({axis, before, coarse.domain});
      fine.interpolation[axis] =
          std::exchange(interpolation_count, interpolation_count + before[axis].extent);
      fine.restriction[axis] =
          std::exchange(restriction_count, restriction_count + coarse.domain[axis].extent);
    }
    fine.halved_axes = static_cast<int>(fine.steps.size());
    // One step moves less data than several, but a CPU cannot vectorise it.
    if (fine.halved_axes == 2 + fine.domain.y.radius &&
        (!on_host || fine.domain.unknown_count() <= few_cells))
      fine.steps = {{all_axes, fine.domain, coarse.domain}};
    coarse.fold_short_axes();
    levels.push_back(std::move(coarse));
  }

  void place_arrays(const FineGrid& fine, Arena arena) {
    std::array<Index, 2> between_cells = {};
    for (ConstantLevel<T>& level : levels) {
      for (T** array : {&level.rhs, &level.correction, &level.spare})
        *array = arena.take<T>(level.domain.cells());
      for (std::size_t n = 1; n < level.steps.size(); ++n)
        between_cells.at(n - 1) = std::max(between_cells.at(n - 1), level.steps[n].fine.cells());
    }
    between = {arena.take<T>(between_cells[0]), arena.take<T>(between_cells[1])};
    zeros = arena.take<T>(fine.domain.x.extent);
    // At a reflecting border the coarse cells lie between the fine ones, which weakens a cycle.
    const bool reflects =
        fine.domain.z.reflects() || fine.domain.y.reflects() || fine.domain.x.reflects();
    if (fine.spec.options.conjugate_gradients.value_or(reflects))
      direction = arena.take<T>(fine.domain.cells());
    interpolations = arena.take<Interpolation<T>>(interpolation_count);
    restrictions = arena.take<Restriction<T>>(restriction_count);
    batch = take_batch_memory(arena, fine.on_host);
    bytes = arena.used();
  }
};

}  // namespace millrace::detail::grid
