// The band solver, behind an interface that does not include Kokkos.
#pragma once

#include <array>
#include <functional>
#include <millrace/runtime/options.hpp>
#include <millrace/runtime/statistics.hpp>
#include <string>
#include <vector>

#include "orbitals/basis.hpp"

namespace millrace::orbitals {

/// Sums over the wanted bands, with one electron in each.
struct Totals {
  double electrons = 0;
  double kinetic_energy = 0;
  double local_energy = 0;
  /// The energies of the channels s, px, py and pz.
  std::array<double, 4> nonlocal_energy = {};
  /// The population of each cation, and of each anion.
  std::array<std::vector<double>, 2> populations;
};

struct BandSolution {
  bool converged = false;
  int steps = 0;
  double seconds = 0;
  /// The energy ε of each wanted band, and the norm of its residual (H - ε) ψ.
  std::vector<double> energies;
  std::vector<double> residuals;
  Totals totals;
  Statistics statistics;
  /// The bytes that one step transfers, in both directions together.
  std::size_t bytes_per_step = 0;
  /// The text of `millrace::report`, from just before the region ends.
  std::string mapping_report;
};

/// Finds the lowest bands within one data region. It calls `progress` with the largest residual at
/// the start and after each step.
BandSolution find_bands(const BandProblem& problem, const Basis& basis, const Options& options,
                        const std::function<void(double)>& progress);

}  // namespace millrace::orbitals
