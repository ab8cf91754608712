// The arrays of the hydrodynamics mini-app on a staggered, stretched grid, and their first values.
#pragma once

#include <Kokkos_Core.hpp>
#include <array>
#include <cmath>
#include <millrace/millrace.hpp>
#include <string>

namespace millrace::test::hydro {

/// The layers beyond each wall.
inline constexpr int ghosts = 2;

/// The number of cells along each axis. Cell (i, j) has the nodes (i, j) to (i + 1, j + 1).
using Mesh = std::array<int, 2>;

/// Along each axis, 0 for values in the middle of cells, and 1 for values between them.
using Stagger = std::array<int, 2>;
inline constexpr Stagger cells{0, 0};
inline constexpr Stagger nodes{1, 1};
/// The faces across an axis.
constexpr Stagger faces(int axis) { return {1 - axis, axis}; }

/// Thirty 2D fields, the spacings and the time step.
template <class FieldType, class Line, class Scalar>
struct Fields {
  using Field = FieldType;

  /// The arrays that exist once for each axis.
  struct Axis {
    /// The width of each cell, and the distance from its middle to that of the cell before.
    Line width, gap;
    /// On nodes: the component along this axis, and the same after the acceleration.
    Field velocity, new_velocity;
    /// On faces. A flux is what crosses in one step.
    Field area, volume_flux, mass_flux, energy_flux;
    /// From each node to the next: mass, and the two components of momentum.
    Field node_flux, u_flux, v_flux;
  };

  Axis x, y;
  Field density, energy, volume, pressure, viscosity, sound_speed, divergence;
  /// The pressure at the half step, with the viscosity.
  Field stress;
  Field mass, node_mass, moved_volume;
  /// For output. No step uses it.
  Field temperature;
  Scalar dt;

  [[nodiscard]] KOKKOS_FUNCTION const Axis& along(int axis) const { return axis == 0 ? x : y; }
};

using ViewFields = Fields<Kokkos::View<double**>, Kokkos::View<double*>, Kokkos::View<double>>;
using WindowFields = Fields<Window<double, 2>, Window<double, 1>, Window<double, 0>>;

/// Fields of zeros.
template <class F>
F allocate(const Mesh& mesh) {
  const auto field = [&](const std::string& label, const Stagger& at) {
    return typename F::Field(label, mesh[0] + (2 * ghosts) + at[0], mesh[1] + (2 * ghosts) + at[1]);
  };
  const auto along = [&](int axis, const std::string& name) -> typename F::Axis {
    using Line = decltype(F::Axis::width);
    return {Line(name + "width", mesh[axis] + (2 * ghosts)),
            Line(name + "gap", mesh[axis] + (2 * ghosts)),
            field(name + "velocity", nodes),
            field(name + "new_velocity", nodes),
            field(name + "area", faces(axis)),
            field(name + "volume_flux", faces(axis)),
            field(name + "mass_flux", faces(axis)),
            field(name + "energy_flux", faces(axis)),
            field(name + "node_flux", faces(1 - axis)),
            field(name + "u_flux", faces(1 - axis)),
            field(name + "v_flux", faces(1 - axis))};
  };
  return {along(0, "x."),
          along(1, "y."),
          field("density", cells),
          field("energy", cells),
          field("volume", cells),
          field("pressure", cells),
          field("viscosity", cells),
          field("sound_speed", cells),
          field("divergence", cells),
          field("stress", cells),
          field("mass", cells),
          field("node_mass", nodes),
          field("moved_volume", cells),
          field("temperature", cells),
          decltype(F::dt)(std::string("dt"))};
}

/// The width of a cell: stretched, and mirrored in the walls.
inline double width_of(int cell, int count) {
  return (1 + (0.3 * std::cos(Kokkos::numbers::pi * (cell - ghosts + 0.5) / count))) / count;
}

/// A hot, dense corner in a gas that swirls everywhere, so that a step changes every cell.
inline WindowFields blast(const Mesh& mesh) {
  auto f = allocate<WindowFields>(mesh);
  for (const int axis : {0, 1}) {
    const WindowFields::Axis& a = f.along(axis);
    for (int k = 0; k < a.width.extent_int(0); ++k) {
      a.width(k) = width_of(k, mesh[axis]);
      a.gap(k) = (width_of(k - 1, mesh[axis]) + a.width(k)) / 2;
    }
  }
  for (int i = 0; i < f.density.extent_int(0); ++i) {
    for (int j = 0; j < f.density.extent_int(1); ++j) {
      const bool is_hot = i < mesh[0] / 3 && j < mesh[1] / 4;
      f.density(i, j) = (is_hot ? 1.0 : 0.25) + (0.05 * std::sin((0.4 * i) + (0.3 * j)));
      f.energy(i, j) = (is_hot ? 2.5 : 1.0) + (0.1 * std::cos((0.2 * i) - (0.5 * j)));
      f.volume(i, j) = f.x.width(i) * f.y.width(j);
      f.x.area(i, j) = f.y.width(j);
      f.y.area(i, j) = f.x.width(i);
    }
  }
  for (int i = 0; i <= mesh[0]; ++i) {
    for (int j = 0; j <= mesh[1]; ++j) {
      const double swirl = 0.2 * std::sin((0.3 * i) + (0.2 * j));
      f.x.velocity(ghosts + i, ghosts + j) = i % mesh[0] == 0 ? 0 : swirl;
      f.y.velocity(ghosts + i, ghosts + j) = j % mesh[1] == 0 ? 0 : 0.1 - swirl;
    }
  }
  return f;
}

/// The same values in Views.
inline ViewFields on_device(const WindowFields& from, const Mesh& mesh) {
  using Layout = Kokkos::DefaultExecutionSpace::array_layout;
  const auto to = allocate<ViewFields>(mesh);
  for (const int axis : {0, 1}) {
    Kokkos::deep_copy(to.along(axis).width, from.along(axis).width.host<Layout>());
    Kokkos::deep_copy(to.along(axis).gap, from.along(axis).gap.host<Layout>());
    Kokkos::deep_copy(to.along(axis).velocity, from.along(axis).velocity.host<Layout>());
    Kokkos::deep_copy(to.along(axis).area, from.along(axis).area.host<Layout>());
  }
  Kokkos::deep_copy(to.density, from.density.host<Layout>());
  Kokkos::deep_copy(to.energy, from.energy.host<Layout>());
  Kokkos::deep_copy(to.volume, from.volume.host<Layout>());
  return to;
}

}  // namespace millrace::test::hydro
