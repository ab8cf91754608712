#include "solvers/grid/part.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <millrace/core/detail/text.hpp>
#include <millrace/core/error.hpp>
#include <numeric>

namespace millrace::detail::grid {
namespace {

/// Indices are ints, and tiles reach past the ends.
constexpr Index longest = 2'000'000'000;

Domain domain_of(const Storage& field, const Kind& kind, const GridOptions& options) {
  const StridedArray& array = field.array;
  const std::string name = named("field", field.label);
  const std::vector<Sides>& borders = options.borders.dimensions;
  if (borders.size() != 1 && std::ssize(borders) != array.rank) {
    throw ArgumentError(fmt::format("{} has {} dimensions, but there are borders for {}", name,
                                    array.rank, borders.size()));
  }
  if (options.sweeps_per_pass < 0 || options.depth < 0 || std::ranges::min(options.tile) < 0) {
    throw ArgumentError("sweeps_per_pass, depth and the sides of a tile cannot be negative");
  }
  Domain domain;
  for (int d = 0; d < array.rank; ++d) {
    const Index extent = array.extents[d];
    if (extent <= 2 * kind.radius || extent > longest) {
      throw ArgumentError(
          fmt::format("{} has {} cells in dimension {}; with a border of {} on each side, it needs "
                      "from {} to {}",
                      name, extent, d, kind.radius, (2 * kind.radius) + 1, longest));
    }
    const Sides& sides = borders[borders.size() == 1 ? 0 : d];
    if ((sides.low == Border::periodic) != (sides.high == Border::periodic)) {
      throw ArgumentError(fmt::format("dimension {} of {} is periodic at only one end", d, name));
    }
    domain[axis_of(d, array.rank, kind.left)] = {static_cast<int>(extent), kind.radius, sides.low,
                                                 sides.high};
  }
  if (Index{domain.z.extent} * domain.y.extent > longest) {
    throw ArgumentError(fmt::format("{} has more than {} rows", name, longest));
  }
  if (array.data == nullptr) throw ArgumentError(name + " has no data");
  if (may_overlap_itself(array)) throw ArgumentError("cells of " + name + " share memory");
  return domain;
}

void require_one_grid(const Team& team, const Part& part, const Storage& field, const Kind& kind,
                      const GridOptions& options) {
  std::vector<Team::Term> terms{{"the field's value type", field.array.element_bytes},
                                {"the field's rank", part.rank},
                                {"the field's layout", part.left},
                                {"the update's radius", kind.radius},
                                {"the update's order", kind.ordering},
                                {"depth", options.depth},
                                {"check_input", options.check_input},
                                {"check_reads", options.check_reads}};
  for (int a = 0; a < 3; ++a) {
    terms.insert(terms.end(),
                 {{"the borders", part.grid[a].low}, {"the borders", part.grid[a].high}});
    if (a != part.cut()) terms.emplace_back("all extents but the slowest", part.grid[a].extent);
  }
  team.require_same(terms);
}

/// Puts the part among those of the other ranks.
void place(const Team& team, Part& part, const Kind& kind) {
  const int own = team.ranks().rank();
  const std::vector<int> sizes = team.gather(part.own.size());
  const auto thinnest = std::ranges::min_element(sizes);
  // A sweep must find all that it reads on the next rank.
  const int least = kind.radius * (kind.ordering == Ordering::red_black ? 2 : 1);
  if (*thinnest < least) {
    throw ArgumentError(
        fmt::format("each rank needs at least {} layers of unknowns, but rank {} has {}", least,
                    thinnest - sizes.begin(), *thinnest));
  }
  const Index extent = std::accumulate(sizes.begin(), sizes.end(), Index{2} * kind.radius);
  if (extent > longest) {
    throw ArgumentError(
        fmt::format("the ranks have {} layers in all, but a grid may have {}", extent, longest));
  }
  const int before = std::accumulate(sizes.begin(), sizes.begin() + own, 0);
  part.grid[part.cut()].extent = static_cast<int>(extent);
  part.own = {part.own.begin + before, part.own.end + before};
  part.thinnest = *thinnest;
}

}  // namespace

PerAxis<Index> Part::strides_of(const StridedArray& array, Index unit) const {
  PerAxis<Index> strides = {};
  for (int d = 0; d < rank; ++d) strides[axis_of(d, rank, left)] = array.strides[d] / unit;
  return strides;
}

Part part_of(Team& team, const Storage& field, const Kind& kind, const GridOptions& options) {
  Part part{.grid = {}, .rank = field.array.rank, .left = kind.left};
  team.together([&] { part.grid = domain_of(field, kind, options); });
  part.own = part.axis().unknowns();
  part.thinnest = part.own.size();
  if (!team.is_alone()) {
    require_one_grid(team, part, field, kind, options);
    place(team, part, kind);
  }
  const int own = team.ranks().rank();
  const int size = team.ranks().size();
  if (part.axis().wraps() || own > 0) part.neighbour[low] = (own + size - 1) % size;
  if (part.axis().wraps() || own < size - 1) part.neighbour[high] = (own + 1) % size;
  return part;
}

}  // namespace millrace::detail::grid
