#pragma once

#include <millrace/solvers/sparse/options.hpp>

#include "solvers/sparse/survey.hpp"

namespace millrace::sparse::detail {

/// The user's omega, or an estimate of the best.
double omega_for(const Relaxation& relaxation, const Survey& properties, Index rows);

/// In asynchronous tiles, SOR over-relaxes the rows of a tile, and then the tile as a whole.
struct TileOmegas {
  double rows = 1;
  double tile = 1;
};

/// Those that suit a matrix whose best omega is `omega`.
TileOmegas tile_omegas(double omega, Index sweeps_per_visit);

}  // namespace millrace::sparse::detail
