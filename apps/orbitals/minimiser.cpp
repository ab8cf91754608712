// Improves a block of orbitals by preconditioned residual minimisation (RMM-DIIS).
#include "orbitals/minimiser.hpp"

#include <cstdint>

#include "orbitals/algebra.hpp"
#include "orbitals/hamiltonian.hpp"
#include "orbitals/step_rule.hpp"

namespace millrace::orbitals {
namespace {

/// How often a block moves between two rotations of the subspace.
constexpr int moves_per_step = 3;

/// Returns a pseudo-random number in [-0.5, 0.5) that depends only on `seed` and `key`.
KOKKOS_FUNCTION double noise(std::uint64_t seed, std::uint64_t key) {
  std::uint64_t bits = seed;
  for (int round = 0; round < 4; ++round) {
    bits = (bits + key + 1) * 0x9e3779b97f4a7c15U;
    bits ^= bits >> 31U;
  }
  return (static_cast<double>(bits >> 11U) * 0x1p-53) - 0.5;
}

void begin_block(const MappedState& state, Block block) {
  Orbitals* const p = state.root;
  for_each_entry(
      "begin block", state.host.descriptor.waves, block.count, KOKKOS_LAMBDA(Index g, Index b) {
        const Descriptor& d = p->descriptor;
        const Index band = block.first + b;
        on_device(d.trial)(g, band) = on_device(p->psi)(g, band);
        on_device(d.h_trial)(g, band) = on_device(p->h_psi)(g, band);
        on_device(d.move)(g, b) = 0;
        on_device(d.h_move)(g, b) = 0;
        // For a wave far above the band's own kinetic energy, H - ε is close to the wave's kinetic
        // energy.
        const double own = on_device(d.kinetic_energy)(band).real() + d.lattice.quantum;
        on_device(d.preconditioner)(g, b) = 1 / (own + on_device(d.kinetic)(g));
      });
}

/// Sets `direction` to the preconditioned residual, made orthogonal to the orbitals, and applies H.
void find_directions(const MappedState& state, Block block) {
  const Descriptor& descriptor = state.host.descriptor;
  Orbitals* const p = state.root;
  for_each_entry(
      "precondition", descriptor.waves, block.count, KOKKOS_LAMBDA(Index g, Index b) {
        const Descriptor& d = p->descriptor;
        const Index band = block.first + b;
        const Complex residual =
            on_device(d.h_trial)(g, band) -
            (on_device(p->energies)(band).real() * on_device(d.trial)(g, band));
        on_device(d.residual)(g, b) = residual;
        on_device(d.direction)(g, b) = -on_device(d.preconditioner)(g, b) * residual;
      });

  const DeviceMatrix psi = state.whole(state.host.psi);
  const DeviceMatrix direction = state.leading(descriptor.direction, block.count);
  const DeviceMatrix components = state.leading(descriptor.components, block.count);
  multiply("C", psi, "N", direction, components);
  multiply("N", psi, "N", components, direction, -1, 1);

  const DeviceMatrix h_direction = state.leading(descriptor.h_direction, block.count);
  apply_kinetic(state, direction, h_direction);
  add_potential(state, direction, h_direction);
}

/// One team for each orbital computes its `steps`, and the energy that it will have after them.
struct ChooseSteps {
  Orbitals* p;
  Index first;

  KOKKOS_FUNCTION void operator()(const Kokkos::TeamPolicy<>::member_type& team) const {
    const Descriptor& d = p->descriptor;
    const Index b = team.league_rank();
    const Index band = first + b;
    const double energy = on_device(p->energies)(band).real();
    StepForms forms;
    Kokkos::parallel_reduce(
        Kokkos::TeamThreadRange(team, d.waves),
        [&](Index g, StepForms& sum) {
          const Triple plain{on_device(d.trial)(g, band), on_device(d.direction)(g, b),
                             on_device(d.move)(g, b)};
          const Triple shifted{on_device(d.residual)(g, b),
                               on_device(d.h_direction)(g, b) - (energy * plain.d),
                               on_device(d.h_move)(g, b) - (energy * plain.m)};
          sum += {products(plain, plain), products(plain, shifted),
                  products(shifted, shifted, on_device(d.preconditioner)(g, b))};
        },
        forms);
    Kokkos::single(Kokkos::PerTeam(team), [&] {
      const StepLengths lengths = choose_step_lengths(forms);
      on_device(d.steps)(0, b) = lengths.direction;
      on_device(d.steps)(1, b) = lengths.move;
      on_device(p->energies)(band) = energy + forms.energy_change(lengths);
    });
  }
};

void take_steps(const MappedState& state, Block block) {
  Orbitals* const p = state.root;
  for_each_entry(
      "take steps", state.host.descriptor.waves, block.count, KOKKOS_LAMBDA(Index g, Index b) {
        const Descriptor& d = p->descriptor;
        const StepLengths lengths{on_device(d.steps)(0, b), on_device(d.steps)(1, b)};
        Complex& move = on_device(d.move)(g, b);
        Complex& h_move = on_device(d.h_move)(g, b);
        move = (lengths.direction * on_device(d.direction)(g, b)) + (lengths.move * move);
        h_move = (lengths.direction * on_device(d.h_direction)(g, b)) + (lengths.move * h_move);
        on_device(d.trial)(g, block.first + b) += move;
        on_device(d.h_trial)(g, block.first + b) += h_move;
      });
}

}  // namespace

void start_randomly(const MappedState& state, Block block, Index seed, double energy_scale) {
  const Descriptor& descriptor = state.host.descriptor;
  Orbitals* const p = state.root;
  for_each_entry(
      "random start", descriptor.waves, block.count, KOKKOS_LAMBDA(Index g, Index b) {
        const Descriptor& d = p->descriptor;
        const Index band = block.first + b;
        const Index key = 2 * (g + (band * d.waves));
        const double damping = 1 + (on_device(d.kinetic)(g) / energy_scale);
        on_device(d.trial)(g, band) =
            Complex(noise(seed, key), noise(seed, key + 1)) / (damping * damping * damping);
      });
  const DeviceMatrix trial = state.block_of(descriptor.trial, block);
  const DeviceMatrix h_trial = state.block_of(descriptor.h_trial, block);
  apply_kinetic(state, trial, h_trial);
  add_potential(state, trial, h_trial);
}

void minimise_residuals(const MappedState& state, Block block) {
  begin_block(state, block);
  // Orbitals that span the whole basis cannot improve, and would only follow rounding errors.
  if (state.host.descriptor.bands == state.host.descriptor.waves) return;
  for (int move = 0; move < moves_per_step; ++move) {
    find_directions(state, block);
    Kokkos::parallel_for("choose steps", Kokkos::TeamPolicy<>(block.count, Kokkos::AUTO),
                         ChooseSteps{state.root, block.first});
    take_steps(state, block);
  }
}

}  // namespace millrace::orbitals
