// Declares which fields each loop of the hydrodynamics mini-app reads and writes.
#pragma once

#include <algorithm>
#include <cstdint>
#include <millrace/millrace.hpp>

#include "loops/miniapps/hydro_bodies.hpp"

namespace millrace::test::hydro {

using Field = WindowFields::Field;

/// Whether a field matters only within a pass.
enum class Life : std::uint8_t { lasting, work };

inline Window<const double, 2> reads(const Field& field, const Halo& x, const Halo& y) {
  return window(to(field), {.halo = {x, y}});
}
inline Window<const double, 2> reads(const Field& field, const Halo& both = {}) {
  return reads(field, both, both);
}
/// With one halo along `axis`, and another across it.
inline Window<const double, 2> reads(const Field& field, int axis, const Halo& along,
                                     const Halo& across) {
  return axis == 0 ? reads(field, along, across) : reads(field, across, along);
}
inline Window<const double, 1> spacing(const Window<double, 1>& line, int axis,
                                       const Halo& halo = {}) {
  return window(to(line), {.halo = halo, .dims = {follow(axis)}});
}
inline auto fills(const Field& field) { return from(field).no_init(); }

/// The entry of the loop that fills a work array. Those that read it need no other entry in a
/// chain.
template <bool Chained>
auto work(const Field& field) {
  if constexpr (Chained) {
    return alloc(field);
  } else {
    return fills(field);
  }
}

template <bool Chained>
Only uses(const Update<WindowFields>& body) {
  const WindowFields& f = body.f;
  const int axis = body.axis;
  const WindowFields::Axis& a = f.along(axis);
  const Halo own;
  const Halo next(0, 1);
  const Halo prior(1, 0);
  const Halo upwind(2, 1);
  switch (body.kernel) {
    case Kernel::equation_of_state:
      return only(to(f.density), to(f.energy), fills(f.pressure), work<Chained>(f.sound_speed));
    case Kernel::viscosity:
      return only(reads(f.x.velocity, next), reads(f.y.velocity, next), spacing(f.x.width, 0),
                  spacing(f.y.width, 1), to(f.density), to(f.sound_speed), fills(f.viscosity),
                  work<Chained>(f.divergence));
    case Kernel::predict:
      return only(to(f.dt), reads(f.x.velocity, next), reads(f.y.velocity, next),
                  spacing(f.x.width, 0), spacing(f.y.width, 1), to(f.density), to(f.energy),
                  to(f.pressure), to(f.viscosity), to(f.volume), work<Chained>(f.stress),
                  work<Chained>(f.mass));
    case Kernel::accelerate:
      return only(to(f.dt), reads(f.stress, prior), reads(f.mass, prior),
                  reads(f.x.area, own, prior), reads(f.y.area, prior, own), to(f.x.velocity),
                  to(f.y.velocity), work<Chained>(f.node_mass), work<Chained>(f.x.new_velocity),
                  work<Chained>(f.y.new_velocity));
    case Kernel::volume_flux:
      return only(to(f.dt), reads(a.velocity, axis, own, next),
                  reads(a.new_velocity, axis, own, next), to(a.area), work<Chained>(a.volume_flux));
    case Kernel::pdv:
      return only(reads(f.x.volume_flux, next, own), reads(f.y.volume_flux, own, next),
                  to(f.volume), to(f.mass), to(f.stress), work<Chained>(f.moved_volume),
                  fills(f.density), tofrom(f.energy));
    case Kernel::cell_flux:
      return only(to(a.volume_flux), reads(f.moved_volume, axis, prior, own),
                  reads(f.density, axis, upwind, own), reads(f.energy, axis, upwind, own),
                  spacing(a.width, axis, prior), spacing(a.gap, axis, 1),
                  work<Chained>(a.mass_flux), work<Chained>(a.energy_flux));
    case Kernel::advect_cells:
      return only(reads(f.x.mass_flux, next, own), reads(f.y.mass_flux, own, next),
                  reads(f.x.energy_flux, next, own), reads(f.y.energy_flux, own, next), to(f.mass),
                  to(f.volume), fills(f.density), tofrom(f.energy));
    case Kernel::node_flux:
      return only(reads(a.mass_flux, axis, next, prior), reads(f.x.new_velocity, axis, next, own),
                  reads(f.y.new_velocity, axis, next, own), work<Chained>(a.node_flux),
                  work<Chained>(a.u_flux), work<Chained>(a.v_flux));
    case Kernel::advect_nodes:
      return only(reads(f.x.node_flux, prior, own), reads(f.y.node_flux, own, prior),
                  reads(f.x.u_flux, prior, own), reads(f.y.u_flux, own, prior),
                  reads(f.x.v_flux, prior, own), reads(f.y.v_flux, own, prior), to(f.node_mass),
                  to(f.x.new_velocity), to(f.y.new_velocity), fills(f.x.velocity),
                  fills(f.y.velocity));
  }
  return {};
}

inline Only uses(const TimeStep<WindowFields>& body) {
  const WindowFields& f = body.f;
  return only(spacing(f.x.width, 0), spacing(f.y.width, 1), to(f.sound_speed), to(f.divergence),
              reads(f.x.velocity, Halo(0, 1)), reads(f.y.velocity, Halo(0, 1)));
}

/// The strip from the ghost layers to their images.
inline Only uses(const Reflect<Field>& body, Life life) {
  const Dimension strip = fixed(std::min(body.ghost, body.image + 1 - ghosts),
                                std::max(body.ghost + ghosts, body.image + 1));
  const Access access{
      .dims = {body.axis == 0 ? strip : follow(0), body.axis == 0 ? follow(0) : strip}};
  return only(life == Life::work ? window(alloc(body.field), access) : window(body.field, access));
}

}  // namespace millrace::test::hydro
