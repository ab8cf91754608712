// Chooses the relaxation factor omega.
#pragma once

#include <millrace/solvers/sparse/options.hpp>

#include "solvers/sparse/setup/matrix_analysis.hpp"

namespace millrace::sparse::detail {

/// Returns the user's omega, or else an estimate of the optimal one.
double omega_for(const Relaxation& relaxation, const MatrixProperties& properties, Index rows);

/// In asynchronous tiles, SOR over-relaxes each row, and then the tile's whole correction.
struct TileOmegas {
  double rows = 1;
  double tile = 1;
};

/// Returns the two factors for a matrix whose optimal omega is `omega`.
TileOmegas tile_omegas(double omega, Index sweeps_per_visit);

}  // namespace millrace::sparse::detail
