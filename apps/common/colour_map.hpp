#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace millrace::apps {

/// Red, green and blue in sRGB.
using Colour = std::array<std::uint8_t, 3>;

/// From dark blue through purple and orange to pale yellow, in equal steps of perceived lightness.
std::array<Colour, 256> colour_map();

/// The values that get the first and the last colour.
struct ColourScale {
  double low = 0;
  double high = 0;

  /// `values` are finite, and at least one.
  static ColourScale spanning(std::span<const double> values);

  /// The place of `value` in the colour map. A scale without width gives the first.
  [[nodiscard]] std::uint8_t index_of(double value) const;
};

}  // namespace millrace::apps
