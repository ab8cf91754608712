// Computes the size of a coarse axis, and the weights between it and the fine one.
#include "solvers/grid/multigrid/coarse_axis.hpp"

#include <cmath>

#include "solvers/grid/multigrid/hierarchy.hpp"

namespace millrace::detail::grid {
namespace {

/// The length of the axis in half spacings.
Index half_spacings(const Axis& axis) {
  return (Index{2} * axis.unknowns().size()) + axis.fixed_ends();
}

void add_weight(WeightedCells& sum, int index, double weight) {
  int place = 0;
  while (sum.weight[place] != 0 && sum.index[place] != index) ++place;
  sum.index[place] = index;
  sum.weight[place] += weight;
}

}  // namespace

double length_of(const Axis& axis) { return static_cast<double>(half_spacings(axis)) / 2; }

Axis coarsened(const Axis& fine) {
  auto unknowns = static_cast<int>((half_spacings(fine) - (2 * fine.fixed_ends()) + 3) / 4);
  // Red-black time tiles need an even period.
  if (fine.wraps() && unknowns > 3) unknowns += unknowns % 2;
  Axis coarse = fine;
  coarse.extent = unknowns + 2;
  return coarse;
}

std::vector<WeightedCells> interpolation(const Axis& fine, const Axis& coarse) {
  // Cell i lies 2 i - shift half spacings from the low border. Integers keep zero weights exact.
  // A period has no border, and converges fastest if its last cells coincide.
  const Index shift = fine.low == Border::reflecting ? 1 : 0;
  const Index denominator = 2 * half_spacings(fine);
  std::vector<WeightedCells> sums(fine.extent);
  for (int i = 1; i < fine.extent - 1; ++i) {
    const Index position =
        (((Index{2} * i) - shift) * half_spacings(coarse)) + (shift * half_spacings(fine));
    const auto below = static_cast<int>(position / denominator);
    const double share =
        static_cast<double>(position % denominator) / static_cast<double>(denominator);
    for (const int side : {0, 1}) {
      const int source = coarse.source(below + side);
      const double weight = side == 0 ? 1 - share : share;
      if (weight != 0 && coarse.unknowns().contains(source)) add_weight(sums[i], source, weight);
    }
  }
  return sums;
}

std::vector<WeightedCells> restriction(const Axis& fine, const Axis& coarse) {
  const double ratio = length_of(coarse) / length_of(fine);
  const std::vector<WeightedCells> parents = interpolation(fine, coarse);
  std::vector<WeightedCells> sums(coarse.extent);
  for (int i = 1; i < fine.extent - 1; ++i) {
    for (int place = 0; place < 2 && parents[i].weight[place] != 0; ++place)
      add_weight(sums[parents[i].index[place]], i, ratio * parents[i].weight[place]);
  }
  return sums;
}

}  // namespace millrace::detail::grid
