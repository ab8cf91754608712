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

  /// `values` are finite, and at least one.
  static ColourScale spanning(std::span<const double> values);

  /// The place of `value` in the colour map. A scale without width gives the first.
  [[nodiscard]] std::uint8_t index_of(double value) const;
};

/// Throws if libpng would refuse a picture of this size.
void check_png_size(Index rows, Index columns);

/// The bytes of a PNG file. `pixels` are places in the colour map, by rows from the top.
std::string encode_png(std::span<const std::uint8_t> pixels, Index rows, Index columns);

}  // namespace millrace::apps
