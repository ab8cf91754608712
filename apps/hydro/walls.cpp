// The boundary loops, which make the sides of the box reflect.
#include "hydro/flow.hpp"

namespace millrace::hydro::HYDRO_BUILD {

void reflect_at_walls(const Flow& flow, int axis) {
  const auto conserved = flow.conserved(axis);
  for (const int wall : {flow.interior.begin[axis], flow.interior.end[axis]}) {
    const Cells behind = flow.interior.layers(axis, wall == ghosts ? 0 : wall, ghosts);
    // The indices of a ghost cell and of its image add up to this.
    const int sum = (2 * wall) - 1;
    mr::parallel_for_chunked(
        "wall", behind.policy(), KOKKOS_LAMBDA(int i, int j, int k) {
          Conserved image = conserved.load(axis == 0 ? sum - i : i, axis == 1 ? sum - j : j,
                                           axis == 2 ? sum - k : k);
          image.normal = -image.normal;
          conserved.store(i, j, k, image);
        });
  }
}

}  // namespace millrace::hydro::HYDRO_BUILD
