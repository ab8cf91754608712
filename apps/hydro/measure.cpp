// Reduces the fields on the device to totals, pictures and profiles, so that none needs a mirror.
#include <algorithm>
#include <cmath>
#include <cstdint>

#include "hydro/flow.hpp"

namespace millrace::hydro::HYDRO_BUILD {
namespace {

/// A one-to-one function in which each bit of `x` affects all bits of the result.
KOKKOS_INLINE_FUNCTION std::uint64_t scrambled(std::uint64_t x) {
  for (int round = 0; round < 3; ++round) x = (x ^ (x >> 32U)) * 0x9E3779B97F4A7C15U;
  return x ^ (x >> 32U);
}

/// Returns the means of `field` over cubes of `side` cells, which may be cut off by `cells`.
Samples block_means(const Field& field, const Cells& cells, int side) {
  Samples samples;
  for (int axis = 0; axis < 3; ++axis) {
    samples.extents[axis] = (cells.end[axis] - cells.begin[axis] + side - 1) / side;
  }
  const Field means("samples", samples.extents[0], samples.extents[1], samples.extents[2]);
  const Kokkos::Array<int, 3> begin{cells.begin[0], cells.begin[1], cells.begin[2]};
  const Kokkos::Array<int, 3> end{cells.end[0], cells.end[1], cells.end[2]};
  const Cells blocks{{0, 0, 0}, samples.extents};
  mr::parallel_for_chunked(
      "samples", blocks.policy(), KOKKOS_LAMBDA(int a, int b, int c) {
        const int i0 = begin[0] + (a * side);
        const int j0 = begin[1] + (b * side);
        const int k0 = begin[2] + (c * side);
        double sum = 0;
        double count = 0;
        for (int k = k0; k < Kokkos::min(k0 + side, end[2]); ++k) {
          for (int j = j0; j < Kokkos::min(j0 + side, end[1]); ++j) {
            for (int i = i0; i < Kokkos::min(i0 + side, end[0]); ++i) {
              sum += field(i, j, k);
              ++count;
            }
          }
        }
        means(a, b, c) = sum / count;
      });

  const auto host = mr::create_mirror_view(means);
  mr::deep_copy(host, means);
  for (int a = 0; a < samples.extents[0]; ++a) {
    for (int b = 0; b < samples.extents[1]; ++b) {
      for (int c = 0; c < samples.extents[2]; ++c) samples.values.push_back(host(a, b, c));
    }
  }
  return samples;
}

Cells middle_layer(const Cells& cells, int axis) {
  return cells.layers(axis, (cells.begin[axis] + cells.end[axis]) / 2, 1);
}

}  // namespace

Totals totals_of(const Flow& flow) {
  const auto conserved = flow.conserved();
  const Index rows = flow.grid.padded(1);
  const Index columns = flow.grid.padded(2);
  Totals totals;
  mr::parallel_reduce_chunked(
      "totals", flow.interior.policy(),
      KOKKOS_LAMBDA(int i, int j, int k, double& mass, double& energy, std::uint64_t& checksum) {
        const Conserved q = conserved.load(i, j, k);
        mass += q.mass;
        energy += q.energy;
        std::uint64_t hash = scrambled((((i * rows) + j) * columns) + k);
        const Kokkos::Array<double, 5> values{q.mass, q.normal, q.tangent, q.binormal, q.energy};
        for (int n = 0; n < 5; ++n) {
          hash = scrambled(hash + Kokkos::bit_cast<std::uint64_t>(values[n]));
        }
        // A sum of integers does not depend on the order of its terms.
        checksum += hash;
      },
      totals.mass, totals.energy, totals.checksum);
  const double volume = std::pow(flow.width, flow.grid.has_axis(1) ? 3 : 2);
  return {totals.mass * volume, totals.energy * volume, totals.checksum};
}

Samples picture_of(const Flow& flow) {
  const int longest = std::max(flow.grid.extents[0], flow.grid.extents[2]);
  return block_means(flow.density, middle_layer(flow.interior, 1), (longest + 1023) / 1024);
}

Profile profile_of(const Flow& flow, int axis) {
  const Cells line = middle_layer(middle_layer(flow.interior, (axis + 1) % 3), (axis + 2) % 3);
  return {block_means(flow.density, line, 1).values,
          block_means(flow.momentum[axis], line, 1).values,
          block_means(flow.energy, line, 1).values};
}

}  // namespace millrace::hydro::HYDRO_BUILD
