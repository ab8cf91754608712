#pragma once

#include <string>

#include "common/colour_map.hpp"
#include "common/plane.hpp"

namespace millrace::apps {

/// Throws if libpng would refuse a picture of this size.
void check_png_size(Index rows, Index columns);

/// The bytes of a PNG file with one pixel for each cell, and row 0 at the top.
std::string encode_png(const Plane& plane, const ColourScale& scale);

}  // namespace millrace::apps
