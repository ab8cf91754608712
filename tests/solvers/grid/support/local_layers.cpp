// Cuts the layers of one MPI rank out of a whole grid problem.
#include "solvers/grid/support/local_layers.hpp"

#include <cmath>
#include <numeric>

namespace millrace::test::solvers {
namespace {

bool wraps_along(const GridOptions& grid, int cut) {
  const std::vector<Sides>& sides = grid.borders.dimensions;
  return sides[sides.size() == 1 ? 0 : cut].low == Border::periodic;
}

/// The layers from `begin` to `end` are copied, and the others are NaN.
std::vector<double> layers_of(const LocalLayers& part, const std::vector<double>& whole,
                              Index begin, Index end) {
  const Triple own = part.own_extents();
  std::vector<double> values;
  values.reserve(own[0] * own[1] * own[2]);
  for (Index i = 0; i < own[0]; ++i) {
    for (Index j = 0; j < own[1]; ++j) {
      for (Index k = 0; k < own[2]; ++k) {
        Triple at{i, j, k};
        const Index layer = at.at(part.split_dimension);
        at.at(part.split_dimension) += part.share.first;
        const Index cell = (((at[0] * part.extents[1]) + at[1]) * part.extents[2]) + at[2];
        values.push_back(layer >= begin && layer < end ? whole[cell] : std::nan(""));
      }
    }
  }
  return values;
}

}  // namespace

Triple LocalLayers::own_extents() const {
  Triple own = extents;
  own.at(split_dimension) = share.count + (2 * radius);
  return own;
}

std::vector<double> LocalLayers::of(const std::vector<double>& whole) const {
  return layers_of(*this, whole, 0, own_extents().at(split_dimension));
}

std::vector<double> LocalLayers::input_of(const std::vector<double>& whole, bool wraps) const {
  const Index extent = own_extents().at(split_dimension);
  const bool has_low_end = !wraps && share.first == 0;
  const bool has_high_end = !wraps && share.first + extent == extents.at(split_dimension);
  return layers_of(*this, whole, has_low_end ? 0 : radius, extent - (has_high_end ? 0 : radius));
}

Ranks::Share share_of(const std::vector<Index>& layers, int rank) {
  return {std::accumulate(layers.begin(), layers.begin() + rank, Index{0}), layers.at(rank)};
}

Ranks::Share uneven_share(const Ranks& ranks, Index layers) {
  const auto start = [&](Index rank) {
    return layers * rank * (rank + 4) / (ranks.size() * (ranks.size() + 4));
  };
  return {start(ranks.rank()), start(ranks.rank() + 1) - start(ranks.rank())};
}

LocalLayers local_layers_of(const Trial& whole, const Ranks::Share& share) {
  return {whole.extents, whole.kind.split_dimension(), whole.kind.radius, share};
}

LocalLayers local_layers_of(const System& whole, const Ranks::Share& share) {
  return {whole.extents, split_dimension_of(whole.method), 1, share};
}

Trial restrict_to(const Trial& whole, const LocalLayers& part, const Ranks& ranks, Random& random) {
  Trial own = whole;
  own.grid.ranks = ranks;
  own.extents = part.own_extents();
  own.field = part.input_of(whole.field, wraps_along(whole.grid, part.split_dimension));
  if (whole.kind.has_windows && !whole.array_extents) {
    own.source = part.input_of(whole.source, false);
    own.coefficient = part.input_of(whole.coefficient, false);
  } else if (whole.kind.has_arrays) {
    own.array_extents = whole.extents;
  }
  place(random, own);
  return own;
}

System restrict_to(const System& whole, const LocalLayers& part, const Ranks& ranks) {
  System own = whole;
  own.grid.ranks = ranks;
  own.extents = part.own_extents();
  own.start = part.input_of(whole.start, wraps_along(whole.grid, part.split_dimension));
  own.solution = part.of(whole.solution);
  own.f = part.input_of(whole.f, false);
  own.a = part.input_of(whole.a, false);
  own.c = part.input_of(whole.c, false);
  // A method for constant coefficients takes them from here.
  own.a[0] = part.of(whole.a)[0];
  own.c[0] = part.of(whole.c)[0];
  return own;
}

}  // namespace millrace::test::solvers
