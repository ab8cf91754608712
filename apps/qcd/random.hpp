#pragma once

#include <cstdint>

#include "qcd/field.hpp"

namespace millrace::qcd {

/// Each purpose draws other numbers from the same seed.
enum class Purpose : std::uint8_t { links, source, probe, rotation, wave };

/// The random numbers of one site. They do not depend on which thread draws them, or when.
class SiteRandom {
 public:
  SiteRandom(std::uint64_t seed, Purpose purpose, Index site_number);

  std::uint64_t bits();
  /// Real and imaginary parts are uniform from -1 to 1.
  Colour colour();
  Spinor spinor();
  /// A unitary matrix of determinant 1.
  Matrix su3();

 private:
  std::uint64_t state_;
};

void randomise(const Field<Links>& links, std::uint64_t seed);
void randomise(const Field<Spinor>& spinors, std::uint64_t seed, Purpose purpose);

}  // namespace millrace::qcd
