#pragma once

#include <cstdint>

#include "qcd/algebra.hpp"

namespace millrace::qcd {

/// A random spinor times exp(i p·n), and its Dslash under unit links, in closed form.
class PlaneWave {
 public:
  /// The momentum is random too. No sin p_μ is zero where the extent is over 2.
  PlaneWave(const Lattice& lattice, std::uint64_t seed);

  [[nodiscard]] Spinor value(const Site& site) const { return with_phase(amplitude_, site); }
  [[nodiscard]] Spinor free_dslash(const Site& site) const { return with_phase(image_, site); }

 private:
  /// p_μ times a coordinate.
  [[nodiscard]] double angle(int mu, Index coordinate) const;
  [[nodiscard]] Spinor with_phase(Spinor psi, const Site& site) const;

  Lattice lattice_;
  /// How many wavelengths fit into each extent.
  Site periods_ = {};
  Spinor amplitude_ = {};
  Spinor image_ = {};
};

}  // namespace millrace::qcd
