// Test matrices of many patterns. Their values are exact as floats.
#pragma once

#include <array>
#include <ostream>

#include "solvers/sparse/support/crs.hpp"

namespace millrace::sparse::test {

/// The five-point Laplacian plus `shift` times the identity. `ny` is the bandwidth.
Crs mesh(Index nx, Index ny, double shift = 0);

/// The five-point Laplacian without boundary values, so that each row sums to zero. With a `wind`
/// that turns, no factors on its rows make it symmetric.
Crs floating_mesh(Index nx, Index ny, double wind = 0);

/// The block-diagonal matrix with these two blocks.
Crs side_by_side(const Crs& first, const Crs& second);

/// Tridiagonal, with these three values in each row.
Crs chain(Index rows, double below, double diagonal, double above);

/// Symmetric and definite, yet Jacobi diverges: each of so many cliques of 4 rows has a diagonal of
/// 1 and other entries of 5/8, and is weakly tied to the next.
Crs cliques(Index count);

/// The identity plus a skew matrix on a random graph. Only strongly damped sweeps converge.
Crs skew_graph(Index rows);

enum class Pattern : std::uint8_t {
  diagonal,
  five_point,
  nine_point,
  renumbered_mesh,
  band,
  cyclic_band,
  /// Each row has entries only for later ones.
  upper_band,
  unsymmetric,
  arrow,
  power_law,
  dense_block,
  /// Short chains, and rows that have only a diagonal.
  islands,
};

inline constexpr std::array all_patterns{
    Pattern::diagonal, Pattern::five_point,  Pattern::nine_point,  Pattern::renumbered_mesh,
    Pattern::band,     Pattern::cyclic_band, Pattern::upper_band,  Pattern::unsymmetric,
    Pattern::arrow,    Pattern::power_law,   Pattern::dense_block, Pattern::islands};

std::ostream& operator<<(std::ostream& out, Pattern pattern);

/// Random, unsymmetric values, where each diagonal entry, of either sign, is at least twice the
/// absolute sum of the others in its row. Only the values depend on `seed`.
Crs dominant(Pattern pattern, Index rows, std::uint64_t seed = 1);

}  // namespace millrace::sparse::test
