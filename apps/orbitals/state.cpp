// Allocates the arrays of the state on the host, and fills in its tables.
#include "orbitals/state.hpp"

#include <cmath>
#include <numbers>
#include <string>

namespace millrace::orbitals {
namespace {

using std::numbers::pi;

/// Where a species sits on the cell's diagonal, and the width of its Gaussians.
struct Element {
  const char* name;
  double site;
  double radius;
};
constexpr Element cation{.name = "cation", .site = 0, .radius = 0.4};
constexpr Element anion{.name = "anion", .site = 0.25, .radius = 0.6};

/// Allocates an array that only the device uses. Its host pages are never touched, so they are
/// free.
auto untouched(const std::string& label) {
  return Kokkos::view_alloc(label, Kokkos::WithoutInitializing);
}

template <class Entry>
auto tabulate(const std::string& label, const Basis& basis, const Entry& entry) {
  HostArray<decltype(entry(PlaneWave{}))*> table(label, basis.waves.size());
  for (std::size_t g = 0; g < basis.waves.size(); ++g) table(g) = entry(basis.waves[g]);
  return table;
}

Species make_species(const Element& element, int cells, const Basis& basis) {
  const std::string name = element.name;
  const auto waves = static_cast<Index>(basis.waves.size());
  Species s;
  s.atoms = Index{cells} * cells * cells;
  for (Index atom = 0; atom < s.atoms; ++atom) {
    const auto position = [&](Index cell) {
      return (static_cast<double>(cell % cells) + element.site) / cells;
    };
    s.x.push_back(position(atom));
    s.y.push_back(position(atom / cells));
    s.z.push_back(position(atom / cells / cells));
  }

  // The Fourier transforms of exp(-r²/2a²) and of x exp(-r²/2a²), each with norm 1.
  s.radial = HostArray<double**>(name + " radial", waves, 2);
  const double a = element.radius;
  for (Index g = 0; g < waves; ++g) {
    s.radial(g, 0) = std::pow(4 * pi * a * a, 0.75) * std::exp(-basis.waves[g].kinetic * a * a / 2);
    s.radial(g, 1) = std::numbers::sqrt2 * a * s.radial(g, 0);
  }

  const Index projectors = channel_count * s.atoms;
  s.projectors = HostMatrix(untouched(name + " projectors"), waves, projectors);
  s.projections = HostMatrix(untouched(name + " projections"), projectors, basis.block);
  s.coupled = HostMatrix(untouched(name + " coupled"), projectors, basis.block);
  s.population = HostArray<double*>(name + " population", s.atoms);
  return s;
}

Channel make_channel(int channel, const BandProblem& problem, const Basis& basis) {
  const std::string name = std::array{"s", "px", "py", "pz"}[channel];
  const int degree = channel == 0 ? 0 : 1;
  const auto harmonic = [&](const PlaneWave& wave) {
    return degree == 0 ? 1 : wave.momentum[channel - 1];
  };
  return {.degree = degree,
          .harmonic = tabulate(name + " harmonic", basis, harmonic),
          .coupling = {problem.cation[degree], problem.anion[degree]},
          .energy = HostArray<double*>(name + " energy", basis.bands)};
}

HostMatrix make_phases(const std::string& label, int axis, const Basis& basis) {
  const int points = basis.grid[axis];
  const HostMatrix phases(label, points, basis.box[axis]);
  for (int n = 0; n < basis.box[axis]; ++n) {
    for (int point = 0; point < points; ++point) {
      const int phase_index = (basis.lowest_index[axis] + n) * point % points;
      phases(point, n) = Kokkos::polar(1.0, 2 * pi * phase_index / points);
    }
  }
  return phases;
}

Potential make_potential(const BandProblem& problem, const Basis& basis) {
  Potential p;
  p.points = Index{basis.grid[0]} * basis.grid[1] * basis.grid[2];
  p.local = HostArray<double*>("local potential", p.points);
  for (int point = 0; point < p.points; ++point) {
    for (int axis = 0, rest = point; axis < 3; rest /= basis.grid[axis++]) {
      const double x = pi * problem.cells * (rest % basis.grid[axis]) / basis.grid[axis];
      p.local(point) += 2 * problem.amplitude * std::cos(2 * x);
    }
  }
  p.density = HostArray<double*>("density", p.points);
  p.phase_x = make_phases("x phases", 0, basis);
  p.phase_y = make_phases("y phases", 1, basis);
  p.phase_z = make_phases("z phases", 2, basis);
  p.box = HostMatrix(untouched("box"), basis.box[0] * basis.box[1] * basis.box[2], basis.block);
  p.ping = HostArray<Complex*>(untouched("ping"), p.points * basis.block);
  p.pong = HostArray<Complex*>(untouched("pong"), p.points * basis.block);
  for (int c = 0; c < channel_count; ++c) p.channels[c] = make_channel(c, problem, basis);
  p.species[0] = make_species(cation, problem.cells, basis);
  p.species[1] = make_species(anion, problem.cells, basis);
  return p;
}

Descriptor make_descriptor(const BandProblem& problem, const Basis& basis) {
  Descriptor d;
  d.waves = static_cast<Index>(basis.waves.size());
  d.bands = basis.bands;
  d.block = basis.block;

  d.gx = tabulate("gx", basis, [](const PlaneWave& wave) { return wave.momentum[0]; });
  d.gy = tabulate("gy", basis, [](const PlaneWave& wave) { return wave.momentum[1]; });
  d.gz = tabulate("gz", basis, [](const PlaneWave& wave) { return wave.momentum[2]; });
  d.kinetic = tabulate("kinetic", basis, [](const PlaneWave& wave) { return wave.kinetic; });
  d.slot = tabulate("slot", basis, [](const PlaneWave& wave) { return wave.slot; });

  d.occupation = HostArray<double*>("occupation", d.bands);
  for (int band = 0; band < problem.bands; ++band) d.occupation(band) = 1;
  d.kinetic_energy = HostArray<Complex*>("kinetic energy", d.bands);
  d.variance = HostArray<Complex*>("variance", d.bands);

  d.trial = HostMatrix(untouched("trial"), d.waves, d.bands);
  d.h_trial = HostMatrix(untouched("H trial"), d.waves, d.bands);
  d.overlap = HostMatrix("overlap", d.bands, d.bands);
  d.hamiltonian = HostMatrix("hamiltonian", d.bands, d.bands);
  d.rotation = HostMatrix("rotation", d.bands, d.bands);

  d.residual = HostMatrix(untouched("residual"), d.waves, d.block);
  d.preconditioner = HostArray<double**>(untouched("preconditioner"), d.waves, d.block);
  d.direction = HostMatrix(untouched("direction"), d.waves, d.block);
  d.h_direction = HostMatrix(untouched("H direction"), d.waves, d.block);
  d.move = HostMatrix(untouched("move"), d.waves, d.block);
  d.h_move = HostMatrix(untouched("H move"), d.waves, d.block);
  d.components = HostMatrix(untouched("components"), d.bands, d.block);
  d.steps = HostArray<double**>(untouched("steps"), 2, d.block);

  const double side = pi * problem.cells;
  d.lattice = {.side = side, .volume = std::pow(side, 3), .quantum = std::pow(2 * pi / side, 2)};
  d.potential = make_potential(problem, basis);
  return d;
}

}  // namespace

Orbitals make_orbitals(const BandProblem& problem, const Basis& basis) {
  return {.psi = HostMatrix(untouched("psi"), basis.waves.size(), basis.bands),
          .h_psi = HostMatrix(untouched("H psi"), basis.waves.size(), basis.bands),
          .energies = HostArray<Complex*>("energies", basis.bands),
          .descriptor = make_descriptor(problem, basis)};
}

}  // namespace millrace::orbitals
