#include "solvers/sparse/omega.hpp"

#include <numbers>

namespace millrace::sparse::detail {

// Young's formula needs the spectral radius of Jacobi. On a mesh of side n, the border takes a
// share of 1/n from the mean decay, and 5/n² from the radius. On other graphs it is a guess.
double omega_for(const Relaxation& relaxation, const Survey& properties, Index rows) {
  if (relaxation.omega) return *relaxation.omega;
  const bool gains = relaxation.method == Method::sor && relaxation.sweep != Sweep::symmetric &&
                     properties.symmetric;
  if (!gains || properties.largest_decay == 0) return 1;
  const double share = 1 - (properties.mean_decay / properties.largest_decay);
  const double radius = properties.largest_decay * (1 - std::min(share, 5 * share * share));
  // A singular matrix would get 2. This bound is what a square mesh of these rows gets.
  const double least_gap = std::min(std::numbers::pi / std::sqrt(rows), 1.0);
  return 2 / (1 + std::max(std::sqrt(1 - (radius * radius)), least_gap));
}

// A visit does about four times what a sweep does for the smoothest error. Fewer sweeps than three
// overshoot by themselves.
TileOmegas tile_omegas(double omega, Index sweeps_per_visit) {
  if (omega <= 1 || sweeps_per_visit < 3) return {omega, 1};
  const double gap = 2 * ((2 / omega) - 1);
  return {std::min(1 + (0.6 * (omega - 1)), 1.3),
          std::min(2 / (1 + (gap / std::hypot(1, gap))), omega)};
}

}  // namespace millrace::sparse::detail
