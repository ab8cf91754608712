#pragma once

#include <cstdint>
#include <millrace/core/index.hpp>
#include <span>
#include <string>

namespace millrace::apps {

/// Throws if libpng would refuse a picture of this size.
void check_png_size(Index rows, Index columns);

/// The bytes of a PNG file. `pixels` are places in the colour map, by rows from the top.
std::string encode_png(std::span<const std::uint8_t> pixels, Index rows, Index columns);

}  // namespace millrace::apps
