// Formats the result of millrace-orbitals as text or as JSON.
#include "orbitals/report.hpp"

#include <fmt/format.h>

#include <numeric>

#include "common/cli/formatting.hpp"
#include "common/cli/kokkos_scope.hpp"

namespace millrace::orbitals {
namespace {

double kibibytes(std::size_t bytes) { return static_cast<double>(bytes) / (1U << 10U); }

template <class Range>
double sum_of(const Range& range) {
  return std::accumulate(range.begin(), range.end(), 0.0);
}

apps::Json json_report(const Basis& basis, const BandSolution& solution) {
  const Totals& totals = solution.totals;
  return {{"status", solution.converged ? "converged" : "step limit"},
          {"steps", solution.steps},
          {"space", apps::space_name()},
          {"seconds", solution.seconds},
          {"plane_waves", basis.waves.size()},
          {"grid", basis.grid},
          {"spare_bands", basis.bands - solution.energies.size()},
          {"energies", solution.energies},
          {"residuals", solution.residuals},
          {"electrons", totals.electrons},
          {"kinetic_energy", totals.kinetic_energy},
          {"local_energy", totals.local_energy},
          {"nonlocal_energy", totals.nonlocal_energy},
          {"cation_populations", totals.populations[0]},
          {"anion_populations", totals.populations[1]},
          {"bytes_to_device", solution.statistics.bytes_to_device},
          {"bytes_from_device", solution.statistics.bytes_from_device},
          {"transfers", solution.statistics.transfers},
          {"bytes_per_step", solution.bytes_per_step}};
}

}  // namespace

void print_bands(const Basis& basis, const BandSolution& solution, bool as_json) {
  if (as_json) return apps::print_json(json_report(basis, solution));
  const Totals& totals = solution.totals;
  const Statistics& statistics = solution.statistics;
  fmt::print("{} plane waves, a {} grid, {} + {} spare bands, on {}\n", basis.waves.size(),
             fmt::join(basis.grid, " x "), solution.energies.size(),
             basis.bands - solution.energies.size(), apps::space_name());
  fmt::print("band       energy (Ry)  residual\n");
  for (std::size_t band = 0; band < solution.energies.size(); ++band) {
    fmt::print("{:4} {:17.10f}  {:8.1e}\n", band + 1, solution.energies[band],
               solution.residuals[band]);
  }
  fmt::print(" sum {:17.10f}  = {:.6f} kinetic {:+.6f} local {:+.6f} nonlocal\n",
             sum_of(solution.energies), totals.kinetic_energy, totals.local_energy,
             sum_of(totals.nonlocal_energy));
  fmt::print("{:.6f} electrons; the cations' projectors see {:.6f}, and the anions' {:.6f}\n",
             totals.electrons, sum_of(totals.populations[0]), sum_of(totals.populations[1]));
  fmt::print("{} after {}, {:.3f} s, ", solution.converged ? "converged" : "NOT CONVERGED",
             apps::counted(solution.steps, "step"), solution.seconds);
  if (statistics.transfers == 0) {
    fmt::print("in place\n");
  } else {
    fmt::print("{:.1f} KiB in, {:.1f} KiB out, {:.1f} KiB a step\n",
               kibibytes(statistics.bytes_to_device), kibibytes(statistics.bytes_from_device),
               kibibytes(solution.bytes_per_step));
  }
}

}  // namespace millrace::orbitals
