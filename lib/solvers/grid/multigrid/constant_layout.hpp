// Chooses the levels for constant coefficients, and places their arrays.
#pragma once

#include <algorithm>

#include "solvers/grid/multigrid/constant_kernels.hpp"
#include "solvers/grid/multigrid/hierarchy.hpp"
#include "solvers/grid/multigrid/loop_batch.hpp"

namespace millrace::detail::grid {

/// On a CPU, a level with at most this many cells has rows too short to vectorise.
inline constexpr Index few_cells = 256;

/// Whether a level is for a `LevelPass`, whose blocks would be mostly idle on a small or thin one.
inline bool suits_passes([[maybe_unused]] const Domain& domain, [[maybe_unused]] bool on_host) {
#ifdef KOKKOS_ENABLE_CUDA
  for (int a = 0; a < 3; ++a) {
    const int size = domain[a].unknowns().size();
    if (domain[a].radius > 0 && size < 16) return false;
    if (size > 1 << 19) return false;  // CUDA limits the number of blocks along an axis.
  }
  return !on_host && !domain.has_odd_period() &&
         domain.unknown_count() > (domain.y.radius > 0 ? 200'000 : 30'000) &&
         Index{domain.y.extent} * domain.x.extent < 1 << 30;
#else
  return false;
#endif
}

/// The first unknown of each row starts a vector.
template <class T>
PerAxis<Index> aligned_strides(const Domain& domain) {
  const Index row = round_up(domain.x.extent, vector_bytes / sizeof(T));
  return {domain.y.extent * row, row, 1};
}

/// Halves one axis, or several at once, on the way to the next level.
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
  /// With passes, the first step is along z, even if that axis keeps all its cells.
  bool has_passes = false;
  std::vector<TransferStep> steps = {};  // NOLINT(readability-redundant-member-init): g++ wants it.
  /// For each axis that has a step, the offsets of its tables.
  PerAxis<Index> interpolation = {};
  PerAxis<Index> restriction = {};
  Index shares = 0;
  PerAxis<bool> has_own_tables = {};
  T* rhs = nullptr;
  T* correction = nullptr;
  T* spare = nullptr;

  [[nodiscard]] double strongest() const { return std::max({coupling.z, coupling.y, coupling.x}); }
  /// A point smoother smooths the error only along the axes with strong coupling.
  [[nodiscard]] bool coarsens(int axis) const {
    return coupling[axis] > 0 && coupling[axis] >= strongest() / 2;
  }
  [[nodiscard]] bool has_step(int axis) const {
    return coarsens(axis) || (axis == 0 && has_passes);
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
  std::byte* tables = nullptr;
  Index table_bytes = 0;
  std::byte* batch = nullptr;
  Index bytes = 0;
  /// The memory starts with the arrays whose ghost cells must be zero.
  Index zeroed_bytes = 0;

 private:
  /// Returns the offset of a table with an entry for each cell of `axis`.
  template <class Row>
  Index reserve_table(const Axis& axis) {
    return std::exchange(table_bytes, table_bytes + (axis.extent * Index{sizeof(Row)}));
  }

  void add_level(bool on_host) {
    ConstantLevel<T>& fine = levels.back();
    ConstantLevel<T> coarse{fine.domain, fine.coupling, fine.shift};
    fine.has_passes = suits_passes(fine.domain, on_host);
    if (fine.has_passes) fine.shares = reserve_table<PlaneShares<T>>(fine.domain.z);
    // The steps along the slow axes vectorise, so they take the larger arrays.
    for (int axis = 0; axis < 3; ++axis) {
      if (!fine.has_step(axis)) continue;
      const Domain before = coarse.domain;
      if (fine.coarsens(axis)) {
        coarse.domain[axis] = coarsened(before[axis]);
        ++fine.halved_axes;
      }
      coarse.coupling[axis] *=
          std::pow(length_of(coarse.domain[axis]) / length_of(before[axis]), 2);
      fine.steps.push_back({axis, before, coarse.domain});
      // Equal axes share their tables.
      int twin = 0;
      while (twin < axis && !(fine.coarsens(twin) && fine.domain[twin] == before[axis])) ++twin;
      fine.has_own_tables[axis] = twin == axis;
      fine.interpolation[axis] = fine.interpolation[twin];
      fine.restriction[axis] = fine.restriction[twin];
      if (twin < axis) continue;
      fine.interpolation[axis] = reserve_table<Interpolation<T>>(before[axis]);
      fine.restriction[axis] = reserve_table<Restriction<T>>(coarse.domain[axis]);
    }
    // One step moves less data than several, but a CPU cannot vectorise it.
    if (fine.has_passes) {
      if (fine.steps.size() == 3)
        fine.steps = {fine.steps[0], {plane_axes, fine.steps[1].fine, coarse.domain}};
    } else if (fine.halved_axes == 2 + fine.domain.y.radius &&
               (!on_host || fine.domain.unknown_count() <= few_cells)) {
      fine.steps = {{all_axes, fine.domain, coarse.domain}};
    }
    coarse.fold_short_axes();
    levels.push_back(std::move(coarse));
  }

  void place_arrays(const FineGrid& fine, Arena arena) {
    const auto size_of = [](const Domain& domain) {
      return domain.z.extent * aligned_strides<T>(domain).z;
    };
    const auto take = [&](Index count) -> T* {
      constexpr Index lead = (vector_bytes / sizeof(T)) - 1;
      T* const start = arena.take<T>(lead + count);
      return start != nullptr ? start + lead : nullptr;
    };
    const auto take_level = [&](const Domain& domain) { return take(size_of(domain)); };
    std::array<Index, 2> between_cells = {};
    zeros = arena.take<T>(fine.domain.x.extent);
    for (ConstantLevel<T>& level : levels) {
      level.correction = take_level(level.domain);
      level.spare = take_level(level.domain);
    }
    zeroed_bytes = arena.used();
    for (ConstantLevel<T>& level : levels) {
      level.rhs = take_level(level.domain);
      for (std::size_t n = 1; n < level.steps.size(); ++n)
        between_cells.at(n - 1) = std::max(between_cells.at(n - 1), size_of(level.steps[n].fine));
    }
    between = {take(between_cells[0]), take(between_cells[1])};
    // At a reflecting border the coarse cells lie between the fine ones, which weakens a cycle.
    if (fine.spec.options.conjugate_gradients.value_or(fine.domain.reflects()))
      direction = take_level(fine.domain);
    tables = arena.take<std::byte>(table_bytes);
    batch = take_batch_memory(arena, fine.on_host);
    bytes = arena.used();
  }
};

}  // namespace millrace::detail::grid
