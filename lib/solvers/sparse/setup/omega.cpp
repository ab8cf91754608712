// Estimates SOR's relaxation factor from the row sums, by Young's formula.
#include "solvers/sparse/setup/omega.hpp"

#include <numbers>

namespace millrace::sparse::detail {

// The formula needs Jacobi's spectral radius. On a mesh of side n, the boundary lowers the mean
// decay by a share of 1/n, and the radius by 5/n². On other graphs the result is a guess.
double omega_for(const Relaxation& relaxation, const MatrixProperties& properties, Index rows) {
  if (relaxation.omega) return *relaxation.omega;
  const bool gains = relaxation.method == Method::sor && relaxation.sweep != Sweep::symmetric &&
                     properties.symmetric;
  if (!gains || properties.largest_decay == 0) return 1;
  const double share = 1 - (properties.mean_decay / properties.largest_decay);
  const double radius = properties.largest_decay * (1 - std::min(share, 5 * share * share));
  // A singular matrix would get omega = 2, so use at most that of a square mesh of this size.
  const double least_gap = std::min(std::numbers::pi / std::sqrt(rows), 1.0);
  return 2 / (1 + std::max(std::sqrt(1 - (radius * radius)), least_gap));
}

// One visit of a tile reduces the smoothest error about four times as much as one sweep does. With
// fewer than three sweeps per visit, the tile overshoots without a factor of its own.
TileOmegas tile_omegas(double omega, Index sweeps_per_visit) {
  if (omega <= 1 || sweeps_per_visit < 3) return {omega, 1};
  const double gap = 2 * ((2 / omega) - 1);
  return {std::min(1 + (0.6 * (omega - 1)), 1.3),
          std::min(2 / (1 + (gap / std::hypot(1, gap))), omega)};
}

}  // namespace millrace::sparse::detail
