#include "orbitals/solver.hpp"

#include <algorithm>
#include <cmath>
#include <sstream>
#include <stdexcept>

#include "orbitals/hamiltonian.hpp"
#include "orbitals/minimiser.hpp"
#include "orbitals/observables.hpp"
#include "orbitals/subspace.hpp"

namespace millrace::orbitals {
namespace {

double residual_of(const Orbitals& orbitals, int band) {
  return std::sqrt(orbitals.descriptor.variance(band).real());
}

/// Turns the trial orbitals into the next ones. Returns the largest residual of the wanted bands.
double accept_trial(const Resident& state, int wanted) {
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
    const Resident state{exec, region, orbitals, region.device(orbitals)};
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
