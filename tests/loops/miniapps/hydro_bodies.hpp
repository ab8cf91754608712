// The loop bodies of the hydrodynamics mini-app: a Lagrangian step for an ideal gas, and the remap
// to the fixed grid. They work on Views and on windows.
#pragma once

#include <Kokkos_Core.hpp>
#include <cstdint>

#include "loops/miniapps/hydro_fields.hpp"

namespace millrace::test::hydro {

enum class Kernel : std::uint8_t {
  equation_of_state,
  viscosity,
  predict,
  accelerate,
  volume_flux,
  pdv,
  cell_flux,
  advect_cells,
  node_flux,
  advect_nodes,
};

/// All loops over the grid. They are one type, which compiles far faster than ten.
template <class F>
struct Update {
  using Field = typename F::Field;
  /// The adiabatic index, less one.
  static constexpr double grueneisen = 0.4;

  F f;
  Kernel kernel;
  /// The direction of a flux.
  int axis;

  KOKKOS_FUNCTION void operator()(int i, int j) const {
    switch (kernel) {
      case Kernel::equation_of_state:
        return equation_of_state(i, j);
      case Kernel::viscosity:
        return viscosity(i, j);
      case Kernel::predict:
        return predict(i, j);
      case Kernel::accelerate:
        return accelerate(i, j);
      case Kernel::volume_flux:
        return volume_flux(i, j);
      case Kernel::pdv:
        return pdv(i, j);
      case Kernel::cell_flux:
        return cell_flux(i, j);
      case Kernel::advect_cells:
        return advect_cells(i, j);
      case Kernel::node_flux:
        return node_flux(i, j);
      case Kernel::advect_nodes:
        return advect_nodes(i, j);
    }
  }

  KOKKOS_FUNCTION void equation_of_state(int i, int j) const {
    const double per_mass = grueneisen * f.energy(i, j);
    f.pressure(i, j) = f.density(i, j) * per_mass;
    f.sound_speed(i, j) = Kokkos::sqrt((1 + grueneisen) * per_mass);
  }

  /// Quadratic and linear in the rate of compression.
  KOKKOS_FUNCTION void viscosity(int i, int j) const {
    const double rate = divergence(i, j);
    const double jump = Kokkos::fmax(-rate, 0.0) * Kokkos::fmin(f.x.width(i), f.y.width(j));
    f.divergence(i, j) = rate;
    f.viscosity(i, j) = f.density(i, j) * jump * ((1.5 * jump) + (0.3 * f.sound_speed(i, j)));
  }

  /// Half a step of PdV, for the pressure that drives the whole step.
  KOKKOS_FUNCTION void predict(int i, int j) const {
    const double growth = f.dt() * divergence(i, j) / 2;
    const double density = f.density(i, j);
    const double q = f.viscosity(i, j);
    const double heat = (density * f.energy(i, j)) - ((f.pressure(i, j) + q) * growth);
    f.stress(i, j) = (grueneisen * heat / (1 + growth)) + q;
    f.mass(i, j) = density * f.volume(i, j);
  }

  /// Each of the four cells at a node lends it a quarter of its mass, and pushes on two half faces.
  KOKKOS_FUNCTION void accelerate(int i, int j) const {
    double mass = 0;
    double x_force = 0;
    double y_force = 0;
    for (int corner = 0; corner < 4; ++corner) {
      const int di = corner % 2;
      const int dj = corner / 2;
      const double stress = f.stress(i - di, j - dj);
      mass += f.mass(i - di, j - dj) / 4;
      x_force += (di - 0.5) * stress * f.x.area(i, j - dj);
      y_force += (dj - 0.5) * stress * f.y.area(i - di, j);
    }
    const double impulse = f.dt() / mass;
    f.node_mass(i, j) = mass;
    f.x.new_velocity(i, j) = f.x.velocity(i, j) + (impulse * x_force);
    f.y.new_velocity(i, j) = f.y.velocity(i, j) + (impulse * y_force);
  }

  KOKKOS_FUNCTION void volume_flux(int i, int j) const {
    const auto& a = f.along(axis);
    double speed = 0;
    for (int end = 0; end < 2; ++end) {
      const int m = i + (end * axis);
      const int n = j + (end * (1 - axis));
      speed += (a.velocity(m, n) + a.new_velocity(m, n)) / 4;
    }
    a.volume_flux(i, j) = f.dt() * speed * a.area(i, j);
  }

  KOKKOS_FUNCTION void pdv(int i, int j) const {
    const double growth = outflow(f.x.volume_flux, f.y.volume_flux, i, j, 0);
    const double volume = f.volume(i, j) + growth;
    const double mass = f.mass(i, j);
    f.moved_volume(i, j) = volume;
    f.density(i, j) = mass / volume;
    f.energy(i, j) -= f.stress(i, j) * growth / mass;
  }

  /// Upwind, with a limited slope in the cell that gives.
  KOKKOS_FUNCTION void cell_flux(int i, int j) const {
    const auto& a = f.along(axis);
    const double volume = a.volume_flux(i, j);
    const int back = volume > 0 ? 1 : 0;
    const int m = i - (back * (1 - axis));
    const int n = j - (back * axis);
    // From the middle of that cell to the middle of what leaves it.
    const double reach = (back - 0.5) * (1 - (Kokkos::fabs(volume) / f.moved_volume(m, n))) *
                         a.width(axis == 0 ? m : n);
    const double mass = volume * beside(f.density, m, n, reach);
    a.mass_flux(i, j) = mass;
    a.energy_flux(i, j) = mass * beside(f.energy, m, n, reach);
  }

  /// Overwrites what `cell_flux` reads two cells away, though it needs fluxes only one away.
  KOKKOS_FUNCTION void advect_cells(int i, int j) const {
    const double before = f.mass(i, j);
    const double after = before - outflow(f.x.mass_flux, f.y.mass_flux, i, j, 0);
    double& energy = f.energy(i, j);
    energy = ((before * energy) - outflow(f.x.energy_flux, f.y.energy_flux, i, j, 0)) / after;
    f.density(i, j) = after / f.volume(i, j);
  }

  KOKKOS_FUNCTION void node_flux(int i, int j) const {
    const auto& a = f.along(axis);
    double mass = 0;
    for (int face = 0; face < 4; ++face) {
      mass += a.mass_flux(i - axis + (face % 2), j - (1 - axis) + (face / 2)) / 4;
    }
    const int ahead = mass < 0 ? 1 : 0;
    const int m = i + (ahead * (1 - axis));
    const int n = j + (ahead * axis);
    a.node_flux(i, j) = mass;
    a.u_flux(i, j) = mass * f.x.new_velocity(m, n);
    a.v_flux(i, j) = mass * f.y.new_velocity(m, n);
  }

  KOKKOS_FUNCTION void advect_nodes(int i, int j) const {
    const double before = f.node_mass(i, j);
    const double after = before - outflow(f.x.node_flux, f.y.node_flux, i, j, 1);
    for (int component = 0; component < 2; ++component) {
      const auto& a = f.along(component);
      const double lost = outflow(component == 0 ? f.x.u_flux : f.x.v_flux,
                                  component == 0 ? f.y.u_flux : f.y.v_flux, i, j, 1);
      a.velocity(i, j) = ((before * a.new_velocity(i, j)) - lost) / after;
    }
  }

  [[nodiscard]] KOKKOS_FUNCTION double divergence(int i, int j) const {
    double du = 0;
    double dv = 0;
    for (int corner = 0; corner < 4; ++corner) {
      const int di = corner % 2;
      const int dj = corner / 2;
      du += (di - 0.5) * f.x.velocity(i + di, j + dj);
      dv += (dj - 0.5) * f.y.velocity(i + di, j + dj);
    }
    return (du / f.x.width(i)) + (dv / f.y.width(j));
  }

  /// What leaves a cell, or with a `shift` of 1 a node.
  [[nodiscard]] KOKKOS_FUNCTION static double outflow(const Field& x, const Field& y, int i, int j,
                                                      int shift) {
    double sum = 0;
    for (int side = 0; side < 2; ++side) {
      sum += ((2 * side) - 1) * (x(i + side - shift, j) + y(i, j + side - shift));
    }
    return sum;
  }

  /// The value at `distance` from the middle of a cell, by the smaller of its two slopes.
  [[nodiscard]] KOKKOS_FUNCTION double beside(const Field& field, int i, int j,
                                              double distance) const {
    const auto& gap = f.along(axis).gap;
    const int k = axis == 0 ? i : j;
    const double own = field(i, j);
    const double below = (own - field(i - (1 - axis), j - axis)) / gap(k);
    const double above = (field(i + (1 - axis), j + axis) - own) / gap(k + 1);
    const double rising = Kokkos::fmax(Kokkos::fmin(below, above), 0.0);
    const double falling = Kokkos::fmin(Kokkos::fmax(below, above), 0.0);
    return own + (distance * (rising + falling));
  }
};

/// The largest stable time step.
template <class F>
struct TimeStep {
  F f;

  KOKKOS_FUNCTION void operator()(int i, int j, double& least) const {
    const double width = Kokkos::fmin(f.x.width(i), f.y.width(j));
    double flow = 0;
    for (int corner = 0; corner < 4; ++corner) {
      const int m = i + (corner % 2);
      const int n = j + (corner / 2);
      flow =
          Kokkos::fmax(flow, Kokkos::fabs(f.x.velocity(m, n)) + Kokkos::fabs(f.y.velocity(m, n)));
    }
    const double speed =
        f.sound_speed(i, j) + flow + (3 * width * Kokkos::fabs(f.divergence(i, j)));
    least = Kokkos::fmin(least, 0.4 * width / speed);
  }
};

/// Fills the ghost layers beyond one wall with the mirror image of the inside.
template <class Field>
struct Reflect {
  Field field;
  /// The axis that crosses the wall.
  int axis;
  /// The first ghost layer, and its image.
  int ghost;
  int image;
  /// -1 for what points through the wall.
  double sign;

  KOKKOS_FUNCTION void operator()(int k) const {
    for (int layer = 0; layer < ghosts; ++layer) {
      const int to = ghost + layer;
      const int from = image - layer;
      field(axis == 0 ? to : k, axis == 0 ? k : to) =
          sign * field(axis == 0 ? from : k, axis == 0 ? k : from);
    }
  }
};

}  // namespace millrace::test::hydro
