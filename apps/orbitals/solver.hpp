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
  /// Of s, px, py and pz.
  std::array<double, 4> nonlocal_energy = {};
  /// Of each cation, and of each anion.
  std::array<std::vector<double>, 2> populations;
};

struct BandSolution {
  bool converged = false;
  int steps = 0;
  double seconds = 0;
  /// Of each wanted band: ε, and the norm of (H - ε) ψ.
  std::vector<double> energies;
  std::vector<double> residuals;
  Totals totals;
  Statistics statistics;
  /// Both ways together.
  std::size_t bytes_per_step = 0;
  /// The library's report, from just before the region ends.
  std::string mapping_report;
};

/// Finds the lowest bands within one data region. It tells `progress` the largest residual of the
/// start and of each step.
BandSolution find_bands(const BandProblem& problem, const Basis& basis, const Options& options,
                        const std::function<void(double)>& progress);

}  // namespace millrace::orbitals
