// Lists the plane waves below the cutoff, and checks that the problem fits into memory.
#include "orbitals/basis.hpp"

#include <algorithm>
#include <cmath>
#include <complex>
#include <limits>
#include <numbers>
#include <stdexcept>

#include "common/field/host_memory_check.hpp"
#include "common/io/throw_error.hpp"

namespace millrace::orbitals {
namespace {

/// Throws if the problem is too large. It counts in floating point, which cannot overflow.
void check_size(const BandProblem& problem, const Basis& basis, double bands) {
  const double points = 1.0 * basis.grid[0] * basis.grid[1] * basis.grid[2];
  const double waves = std::numbers::pi / 6 * basis.box[0] * basis.box[1] * basis.box[2];
  const double block = std::min<double>(problem.block, bands);
  const double projectors = 8 * std::pow(problem.cells, 3);
  // This counts the complex arrays of state.hpp, and a few more columns for the real tables.
  const double numbers = (waves * ((4 * bands) + (6 * block) + projectors + 10)) +
                         (points * ((3 * block) + 1)) + (5 * bands * bands);
  apps::require_memory(numbers * sizeof(std::complex<double>), "the orbitals need about",
                       "lower --cutoff, --cells, --bands or --block");
  if (std::max({points * block, waves * bands, waves * projectors}) >
      std::numeric_limits<int>::max()) {
    throw std::runtime_error(
        "a matrix would have more elements than BLAS can count; lower --cutoff, --cells, --bands "
        "or --block");
  }
}

std::vector<PlaneWave> waves_in_box(const BandProblem& problem, const Basis& basis) {
  std::vector<PlaneWave> waves;
  for (int slot = 0; slot < basis.box[0] * basis.box[1] * basis.box[2]; ++slot) {
    PlaneWave wave{.slot = slot};
    for (int axis = 0, rest = slot; axis < 3; rest /= basis.box[axis++]) {
      const int index = basis.lowest_index[axis] + (rest % basis.box[axis]);
      wave.momentum[axis] = 2 * (index + problem.k_point[axis]) / problem.cells;
      wave.kinetic += wave.momentum[axis] * wave.momentum[axis];
    }
    // Rounding must not split a shell that lies exactly on the cutoff.
    if (wave.kinetic <= problem.cutoff * (1 + 1e-12)) waves.push_back(wave);
  }
  return waves;
}

/// Returns the number of bands to refine. A band converges faster the larger its gap to the first
/// band left out. A weak potential hardly splits a shell of free electrons, so the spare bands
/// reach beyond the last wanted shell.
int with_spare_bands(const BandProblem& problem, const std::vector<double>& free_energies) {
  if (problem.spare_bands >= 0) return problem.bands + problem.spare_bands;
  const auto beyond =
      std::ranges::upper_bound(free_energies, 1.2 * free_energies[problem.bands - 1]);
  return std::max(problem.bands + 6, static_cast<int>(beyond - free_energies.begin()));
}

}  // namespace

Basis make_basis(const BandProblem& problem) {
  Basis basis;
  const double radius = std::sqrt(problem.cutoff) * problem.cells / 2 * (1 + 1e-12);
  for (int axis = 0; axis < 3; ++axis) {
    const double k = problem.k_point[axis];
    basis.lowest_index[axis] = static_cast<int>(std::ceil(-radius - k));
    basis.box[axis] = static_cast<int>(std::floor(radius - k)) - basis.lowest_index[axis] + 1;
    basis.grid[axis] = basis.box[axis] + problem.cells;
  }
  check_size(problem, basis, 1);
  basis.waves = waves_in_box(problem, basis);
  const auto count = static_cast<int>(basis.waves.size());
  if (count < problem.bands) {
    apps::throw_error("the cutoff leaves {} plane waves, too few for {} bands; raise --cutoff",
                      count, problem.bands);
  }

  std::vector<double> free_energies(count);
  std::ranges::transform(basis.waves, free_energies.begin(), &PlaneWave::kinetic);
  std::ranges::sort(free_energies);
  basis.bands = std::min(with_spare_bands(problem, free_energies), count);
  basis.block = std::min(problem.block, basis.bands);
  basis.energy_scale = free_energies[basis.bands - 1] + (4.0 / (problem.cells * problem.cells));
  check_size(problem, basis, basis.bands);
  return basis;
}

}  // namespace millrace::orbitals
