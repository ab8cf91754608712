// Random fields that depend only on the seed, and not on the number of threads.
#pragma once

#include <cstdint>

#include "qcd/field.hpp"

namespace millrace::qcd {

/// Each stream draws different numbers from the same seed.
enum class RandomStream : std::uint8_t { links, source, probe, rotation, wave };

/// The random numbers of one site. They do not depend on which thread draws them, or when.
class SiteRandom {
 public:
  SiteRandom(std::uint64_t seed, RandomStream stream, Index site_number);

  std::uint64_t bits();
  /// Returns a vector whose real and imaginary parts are uniform from -1 to 1.
  Colour colour();
  Spinor spinor();
  /// Returns a unitary matrix of determinant 1.
  Matrix su3();

 private:
  std::uint64_t state_;
};

void randomise(const Field<Links>& links, std::uint64_t seed);
void randomise(const Field<Spinor>& spinors, std::uint64_t seed, RandomStream stream);

}  // namespace millrace::qcd
