// Allocates the fields of a flow, and chooses the tiles of loops over them.
#include "hydro/flow.hpp"

#include <algorithm>
#include <string>
#include <type_traits>

namespace millrace::hydro::HYDRO_BUILD {
namespace {

Field new_field(const Grid& grid, const std::string& label) {
  return Field(Kokkos::view_alloc(label, Kokkos::WithoutInitializing), grid.padded(0),
               grid.padded(1), grid.padded(2));
}

template <class State>
StateFields<State> new_fields(const Grid& grid, const std::string& prefix, const Field& density,
                              const std::string& thermal) {
  return {density, new_field(grid, prefix + "normal"), new_field(grid, prefix + "tangent"),
          grid.has_axis(1) ? new_field(grid, prefix + "binormal") : Field(),
          new_field(grid, thermal)};
}

}  // namespace

Cells Cells::grown(int axis, int below, int above) const {
  return layers(axis, begin[axis] - below, end[axis] - begin[axis] + below + above);
}

Cells Cells::layers(int axis, int first, int count) const {
  Cells cells = *this;
  cells.begin[axis] = first;
  cells.end[axis] = first + count;
  return cells;
}

Policy Cells::policy() const {
  // A tile is long in the contiguous index. On a GPU, it has up to 256 threads.
  const auto up_to = [&](int axis, int most) { return std::min(end[axis] - begin[axis], most); };
  Policy::tile_type tile{1, up_to(1, 8), end[2] - begin[2]};
  if (std::is_same_v<Field::array_layout, Kokkos::LayoutLeft>) {
    tile = {up_to(0, 64), up_to(1, 64 / up_to(0, 64)), up_to(2, 4)};
  }
  return Policy(Policy::point_type{begin[0], begin[1], begin[2]},
                Policy::point_type{end[0], end[1], end[2]}, tile);
}

Flow::Flow(const Grid& shape, double cell_width)
    : grid(shape),
      width(cell_width),
      density(new_field(grid, "density")),
      momentum{new_field(grid, "momentum_x"),
               grid.has_axis(1) ? new_field(grid, "momentum_y") : Field(),
               new_field(grid, grid.has_axis(1) ? "momentum_z" : "momentum_y")},
      energy(new_field(grid, "energy")),
      primitive(new_fields<Primitive>(grid, "velocity_", density, "pressure")),
      lower_face(new_fields<Primitive>(grid, "lower_", new_field(grid, "lower_density"),
                                       "lower_pressure")),
      upper_face(new_fields<Primitive>(grid, "upper_", new_field(grid, "upper_density"),
                                       "upper_pressure")),
      flux(new_fields<Conserved>(grid, "flux_", new_field(grid, "flux_mass"), "flux_energy")) {
  for (int axis = 0; axis < 3; ++axis) {
    interior = interior.layers(axis, grid.ghosts_along(axis), grid.extents[axis]);
  }
}

StateFields<Conserved> Flow::conserved(int axis) const {
  return {density, momentum[axis], momentum[axis == 0 ? 2 : 0], momentum[axis == 1 ? 2 : 1],
          energy};
}

void Flow::discard_temporaries() const {
  const auto discard_all_but_density = [](const auto& fields) {
    mr::discard(fields.normal);
    mr::discard(fields.tangent);
    mr::discard(fields.binormal);
    mr::discard(fields.thermal);
  };
  discard_all_but_density(primitive);
  discard_all_but_density(lower_face);
  discard_all_but_density(upper_face);
  discard_all_but_density(flux);
  mr::discard(lower_face.density);
  mr::discard(upper_face.density);
  mr::discard(flux.density);
}

}  // namespace millrace::hydro::HYDRO_BUILD
