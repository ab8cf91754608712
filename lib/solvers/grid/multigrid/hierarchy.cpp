// The recursion of a multigrid cycle, and the choice between the two kinds of hierarchy.
#include "solvers/grid/multigrid/hierarchy.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <millrace/core/detail/text.hpp>
#include <millrace/core/error.hpp>
#include <millrace/runtime/detail/map_operations.hpp>
#include <numbers>

#include "engine/plan/planner.hpp"

namespace millrace::detail::grid {
namespace {

/// The ratio of the largest eigenvalue to the least that is not zero, for a = 1.
double condition_number(const FineGrid& fine, double shift) {
  double largest = shift;
  double least = shift;
  double least_wave = HUGE_VAL;
  for (int a = 0; a < 3; ++a) {
    const Axis& axis = fine.domain[a];
    const double n = axis.unknowns().size();
    const auto of_half_wave = [&](double cells) {
      return fine.scale[a] * std::pow(std::numbers::pi / cells, 2);
    };
    if (n > 1 || axis.fixed_ends() > 0) largest += 4 * fine.scale[a];
    if (axis.fixed_ends() > 0) least += of_half_wave(axis.fixed_ends() == 2 ? n + 1 : (2 * n) + 1);
    if (n > 1) least_wave = std::min(least_wave, of_half_wave(n));
  }
  return largest / (least > 0 ? least : least_wave);
}

/// A negative shift may need coarse operators that are exact, and a line is too cheap to matter.
bool suits_constant_hierarchy(const FineGrid& fine) {
  const MultigridSpec& spec = fine.spec;
  return spec.a && spec.c && *spec.a != 0 && *spec.c / *spec.a >= 0 &&
         std::isfinite(*spec.c / *spec.a) && fine.domain.z.radius > 0 &&
         fine.domain.unknown_count() > 1;
}

/// Rounding a smooth correction to `float` leaves a residual that grows with the condition number.
/// The next cycle removes it, but beyond this bound that costs more than the floats save.
bool suits_floats(const FineGrid& fine) {
  const double shift = fine.spec.c.value_or(0) / fine.spec.a.value_or(1);
  return fine.allows_floats && condition_number(fine, shift) <= 1e9;
}

}  // namespace

AnyCells cells_of(const Subdomain& subdomain, const StridedArray& array) {
  return {array.data, subdomain.strides_of(array, 1), array.element_bytes == sizeof(float)};
}

FineGrid fine_grid_of(const ExecutorContext& context, const Subdomain& subdomain,
                      const MultigridSpec& spec) {
  FineGrid fine{subdomain.grid, {}, spec, context.instance.on_host};
  for (int d = 0; d < subdomain.rank; ++d) {
    const double h = spec.spacing.at(d);
    fine.scale[axis_of(d, subdomain.rank, subdomain.left)] = 1 / (h * h);
  }
  return fine;
}

void Hierarchy::run_cycle(CycleKind kind, Addition* addition) {
  kind_ = kind;
  addition_ = addition;
  visit(0, options_.cycle, true, unknowns_of(0));
  flush();
}

// NOLINTNEXTLINE(misc-no-recursion): a grid has fewer than 100 levels.
void Hierarchy::visit(int level, Cycle cycle, bool from_zero, Index cells_at_branch) {
  if (level + 1 == levels()) return solve_coarsest();
  descend(level, {options_.pre_sweeps, from_zero, false, kind_.has_tiles});
  // Two visits to a level with half the cells would make a cycle cost more than O(N).
  const Index coarse = unknowns_of(level + 1);
  const bool branches = cycle != Cycle::v && 3 * coarse <= cells_at_branch && coarse > 1;
  if (branches) cells_at_branch = coarse;
  visit(level + 1, cycle, true, cells_at_branch);
  if (branches) visit(level + 1, cycle == Cycle::w ? cycle : Cycle::v, false, cells_at_branch);
  ascend(level, {options_.post_sweeps, false, kind_.is_symmetric, kind_.has_tiles,
                 level == 0 ? addition_ : nullptr});
}

void check_multigrid(const MultigridOptions& cycle, const GridOptions& options) {
  const int pre = cycle.pre_sweeps;
  const int post = cycle.post_sweeps;
  if (std::min(pre, post) < 0 || std::max(pre, post) > 8 || pre + post == 0) {
    throw ArgumentError(fmt::format(
        "pre_sweeps and post_sweeps must be from 0 to 8, and not both 0, but are {} and {}", pre,
        post));
  }
  if (options.ranks.size() > 1)
    throw ArgumentError("multigrid runs in one process; on several ranks, use sor");
}

void check_memory_limit(const ExecutorContext& context, const Storage& field, Index bytes) {
  const std::size_t limit = context.options.memory_limit;
  if (shares_memory(context) || limit == 0 || static_cast<std::size_t>(bytes) <= limit) return;
  throw limit_error("multigrid on " + named("field", field.label), bytes, static_cast<Index>(limit),
                    {.memory_limit = limit});
}

std::unique_ptr<Hierarchy> make_hierarchy(const ExecutorContext& context, const FineGrid& fine,
                                          LevelMemory& memory, Index bytes) {
  // Spare room would escape the memory limit.
  if (memory.arrays.size() != bytes) memory.arrays = {};
  auto* const start =
      static_cast<std::byte*>(memory.arrays.at_least(bytes, context, levels_label, levels_purpose));
  return suits_constant_hierarchy(fine)
             ? make_constant_hierarchy(context, fine, suits_floats(fine), start, memory.rings)
             : make_galerkin_hierarchy(context, fine, {start, start + bytes}, memory.rings);
}

Index hierarchy_bytes(const FineGrid& fine) {
  return suits_constant_hierarchy(fine) ? constant_hierarchy_bytes(fine, suits_floats(fine))
                                        : galerkin_hierarchy_bytes(fine);
}

}  // namespace millrace::detail::grid
