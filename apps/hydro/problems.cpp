// The gas of each problem at time 0.
#include <algorithm>

#include "hydro/flow.hpp"

namespace millrace::hydro::HYDRO_BUILD {
namespace {

/// Returns the gas in a cell of which the fraction `left` lies in the left half of the tube.
KOKKOS_INLINE_FUNCTION Primitive sod_gas(double left) {
  const double right = 1 - left;
  return {(left * sod_left_density) + (right * sod_right_density), 0, 0, 0,
          (left * sod_left_pressure) + (right * sod_right_pressure)};
}

/// Returns the gas at a place that is measured from the middle of the box: a ball of high pressure,
/// and beside it a ball of dense gas.
KOKKOS_INLINE_FUNCTION Primitive blast_gas(double x, double y, double z) {
  const bool is_hot = Kokkos::hypot(x + 0.15, y, z - 0.1) < 0.1;
  const bool is_dense = Kokkos::hypot(x - 0.15, y, z + 0.1) < 0.12;
  return {is_dense ? 4.0 : 1.0, 0, 0, 0, is_hot ? 10.0 : 0.1};
}

}  // namespace

Flow initial_flow(const Settings& settings) {
  const Grid& grid = settings.grid;
  const bool is_sod = settings.problem == Problem::sod;
  const int axis = settings.axis;
  // The tube has the length 1, and so has the shorter side of the blast's middle slice.
  const double width =
      1.0 / (is_sod ? grid.extents[axis] : std::min(grid.extents[0], grid.extents[2]));
  Flow flow(grid, width);

  const Cells all{{0, 0, 0}, {grid.padded(0), grid.padded(1), grid.padded(2)}};
  const Kokkos::Array<double, 3> middle{all.end[0] / 2.0, all.end[1] / 2.0, all.end[2] / 2.0};
  const auto conserved = flow.conserved();
  mr::parallel_for_chunked(
      "initial_gas", all.policy(), KOKKOS_LAMBDA(int i, int j, int k) {
        const Kokkos::Array<double, 3> place{i + 0.5 - middle[0], j + 0.5 - middle[1],
                                             k + 0.5 - middle[2]};
        const Primitive gas = is_sod
                                  ? sod_gas(Kokkos::clamp(0.5 - place[axis], 0.0, 1.0))
                                  : blast_gas(place[0] * width, place[1] * width, place[2] * width);
        conserved.store(i, j, k, conserved_of(gas));
      });
  return flow;
}

}  // namespace millrace::hydro::HYDRO_BUILD
