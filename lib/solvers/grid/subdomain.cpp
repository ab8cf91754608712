// Checks a field against its options and against the other ranks, and finds its subdomain.
#include "solvers/grid/subdomain.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <millrace/core/detail/text.hpp>
#include <millrace/core/error.hpp>
#include <numeric>

namespace millrace::detail::grid {
namespace {

/// The largest extent. Indices are ints, and tiles extend past the ends of the grid.
constexpr Index longest = 2'000'000'000;

Domain domain_of(const Storage& field, const StencilInfo& info, const GridOptions& options) {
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
    if (extent <= 2 * info.radius || extent > longest) {
      throw ArgumentError(
          fmt::format("{} has {} cells in dimension {}; with a border of {} on each side, it needs "
                      "from {} to {}",
                      name, extent, d, info.radius, (2 * info.radius) + 1, longest));
    }
    const Sides& sides = borders[borders.size() == 1 ? 0 : d];
    if ((sides.low == Border::periodic) != (sides.high == Border::periodic)) {
      throw ArgumentError(fmt::format("dimension {} of {} is periodic at only one end", d, name));
    }
    domain[axis_of(d, array.rank, info.left)] = {static_cast<int>(extent), info.radius, sides.low,
                                                 sides.high};
  }
  if (Index{domain.z.extent} * domain.y.extent > longest) {
    throw ArgumentError(fmt::format("{} has more than {} rows", name, longest));
  }
  if (array.data == nullptr) throw ArgumentError(name + " has no data");
  if (may_overlap_itself(array)) throw ArgumentError("cells of " + name + " share memory");
  return domain;
}

void require_one_grid(const RankGroup& group, const Subdomain& subdomain, const Storage& field,
                      const StencilInfo& info, const GridOptions& options) {
  std::vector<RankGroup::NamedValue> terms{{"the field's value type", field.array.element_bytes},
                                           {"the field's rank", subdomain.rank},
                                           {"the field's layout", subdomain.left},
                                           {"the update's radius", info.radius},
                                           {"the update's order", info.ordering},
                                           {"depth", options.depth},
                                           {"check_input", options.check_input},
                                           {"check_reads", options.check_reads}};
  for (int a = 0; a < 3; ++a) {
    terms.insert(terms.end(),
                 {{"the borders", subdomain.grid[a].low}, {"the borders", subdomain.grid[a].high}});
    if (a != subdomain.split_axis())
      terms.emplace_back("all extents but the slowest", subdomain.grid[a].extent);
  }
  group.require_same(terms);
}

/// Finds the extent of the whole grid, and this rank's position in it.
void place(const RankGroup& group, Subdomain& subdomain, const StencilInfo& info) {
  const int own = group.ranks().rank();
  const std::vector<int> sizes = group.gather(subdomain.own.size());
  const auto thinnest = std::ranges::min_element(sizes);
  // All that one sweep reads must lie on the adjacent ranks.
  const int least = info.radius * (info.ordering == Ordering::red_black ? 2 : 1);
  if (*thinnest < least) {
    throw ArgumentError(
        fmt::format("each rank needs at least {} layers of unknowns, but rank {} has {}", least,
                    thinnest - sizes.begin(), *thinnest));
  }
  const Index extent = std::accumulate(sizes.begin(), sizes.end(), Index{2} * info.radius);
  if (extent > longest) {
    throw ArgumentError(
        fmt::format("the ranks have {} layers in all, but a grid may have {}", extent, longest));
  }
  const int before = std::accumulate(sizes.begin(), sizes.begin() + own, 0);
  subdomain.grid[subdomain.split_axis()].extent = static_cast<int>(extent);
  subdomain.own = {subdomain.own.begin + before, subdomain.own.end + before};
  subdomain.thinnest = *thinnest;
}

}  // namespace

PerAxis<Index> Subdomain::strides_of(const StridedArray& array, Index unit) const {
  PerAxis<Index> strides = {};
  for (int d = 0; d < rank; ++d) strides[axis_of(d, rank, left)] = array.strides[d] / unit;
  return strides;
}

Subdomain make_subdomain(RankGroup& group, const Storage& field, const StencilInfo& info,
                         const GridOptions& options) {
  Subdomain subdomain{.grid = {}, .rank = field.array.rank, .left = info.left};
  group.run_collective([&] { subdomain.grid = domain_of(field, info, options); });
  subdomain.own = subdomain.axis().unknowns();
  subdomain.thinnest = subdomain.own.size();
  if (!group.is_single_rank()) {
    require_one_grid(group, subdomain, field, info, options);
    place(group, subdomain, info);
  }
  const int own = group.ranks().rank();
  const int size = group.ranks().size();
  if (subdomain.axis().wraps() || own > 0) subdomain.neighbour[low] = (own + size - 1) % size;
  if (subdomain.axis().wraps() || own < size - 1) subdomain.neighbour[high] = (own + 1) % size;
  return subdomain;
}

}  // namespace millrace::detail::grid
