// Draws random spinors and SU(3) matrices.
#include "qcd/random.hpp"

#include <cmath>

namespace millrace::qcd {
namespace {

Colour normalised(Colour v) {
  const double factor = 1 / std::sqrt(dot(v, v).real());
  for (int a = 0; a < 3; ++a) v[a] *= factor;
  return v;
}

}  // namespace

SiteRandom::SiteRandom(std::uint64_t seed, RandomStream stream, Index site_number) : state_(seed) {
  state_ = bits() + static_cast<std::uint64_t>(stream);
  state_ = bits() + static_cast<std::uint64_t>(site_number);
  state_ = bits();
}

// The generator is SplitMix64.
std::uint64_t SiteRandom::bits() {
  state_ += 0x9e3779b97f4a7c15U;
  std::uint64_t mixed = (state_ ^ (state_ >> 30U)) * 0xbf58476d1ce4e5b9U;
  mixed = (mixed ^ (mixed >> 27U)) * 0x94d049bb133111ebU;
  return mixed ^ (mixed >> 31U);
}

Colour SiteRandom::colour() {
  const auto uniform = [this] { return (static_cast<double>(bits() >> 11U) * 0x1p-52) - 1; };
  Colour v;
  for (int a = 0; a < 3; ++a) {
    v[a].real(uniform());
    v[a].imag(uniform());
  }
  return v;
}

Spinor SiteRandom::spinor() {
  Spinor psi;
  for (int spin = 0; spin < 4; ++spin) psi[spin] = colour();
  return psi;
}

// The matrix has two random orthonormal rows, and the conjugate of their cross product as the
// third.
Matrix SiteRandom::su3() {
  Matrix u;
  u[0] = normalised(colour());
  u[1] = colour();
  const Complex overlap = dot(u[0], u[1]);
  for (int a = 0; a < 3; ++a) u[1][a] -= overlap * u[0][a];
  u[1] = normalised(u[1]);
  for (int a = 0; a < 3; ++a) {
    const int b = (a + 1) % 3;
    const int c = (a + 2) % 3;
    u[2][a] = conj((u[0][b] * u[1][c]) - (u[0][c] * u[1][b]));
  }
  return u;
}

void randomise(const Field<Links>& links, std::uint64_t seed) {
  const Lattice lattice = lattice_of(links);
  for_each_site(lattice, [&](const Site& site) {
    SiteRandom random(seed, RandomStream::links, lattice.number(site));
    for (int mu = 0; mu < 4; ++mu) at(links, site)[mu] = random.su3();
  });
}

void randomise(const Field<Spinor>& spinors, std::uint64_t seed, RandomStream stream) {
  const Lattice lattice = lattice_of(spinors);
  for_each_site(lattice, [&](const Site& site) {
    at(spinors, site) = SiteRandom(seed, stream, lattice.number(site)).spinor();
  });
}

}  // namespace millrace::qcd
