// Kernels for the kinetic, local and nonlocal terms, and the Fourier transforms that they need.
#include "orbitals/hamiltonian.hpp"

#include "orbitals/algebra.hpp"

// A Fourier transform is one matrix product for each axis. Each product also moves its axis from
// the fastest position to the slowest, or back, which makes the next axis contiguous. So (x, y, z,
// orbital) becomes (orbital, x, y, z).
namespace millrace::orbitals {
namespace {

DeviceMatrix axis_to_grid(const MappedState& state, const HostMatrix& phases,
                          const DeviceMatrix& in, const HostArray<Complex*>& buffer) {
  const auto lines = static_cast<Index>(in.size() / phases.extent(1));
  const DeviceMatrix out = state.reshaped(buffer, lines, phases.extent_int(0));
  multiply("T", DeviceMatrix(in.data(), phases.extent(1), lines), "T", state.whole(phases), out);
  return out;
}

DeviceMatrix axis_to_box(const MappedState& state, const HostMatrix& phases, const DeviceMatrix& in,
                         const HostArray<Complex*>& buffer) {
  const auto lines = static_cast<Index>(in.size() / phases.extent(0));
  const DeviceMatrix out = state.reshaped(buffer, phases.extent_int(1), lines);
  multiply("C", state.whole(phases), "T", DeviceMatrix(in.data(), lines, phases.extent(0)), out);
  return out;
}

void add_local(const MappedState& state, const DeviceMatrix& orbitals, const DeviceMatrix& result) {
  const Potential& potential = state.host.descriptor.potential;
  Orbitals* const p = state.root;
  const Index count = orbitals.extent_int(1);

  transform_to_grid(state, orbitals);
  Kokkos::parallel_for(
      "local potential", count * potential.points, KOKKOS_LAMBDA(int i) {
        const Potential& v = p->descriptor.potential;
        on_device(v.ping)(i) *= on_device(v.local)(i / static_cast<int>(count)) / v.points;
      });
  DeviceMatrix values = state.reshaped(potential.ping, count, potential.points);
  values = axis_to_box(state, potential.phase_z, values, potential.pong);
  values = axis_to_box(state, potential.phase_y, values, potential.ping);
  axis_to_box(state, potential.phase_x, values, potential.pong);

  const Index slots = potential.box.extent_int(0);
  for_each_entry(
      "gather waves", orbitals.extent_int(0), count, KOKKOS_LAMBDA(Index g, Index b) {
        const Descriptor& d = p->descriptor;
        result(g, b) += on_device(d.potential.pong)(on_device(d.slot)(g) + (b * slots));
      });
}

}  // namespace

void prepare_hamiltonian(const MappedState& state) {
  const Descriptor& descriptor = state.host.descriptor;
  Orbitals* const p = state.root;
  for (int s = 0; s < species_count; ++s) {
    for_each_entry(
        "build projectors", descriptor.waves, descriptor.potential.species[s].atoms,
        KOKKOS_LAMBDA(Index g, Index atom) {
          const Descriptor& d = p->descriptor;
          const Species& species = d.potential.species[s];
          const double angle =
              -d.lattice.side * ((on_device(d.gx)(g) * on_device(species.x)[atom]) +
                                 (on_device(d.gy)(g) * on_device(species.y)[atom]) +
                                 (on_device(d.gz)(g) * on_device(species.z)[atom]));
          const Complex shift = Kokkos::polar(1 / Kokkos::sqrt(d.lattice.volume), angle);
          for (int c = 0; c < channel_count; ++c) {
            const Channel& channel = d.potential.channels[c];
            on_device(species.projectors)(g, (channel_count * atom) + c) =
                shift * on_device(channel.harmonic)(g) *
                on_device(species.radial)(g, channel.degree);
          }
        });
  }
  for_each_entry(
      "clear box", descriptor.potential.box.extent_int(0), descriptor.block,
      KOKKOS_LAMBDA(Index slot, Index b) { on_device(p->descriptor.potential.box)(slot, b) = 0; });
}

void transform_to_grid(const MappedState& state, const DeviceMatrix& orbitals) {
  const Potential& potential = state.host.descriptor.potential;
  Orbitals* const p = state.root;
  const Index count = orbitals.extent_int(1);
  for_each_entry(
      "scatter waves", orbitals.extent_int(0), count, KOKKOS_LAMBDA(Index g, Index b) {
        const Descriptor& d = p->descriptor;
        on_device(d.potential.box)(on_device(d.slot)(g), b) = orbitals(g, b);
      });
  DeviceMatrix values = state.leading(potential.box, count);
  values = axis_to_grid(state, potential.phase_x, values, potential.ping);
  values = axis_to_grid(state, potential.phase_y, values, potential.pong);
  axis_to_grid(state, potential.phase_z, values, potential.ping);
}

void project_on_atoms(const MappedState& state, const DeviceMatrix& orbitals) {
  Orbitals* const p = state.root;
  const Index count = orbitals.extent_int(1);
  for (int s = 0; s < species_count; ++s) {
    const Species& species = state.host.descriptor.potential.species[s];
    multiply("C", state.whole(species.projectors), "N", orbitals,
             state.leading(species.projections, count));
    for_each_entry(
        "couple projections", channel_count * species.atoms, count,
        KOKKOS_LAMBDA(Index projector, Index b) {
          const Potential& v = p->descriptor.potential;
          on_device(v.species[s].coupled)(projector, b) =
              on_device(v.channels[projector % channel_count].coupling)[s] *
              on_device(v.species[s].projections)(projector, b);
        });
  }
}

void apply_kinetic(const MappedState& state, const DeviceMatrix& orbitals,
                   const DeviceMatrix& result) {
  Orbitals* const p = state.root;
  for_each_entry(
      "kinetic energy", orbitals.extent_int(0), orbitals.extent_int(1),
      KOKKOS_LAMBDA(Index g, Index b) {
        result(g, b) = on_device(p->descriptor.kinetic)(g) * orbitals(g, b);
      });
}

void add_potential(const MappedState& state, const DeviceMatrix& orbitals,
                   const DeviceMatrix& result) {
  add_local(state, orbitals, result);
  project_on_atoms(state, orbitals);
  for (const Species& species : state.host.descriptor.potential.species) {
    multiply("N", state.whole(species.projectors), "N",
             state.leading(species.coupled, orbitals.extent_int(1)), result, 1, 1);
  }
}

}  // namespace millrace::orbitals
