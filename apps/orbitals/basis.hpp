// The band-structure problem of millrace-orbitals, and its basis of plane waves.
#pragma once

#include <array>
#include <millrace/core/index.hpp>
#include <vector>

namespace millrace::orbitals {

/// A crystal, the bands that are wanted of it, and how to find them. Energies are in rydberg and
/// lengths in bohr, so that the kinetic energy is -∇².
struct BandProblem {
  /// The number of cells along each axis. A cell is a cube of side π.
  int cells = 1;
  /// q in the local potential 2q (cos 2x + cos 2y + cos 2z).
  double amplitude = 1;
  /// The strengths of each species' s and p projectors.
  std::array<double, 2> cation = {};
  std::array<double, 2> anion = {};
  /// The Bloch vector k, in reciprocal lattice vectors of the whole crystal.
  std::array<double, 3> k_point = {};
  /// The largest kinetic energy of a plane wave.
  double cutoff = 150;

  int bands = 10;
  /// Extra bands that are refined but need not converge. If it is negative, the app chooses.
  int spare_bands = -1;
  int block = 16;
  double tolerance = 1e-7;
  int max_steps = 200;
  Index seed = 1;
};

struct PlaneWave {
  /// The wave vector k + G.
  std::array<double, 3> momentum = {};
  double kinetic = 0;
  /// The wave's index in the box of Miller indices, in which x varies fastest.
  int slot = 0;
};

/// The plane waves below the cutoff, and the sizes that follow from them.
struct Basis {
  std::vector<PlaneWave> waves;
  /// The box of Miller indices around the waves.
  std::array<int, 3> lowest_index = {};
  std::array<int, 3> box = {};
  /// The real-space grid, on which a product with the local potential has no aliasing.
  std::array<int, 3> grid = {};
  /// The number of bands, both wanted and spare.
  int bands = 0;
  int block = 0;
  /// The kinetic energy that a free electron would have a little above the last band.
  double energy_scale = 0;
};

/// \throws std::runtime_error if there are fewer waves than bands, or too many for the memory.
Basis make_basis(const BandProblem& problem);

}  // namespace millrace::orbitals
