// The outer iteration, which alternates residual minimisation with a subspace rotation.
#include "orbitals/solver.hpp"

#include <algorithm>
#include <cmath>
#include <sstream>
#include <stdexcept>

#include "orbitals/algebra.hpp"
#include "orbitals/eigensystem.hpp"
#include "orbitals/hamiltonian.hpp"
#include "orbitals/minimiser.hpp"
#include "orbitals/observables.hpp"

namespace millrace::orbitals {
namespace {

/// Sets each pair of mirrored entries to `entry(below, above)` and to its counterpart.
template <class Entry>
void combine_with_adjoint(const HostMatrix& m, const Entry& entry) {
  for (int j = 0; j < m.extent_int(0); ++j) {
    for (int i = j; i < m.extent_int(0); ++i) {
      const Complex below = m(i, j);
      const Complex above = m(j, i);
      m(i, j) = entry(below, Kokkos::conj(above));
      m(j, i) = entry(above, Kokkos::conj(below));
    }
  }
}

/// Makes `psi` the orthonormal basis of the trial orbitals' span in which H is diagonal. The host
/// solves the small problem: two bands × bands matrices come from the device, and one goes back.
void rotate_subspace(const MappedState& state) {
  Descriptor& d = state.host.descriptor;
  const DeviceMatrix trial = state.whole(d.trial);
  multiply("C", trial, "N", trial, state.whole(d.overlap));
  multiply("C", trial, "N", state.whole(d.h_trial), state.whole(d.hamiltonian));
  update(state.exec, from(d.overlap), from(d.hamiltonian));

  // With <φ|φ> = L L†, the orbitals φ L⁻† are orthonormal, and their Hamiltonian is
  // L⁻¹ <φ|H|φ> L⁻†. Its eigenvectors Q join L⁻† in one rotation, so that φ is read only once.
  factor_cholesky(d.overlap);
  solve_lower("N", d.overlap, d.hamiltonian);
  combine_with_adjoint(d.hamiltonian, [](Complex, Complex adjoint) { return adjoint; });
  solve_lower("N", d.overlap, d.hamiltonian);
  combine_with_adjoint(d.hamiltonian,
                       [](Complex own, Complex adjoint) { return (own + adjoint) / 2; });
  find_eigenvectors(d.hamiltonian.extent_int(0),
                    reinterpret_cast<const std::complex<double>*>(d.hamiltonian.data()),
                    reinterpret_cast<std::complex<double>*>(d.rotation.data()));
  solve_lower("C", d.overlap, d.rotation);

  update(state.exec, to(d.rotation));
  multiply("N", trial, "N", state.whole(d.rotation), state.whole(state.host.psi));
}

double residual_of(const Orbitals& orbitals, int band) {
  return std::sqrt(orbitals.descriptor.variance(band).real());
}

/// Makes the trial orbitals the current ones. Returns the largest residual of the wanted bands.
double accept_trial(const MappedState& state, int wanted) {
  Descriptor& d = state.host.descriptor;
  rotate_subspace(state);
  for_each_block(d.bands, d.block, [&](Block block) { measure_energies(state, block); });
  update(state.exec, from(d.variance));
  double largest = 0;
  for (int band = 0; band < wanted; ++band) {
    const double residual = residual_of(state.host, band);
    if (!std::isfinite(residual)) throw std::runtime_error("the orbitals are no longer finite");
    largest = std::max(largest, residual);
  }
  return largest;
}

std::size_t bytes_moved(const Executor& exec) {
  const Statistics statistics = exec.statistics();
  return statistics.bytes_to_device + statistics.bytes_from_device;
}

Totals totals_of(const Descriptor& d) {
  const Potential& potential = d.potential;
  Totals totals;
  const double element = d.lattice.volume / static_cast<double>(potential.points);
  for (Index point = 0; point < potential.points; ++point) {
    totals.electrons += element * potential.density(point);
    totals.local_energy += element * potential.density(point) * potential.local(point);
  }
  for (Index band = 0; band < d.bands && d.occupation(band) > 0; ++band) {
    totals.kinetic_energy += d.kinetic_energy(band).real();
    for (int c = 0; c < channel_count; ++c) {
      totals.nonlocal_energy[c] += potential.channels[c].energy(band);
    }
  }
  for (int s = 0; s < species_count; ++s) {
    const HostArray<double*>& population = potential.species[s].population;
    totals.populations[s].assign(population.data(), population.data() + population.size());
  }
  return totals;
}

}  // namespace

BandSolution find_bands(const BandProblem& problem, const Basis& basis, const Options& options,
                        const std::function<void(double)>& progress) {
  const Executor exec(options);
  Orbitals orbitals = make_orbitals(problem, basis);
  BandSolution solution;

  const Kokkos::Timer timer;
  {
    const DataRegion region(exec, tofrom(orbitals).label("orbitals"));
    const MappedState state{exec, region, orbitals, region.device(orbitals)};
    prepare_hamiltonian(state);
    for_each_block(basis.bands, basis.block, [&](Block block) {
      start_randomly(state, block, problem.seed, basis.energy_scale);
    });
    double residual = accept_trial(state, problem.bands);
    progress(residual);

    for (; residual > problem.tolerance && solution.steps < problem.max_steps; ++solution.steps) {
      const std::size_t before = bytes_moved(exec);
      for_each_block(basis.bands, basis.block,
                     [&](Block block) { minimise_residuals(state, block); });
      residual = accept_trial(state, problem.bands);
      solution.bytes_per_step = bytes_moved(exec) - before;
      progress(residual);
    }
    solution.converged = residual <= problem.tolerance;

    for_each_block(problem.bands, basis.block, [&](Block block) { measure_charge(state, block); });
    std::ostringstream text;
    text << report(exec);
    solution.mapping_report = text.str();
  }
  exec.fence();
  solution.seconds = timer.seconds();

  for (int band = 0; band < problem.bands; ++band) {
    solution.energies.push_back(orbitals.energies(band).real());
    solution.residuals.push_back(residual_of(orbitals, band));
  }
  solution.totals = totals_of(orbitals.descriptor);
  solution.statistics = exec.statistics();
  return solution;
}

}  // namespace millrace::orbitals
