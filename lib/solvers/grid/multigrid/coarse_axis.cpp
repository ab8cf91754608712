// Computes the size of a coarse axis, and the weights between it and the fine one.
#include "solvers/grid/multigrid/coarse_axis.hpp"

namespace millrace::detail::grid {
namespace {

/// The length of the axis in half spacings.
Index half_spacings(const Axis& axis) {
  return (Index{2} * axis.unknowns().size()) + axis.fixed_ends();
}

template <class T, int Terms>
void add_weight(WeightedCells<T, Terms>& sum, int index, double weight) {
  int place = 0;
  while (sum.weight[place] != 0 && sum.index[place] != index) ++place;
  sum.weight[place] += static_cast<T>(weight);
  // The unused places read a cell that is in the cache.
  for (int n = place; n < Terms && (n == place || sum.weight[n] == 0); ++n) sum.index[n] = index;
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

template <class T>
void compute_weights(const Axis& fine, const Axis& coarse, Interpolation<T>* interpolation,
                     Restriction<T>* restriction) {
  // Cell i lies 2 i - shift half spacings from the low border. Integers keep zero weights exact.
  // A period has no border, and converges fastest if its last cells coincide.
  const Index shift = fine.low == Border::reflecting ? 1 : 0;
  const Index denominator = 2 * half_spacings(fine);
  const double ratio = length_of(coarse) / length_of(fine);
  // The first fine cell also adds to the last coarse one of a period, and comes last in its sum.
  double around_period = 0;
  for (int i = 1; i < fine.extent - 1; ++i) {
    const Index position =
        (((Index{2} * i) - shift) * half_spacings(coarse)) + (shift * half_spacings(fine));
    const auto below = static_cast<int>(position / denominator);
    const double share =
        static_cast<double>(position % denominator) / static_cast<double>(denominator);
    for (const int side : {0, 1}) {
      const int source = coarse.source(below + side);
      const double weight = side == 0 ? 1 - share : share;
      if (weight == 0 || !coarse.unknowns().contains(source)) continue;
      add_weight(interpolation[i], source, weight);
      if (fine.wraps() && below + side == 0) {
        around_period = ratio * weight;
      } else {
        add_weight(restriction[source], i, ratio * weight);
      }
    }
  }
  if (around_period != 0) add_weight(restriction[coarse.extent - 2], 1, around_period);
}

template <class T>
void compute_shares(const Axis& fine, const Axis& coarse, const Restriction<T>* restriction,
                    PlaneShares<T>* shares) {
  for (int plane = 1; plane < coarse.extent - 1; ++plane) {
    const Restriction<T>& sum = restriction[plane];
    int last = 0;
    for (int n = 0; n < 4 && sum.weight[n] != 0; ++n) {
      last = sum.index[n] > last ? sum.index[n] : fine.extent - 1;
      shares[last].weight[plane % 2] = sum.weight[n];
    }
    shares[last].completes[plane % 2] = plane;
  }
}

template void compute_weights(const Axis&, const Axis&, Interpolation<float>*, Restriction<float>*);
template void compute_weights(const Axis&, const Axis&, Interpolation<double>*,
                              Restriction<double>*);
template void compute_shares(const Axis&, const Axis&, const Restriction<float>*,
                             PlaneShares<float>*);
template void compute_shares(const Axis&, const Axis&, const Restriction<double>*,
                             PlaneShares<double>*);

}  // namespace millrace::detail::grid
