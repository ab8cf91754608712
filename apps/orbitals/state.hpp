// The state of millrace-orbitals: six nested types, modelled on those of a plane-wave code.
#pragma once

#include <vector>

#include "orbitals/arrays.hpp"
#include "orbitals/basis.hpp"

namespace millrace::orbitals {

inline constexpr int species_count = 2;
/// The channels are s, px, py and pz.
inline constexpr int channel_count = 4;

/// The atoms of one element. Projector `channel_count * atom + channel` is a Gaussian on that atom.
struct Species {
  Index atoms = 0;
  std::vector<double> x, y, z;    ///< Positions, as fractions of the crystal's side.
  HostArray<double**> radial;     ///< waves × 2: the radial factors of s and of p projectors.
  HostMatrix projectors;          ///< waves × projectors: β.
  HostMatrix projections;         ///< projectors × block: <β|ψ>.
  HostMatrix coupled;             ///< projectors × block: D <β|ψ>.
  HostArray<double*> population;  ///< Of each atom: |<β|ψ>|² over its projectors and all electrons.
};

/// One angular momentum of the nonlocal potential.
struct Channel {
  int degree = 0;
  HostArray<double*> harmonic;   ///< The solid harmonic of each wave's momentum.
  std::vector<double> coupling;  ///< D of each species.
  HostArray<double*> energy;     ///< What the channel adds to each band.
};

/// The potential has a local part on a real-space grid, and the nonlocal part Σ |β> D <β|.
struct Potential {
  Index points = 0;
  HostArray<double*> local;
  HostArray<double*> density;
  HostMatrix phase_x, phase_y, phase_z;  ///< grid × box along an axis: its Fourier transform.
  HostMatrix box;                        ///< slots × block. It stays zero outside the cutoff.
  HostArray<Complex*> ping, pong;  ///< Each pass of a transform reads one and writes the other.
  // NOLINTBEGIN(modernize-avoid-c-arrays): kernels cannot call the members of std::array.
  Channel channels[channel_count];
  Species species[species_count];
  // NOLINTEND(modernize-avoid-c-arrays)
};

/// The periodic cube.
struct Lattice {
  double side = 0;
  double volume = 0;
  /// The kinetic energy of the shortest reciprocal lattice vector.
  double quantum = 0;
};

/// The tables that describe a set of orbitals, and the work arrays for improving them.
struct Descriptor {
  Index waves = 0;
  Index bands = 0;
  Index block = 0;

  // For each plane wave.
  HostArray<double*> gx, gy, gz;  ///< k + G.
  HostArray<double*> kinetic;
  HostArray<int*> slot;  ///< Its row in `Potential::box`.

  // For each band. The inner products are real up to rounding.
  HostArray<double*> occupation;       ///< 1 if it is wanted, and 0 if it is spare.
  HostArray<Complex*> kinetic_energy;  ///< <ψ|-∇²|ψ>.
  HostArray<Complex*> variance;        ///< <r|r> of the residual r = (H - ε) ψ.

  // waves × bands: the improved orbitals φ, not yet orthonormal, and H φ.
  HostMatrix trial, h_trial;
  // bands × bands: <φ|φ>, <φ|H|φ>, and the R for which φ R are the next orbitals.
  HostMatrix overlap, hamiltonian, rotation;

  // waves × block.
  HostMatrix residual;
  HostArray<double**> preconditioner;
  HostMatrix direction, h_direction;  ///< Where an orbital may go next, and H times that.
  HostMatrix move, h_move;            ///< Where it went last, and H times that.

  HostMatrix components;      ///< bands × block: the parts of the directions along the orbitals.
  HostArray<double**> steps;  ///< 2 × block: how much of `direction` and of `move` to add.

  Lattice lattice;
  Potential potential;
};

/// The whole state of a run.
struct Orbitals {
  HostMatrix psi;                ///< waves × bands, orthonormal.
  HostMatrix h_psi;              ///< H ψ.
  HostArray<Complex*> energies;  ///< ε = <ψ|H|ψ>.
  Descriptor descriptor;
};

/// Allocates the state and fills its tables. Arrays that the device computes stay uninitialised.
Orbitals make_orbitals(const BandProblem& problem, const Basis& basis);

}  // namespace millrace::orbitals
