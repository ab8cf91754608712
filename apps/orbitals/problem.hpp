#pragma once

#include <array>
#include <millrace/core/index.hpp>

namespace millrace::orbitals {

/// A crystal, the bands that are wanted of it, and how to find them. Energies are in rydberg and
/// lengths in bohr, so that the kinetic energy is -∇².
struct BandProblem {
  /// Along each axis. A cell is a cube of side π.
  int cells = 1;
  /// q in the local potential 2q (cos 2x + cos 2y + cos 2z).
  double amplitude = 1;
  /// The strengths of each species' s and p projectors.
  std::array<double, 2> cation = {};
  std::array<double, 2> anion = {};
  /// In reciprocal lattice vectors of the whole crystal.
  std::array<double, 3> k_point = {};
  /// The largest kinetic energy of a plane wave.
  double cutoff = 150;

  int bands = 10;
  /// Bands that are refined with the wanted ones but need not converge. Negative: choose.
  int spare_bands = -1;
  int block = 16;
  double tolerance = 1e-7;
  int max_steps = 200;
  Index seed = 1;
};

}  // namespace millrace::orbitals
