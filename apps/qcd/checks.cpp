// Evaluates the identities that test the streamed Dslash.
#include "qcd/checks.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <utility>

#include "qcd/dslash.hpp"
#include "qcd/random.hpp"

namespace millrace::qcd {
namespace {

/// Returns the inner product of two spinors, or of two matrices, taken as flat vectors.
template <std::size_t Rows>
Complex inner(const Kokkos::Array<Colour, Rows>& a, const Kokkos::Array<Colour, Rows>& b) {
  Complex sum = 0;
  for (std::size_t row = 0; row < Rows; ++row) sum += dot(a[row], b[row]);
  return sum;
}

double norm_of(const Field<Spinor>& psi) {
  const auto square = [&](const Site& site) { return inner(at(psi, site), at(psi, site)); };
  return std::sqrt(sum_over_sites(lattice_of(psi), square).real());
}

/// Returns the root mean square of the links' singular values, which is 1 for SU(3).
double typical_size(const Field<Links>& links) {
  const Lattice lattice = lattice_of(links);
  const Complex squares = sum_over_sites(lattice, [&](const Site& site) {
    Complex sum = 0;
    for (int mu = 0; mu < 4; ++mu) sum += inner(at(links, site)[mu], at(links, site)[mu]);
    return sum;
  });
  return std::sqrt(squares.real() / (12 * static_cast<double>(lattice.volume())));
}

/// A field of zeros has no scale, and no error either.
double relative(double error, double scale) { return error == 0 ? 0 : error / scale; }

Spinor gamma5(Spinor psi) {
  for (int spin = 2; spin < 4; ++spin) {
    for (int a = 0; a < 3; ++a) psi[spin][a] = -psi[spin][a];
  }
  return psi;
}

Spinor rotated(const Matrix& g, Spinor psi) {
  for (int spin = 0; spin < 4; ++spin) psi[spin] = times(g, psi[spin]);
  return psi;
}

/// Returns g U h†.
Matrix rotated(const Matrix& g, const Matrix& u, const Matrix& h) {
  Matrix product;
  for (int b = 0; b < 3; ++b) {
    const Colour column = times(g, {dot(h[b], u[0]), dot(h[b], u[1]), dot(h[b], u[2])});
    for (int a = 0; a < 3; ++a) product[a][b] = column[a];
  }
  return product;
}

/// Returns an entry of γ_μ. This code shares nothing with the loop body that it checks.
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

/// A random spinor times exp(i p·n), and its Dslash under unit links in closed form.
class PlaneWave {
 public:
  /// The momentum is random too. No sin p_μ is zero where the extent is over 2.
  PlaneWave(const Lattice& lattice, std::uint64_t seed);

  [[nodiscard]] Spinor value(const Site& site) const { return with_phase(amplitude_, site); }
  [[nodiscard]] Spinor free_dslash(const Site& site) const { return with_phase(image_, site); }

 private:
  /// Returns p_μ times a coordinate.
  [[nodiscard]] double angle(int mu, Index coordinate) const;
  [[nodiscard]] Spinor with_phase(Spinor psi, const Site& site) const;

  Lattice lattice_;
  /// How many wavelengths fit into each extent.
  Site periods_ = {};
  Spinor amplitude_ = {};
  Spinor image_ = {};
};

PlaneWave::PlaneWave(const Lattice& lattice, std::uint64_t seed) : lattice_(lattice) {
  SiteRandom random(seed, RandomStream::wave, 0);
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
  // The integer remainder drops whole periods exactly, so a long lattice loses no digits.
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

}  // namespace

Checks::Checks(Executor exec, Operands solved, Operands spare, std::uint64_t seed)
    : exec_(std::move(exec)),
      solved_(std::move(solved)),
      spare_(std::move(spare)),
      lattice_(lattice_of(solved_.links)),
      seed_(seed),
      scale_(typical_size(solved_.links) * norm_of(solved_.source)) {}

double Checks::difference() const {
  return relative(distance([&](const Site& site) { return at(solved_.result, site); }), scale_);
}

double Checks::gamma5_hermiticity() const {
  // The spare source is γ5 χ.
  randomise(spare_.source, seed_, RandomStream::probe);
  stream_dslash(exec_, spare_);
  const Complex gap = sum_over_sites(lattice_, [&](const Site& site) {
    return inner(gamma5(at(spare_.source, site)), at(solved_.result, site)) -
           inner(gamma5(at(spare_.result, site)), at(solved_.source, site));
  });
  return relative(Kokkos::abs(gap), scale_ * norm_of(spare_.source));
}

double Checks::gauge_covariance() const {
  // g is drawn again at each use, which saves storing a field of it.
  const auto g = [&](const Site& site) {
    return SiteRandom(seed_, RandomStream::rotation, lattice_.number(site)).su3();
  };
  for_each_site(lattice_, [&](const Site& site) {
    const Matrix here = g(site);
    Links& u = at(spare_.links, site);
    for (int mu = 0; mu < 4; ++mu) u[mu] = rotated(here, u[mu], g(lattice_.after(site, mu)));
    at(spare_.source, site) = rotated(here, at(solved_.source, site));
  });
  stream_dslash(exec_, spare_);
  const auto expected = [&](const Site& site) {
    return rotated(g(site), at(solved_.result, site));
  };
  return relative(distance(expected), scale_);
}

double Checks::free_field() const {
  const PlaneWave wave(lattice_, seed_);
  Matrix unit = {};
  for (int a = 0; a < 3; ++a) unit[a][a] = 1;
  for_each_site(lattice_, [&](const Site& site) {
    at(spare_.links, site) = {unit, unit, unit, unit};
    at(spare_.source, site) = wave.value(site);
  });
  stream_dslash(exec_, spare_);
  return distance([&](const Site& site) { return wave.free_dslash(site); }) /
         norm_of(spare_.source);
}

double Checks::distance(const std::function<Spinor(const Site&)>& expected) const {
  const Complex squares = sum_over_sites(lattice_, [&](const Site& site) {
    Spinor gap = expected(site);
    for (int spin = 0; spin < 4; ++spin) {
      for (int a = 0; a < 3; ++a) gap[spin][a] -= at(spare_.result, site)[spin][a];
    }
    return inner(gap, gap);
  });
  return std::sqrt(squares.real());
}

}  // namespace millrace::qcd
