#pragma once

#include <array>
#include <vector>

#include "orbitals/problem.hpp"

namespace millrace::orbitals {

struct PlaneWave {
  /// k + G.
  std::array<double, 3> momentum = {};
  double kinetic = 0;
  /// Its place in the box, where x varies fastest.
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
  /// The wanted and the spare ones.
  int bands = 0;
  int block = 0;
  /// The kinetic energy that a free electron would have a little above the last band.
  double energy_scale = 0;
};

/// \throws std::runtime_error if there are fewer waves than bands, or too many for the memory.
Basis make_basis(const BandProblem& problem);

}  // namespace millrace::orbitals
