#include "qcd/plane_wave.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "qcd/random.hpp"

namespace millrace::qcd {
namespace {

/// An entry of γ_μ, from the Pauli matrices. It shares nothing with the body that it checks.
Complex gamma_entry(int mu, int row, int column) {
  const Complex i(0, 1);
  // σ_x, σ_y, σ_z and 1, each by rows.
  const std::array<std::array<Complex, 4>, 4> sigma{
      {{0.0, 1.0, 1.0, 0.0}, {0.0, -i, i, 0.0}, {1.0, 0.0, 0.0, -1.0}, {1.0, 0.0, 0.0, 1.0}}};
  if (row / 2 == column / 2) return 0;
  const Complex entry = sigma[mu][(2 * (row % 2)) + (column % 2)];
  if (mu == 3) return entry;
  return (row < column ? -i : i) * entry;
}

}  // namespace

PlaneWave::PlaneWave(const Lattice& lattice, std::uint64_t seed) : lattice_(lattice) {
  SiteRandom random(seed, Purpose::wave, 0);
  amplitude_ = random.spinor();
  for (int mu = 0; mu < 4; ++mu) {
    const Index below_half = std::max<Index>(1, (lattice.extents[mu] - 1) / 2);
    periods_[mu] = 1 + static_cast<Index>(random.bits() % below_half);
    const double p = angle(mu, 1);
    for (int row = 0; row < 4; ++row) {
      for (int column = 0; column < 4; ++column) {
        const Complex entry = Complex(row == column ? 2 * std::cos(p) : 0) -
                              (Complex(0, 2 * std::sin(p)) * gamma_entry(mu, row, column));
        for (int a = 0; a < 3; ++a) image_[row][a] += entry * amplitude_[column][a];
      }
    }
  }
}

double PlaneWave::angle(int mu, Index coordinate) const {
  // Whole turns are dropped exactly, so a long lattice loses no digits.
  const Index extent = lattice_.extents[mu];
  return 2 * std::numbers::pi * static_cast<double>(periods_[mu] * coordinate % extent) /
         static_cast<double>(extent);
}

Spinor PlaneWave::with_phase(Spinor psi, const Site& site) const {
  double total = 0;
  for (int mu = 0; mu < 4; ++mu) total += angle(mu, site[mu]);
  const Complex phase(std::cos(total), std::sin(total));
  for (int spin = 0; spin < 4; ++spin) {
    for (int a = 0; a < 3; ++a) psi[spin][a] *= phase;
  }
  return psi;
}

}  // namespace millrace::qcd
