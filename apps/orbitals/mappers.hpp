// The mappers that let one `DataRegion` copy the app's nested structs to the device.
#pragma once

#include <millrace/millrace.hpp>
#include <tuple>

#include "orbitals/state.hpp"

// Tables go `to` the device, and results come `from` it. Everything else, including the orbitals,
// exists only on the device. A nested struct is `tofrom`, which leaves the choice to its own
// mapper.
namespace millrace {

template <>
struct mapper<orbitals::Species> {
  static auto describe(orbitals::Species& s) {
    return std::tuple(to(s.x).label("x"), to(s.y).label("y"), to(s.z).label("z"), to(s.radial),
                      alloc(s.projectors), alloc(s.projections), alloc(s.coupled),
                      tofrom(s.population));
  }
};

template <>
struct mapper<orbitals::Channel> {
  static auto describe(orbitals::Channel& c) {
    return std::tuple(to(c.harmonic), to(c.coupling).label("coupling"), from(c.energy));
  }
};

template <>
struct mapper<orbitals::Potential> {
  static auto describe(orbitals::Potential& p) {
    return std::tuple(to(p.local), tofrom(p.density), to(p.phase_x), to(p.phase_y), to(p.phase_z),
                      alloc(p.box), alloc(p.ping), alloc(p.pong), tofrom(p.channels),
                      tofrom(p.species));
  }
};

template <>
struct mapper<orbitals::Descriptor> {
  static auto describe(orbitals::Descriptor& d) {
    return std::tuple(to(d.gx), to(d.gy), to(d.gz), to(d.kinetic), to(d.slot), to(d.occupation),
                      from(d.kinetic_energy), from(d.variance), alloc(d.trial), alloc(d.h_trial),
                      from(d.overlap), from(d.hamiltonian), to(d.rotation), alloc(d.residual),
                      alloc(d.preconditioner), alloc(d.direction), alloc(d.h_direction),
                      alloc(d.move), alloc(d.h_move), alloc(d.components), alloc(d.steps),
                      tofrom(d.potential));
  }
};

template <>
struct mapper<orbitals::Orbitals> {
  static auto describe(orbitals::Orbitals& o) {
    return std::tuple(alloc(o.psi), alloc(o.h_psi), from(o.energies), tofrom(o.descriptor));
  }
};

}  // namespace millrace
