#include <fmt/core.h>

#include <algorithm>
#include <millrace/core/error.hpp>
#include <millrace/solvers/grid/detail/engine.hpp>

#include "core/text.hpp"

namespace millrace::detail::grid {

Domain domain_of(const Storage& field, const Kind& kind, const GridOptions& options) {
  // Indices are ints, and tiles reach past the ends.
  constexpr Index longest = 2'000'000'000;
  const StridedArray& array = field.array;
  const std::string name = named("field", field.label);
  const std::vector<Sides>& borders = options.borders.dimensions;
  if (borders.size() != 1 && std::ssize(borders) != array.rank) {
    throw ArgumentError(fmt::format("{} has {} dimensions, but there are borders for {}", name,
                                    array.rank, borders.size()));
  }
  if (options.sweeps_per_pass < 0 || std::ranges::min(options.tile) < 0) {
    throw ArgumentError("sweeps_per_pass and the sides of a tile cannot be negative");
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

}  // namespace millrace::detail::grid
