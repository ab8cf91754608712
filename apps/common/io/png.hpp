// Turns values into the colours of a 256-entry colour map, and those into a PNG file.
#pragma once

#include <cstdint>
#include <millrace/core/index.hpp>
#include <span>
#include <string>

namespace millrace::apps {

/// The values that get the first and the last colour.
struct ColourScale {
  double low = 0;
  double high = 0;

  /// Returns the range of `values`, which must be finite and not empty.
  static ColourScale spanning(std::span<const double> values);

  /// Returns the index of `value` in the colour map, or 0 if `low` equals `high`.
  [[nodiscard]] std::uint8_t index_of(double value) const;
};

/// Throws if libpng would refuse a picture of this size.
void check_png_size(Index rows, Index columns);

/// Returns the bytes of a PNG file. `pixels` are indices into the colour map, by rows from the top.
std::string encode_png(std::span<const std::uint8_t> pixels, Index rows, Index columns);

}  // namespace millrace::apps
