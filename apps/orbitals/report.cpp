#include "orbitals/report.hpp"

#include <fmt/format.h>

#include <numeric>

#include "common/formatting.hpp"
#include "common/kokkos_scope.hpp"

namespace millrace::orbitals {
namespace {

const char* status_of(const BandSolution& solution) {
  return solution.converged ? "converged" : "step limit";
}

double kibibytes(std::size_t bytes) { return static_cast<double>(bytes) / (1U << 10U); }

template <class Range>
double sum_of(const Range& range) {
  return std::accumulate(range.begin(), range.end(), 0.0);
}

void print_json(const Basis& basis, const BandSolution& solution) {
  const Totals& totals = solution.totals;
  const Statistics& statistics = solution.statistics;
  fmt::print(R"({{"status": "{}", "steps": {}, "space": "{}", "seconds": {}, "plane_waves": {}, )"
             R"("grid": [{}], "spare_bands": {}, "energies": [{}], "residuals": [{}], )",
             status_of(solution), solution.steps, apps::space_name(), solution.seconds,
             basis.waves.size(), fmt::join(basis.grid, ", "),
             basis.bands - solution.energies.size(), fmt::join(solution.energies, ", "),
             fmt::join(solution.residuals, ", "));
  fmt::print(R"("electrons": {}, "kinetic_energy": {}, "local_energy": {}, )"
             R"("nonlocal_energy": [{}], "cation_populations": [{}], "anion_populations": [{}], )",
             totals.electrons, totals.kinetic_energy, totals.local_energy,
             fmt::join(totals.nonlocal_energy, ", "), fmt::join(totals.populations[0], ", "),
             fmt::join(totals.populations[1], ", "));
  fmt::print(R"("bytes_to_device": {}, "bytes_from_device": {}, "transfers": {}, )"
             R"("bytes_per_step": {}}})"
             "\n",
             statistics.bytes_to_device, statistics.bytes_from_device, statistics.transfers,
             solution.bytes_per_step);
}

void print_text(const Basis& basis, const BandSolution& solution) {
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

}  // namespace

void print_bands(const Settings& settings, const Basis& basis, const BandSolution& solution) {
  (settings.json ? print_json : print_text)(basis, solution);
  if (settings.report) fmt::print(settings.json ? stderr : stdout, "{}", solution.mapping_report);
}

}  // namespace millrace::orbitals
