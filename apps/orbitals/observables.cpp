// Kernels for the energies, the residuals, the density and the atoms' populations.
#include "orbitals/observables.hpp"

#include "orbitals/algebra.hpp"
#include "orbitals/hamiltonian.hpp"

namespace millrace::orbitals {
namespace {

/// Returns the sum of occupation × |value|² over a block, whose values lie `stride` apart.
KOKKOS_FUNCTION double occupied_weight(const Descriptor& d, Block block, const Complex* values,
                                       Index stride) {
  double sum = 0;
  for (Index b = 0; b < block.count; ++b) {
    const Complex value = values[b * stride];
    sum += on_device(d.occupation)(block.first + b) * real_product(value, value);
  }
  return sum;
}

}  // namespace

void measure_energies(const MappedState& state, Block block) {
  const Descriptor& descriptor = state.host.descriptor;
  Orbitals* const p = state.root;
  const DeviceMatrix psi = state.block_of(state.host.psi, block);
  const DeviceMatrix h_psi = state.block_of(state.host.h_psi, block);
  apply_kinetic(state, psi, h_psi);
  column_dots(psi, h_psi, state.block_of(descriptor.kinetic_energy, block));
  add_potential(state, psi, h_psi);
  column_dots(psi, h_psi, state.block_of(state.host.energies, block));

  for_each_entry(
      "residuals", descriptor.waves, block.count, KOKKOS_LAMBDA(Index g, Index b) {
        const double energy = on_device(p->energies)(block.first + b).real();
        on_device(p->descriptor.residual)(g, b) = h_psi(g, b) - (energy * psi(g, b));
      });
  const DeviceMatrix residual = state.leading(descriptor.residual, block.count);
  column_dots(residual, residual, state.block_of(descriptor.variance, block));
}

void measure_charge(const MappedState& state, Block block) {
  const Potential& potential = state.host.descriptor.potential;
  Orbitals* const p = state.root;
  const DeviceMatrix psi = state.block_of(state.host.psi, block);

  transform_to_grid(state, psi);
  Kokkos::parallel_for(
      "density", potential.points, KOKKOS_LAMBDA(Index point) {
        const Descriptor& d = p->descriptor;
        const Complex* values = &on_device(d.potential.ping)(point * block.count);
        on_device(d.potential.density)(point) +=
            occupied_weight(d, block, values, 1) / d.lattice.volume;
      });

  project_on_atoms(state, psi);
  for (int s = 0; s < species_count; ++s) {
    Kokkos::parallel_for(
        "populations", potential.species[s].atoms, KOKKOS_LAMBDA(Index atom) {
          const Species& species = p->descriptor.potential.species[s];
          for (int c = 0; c < channel_count; ++c) {
            const Complex* values = &on_device(species.projections)((channel_count * atom) + c, 0);
            on_device(species.population)(atom) +=
                occupied_weight(p->descriptor, block, values, channel_count * species.atoms);
          }
        });
  }
  for_each_entry(
      "channel energies", block.count, channel_count, KOKKOS_LAMBDA(Index b, Index c) {
        const Potential& v = p->descriptor.potential;
        double energy = 0;
        for (const Species& species : v.species) {
          for (Index i = c; i < channel_count * species.atoms; i += channel_count) {
            energy += real_product(on_device(species.projections)(i, b),
                                   on_device(species.coupled)(i, b));
          }
        }
        on_device(v.channels[c].energy)(block.first + b) = energy;
      });
}

}  // namespace millrace::orbitals
