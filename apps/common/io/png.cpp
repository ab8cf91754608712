// Builds the colour map, and encodes indexed-colour pictures with libpng.
#include "common/io/png.hpp"

#include <png.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <stdexcept>

#include "common/io/throw_error.hpp"

namespace millrace::apps {
namespace {

/// Red, green and blue in sRGB.
using Colour = std::array<std::uint8_t, 3>;

std::uint8_t srgb_of(double linear) {
  const double light = std::clamp(linear, 0.0, 1.0);
  const double coded =
      light <= 0.0031308 ? 12.92 * light : (1.055 * std::pow(light, 1 / 2.4)) - 0.055;
  return static_cast<std::uint8_t>(std::lround(255 * coded));
}

/// Converts from Oklab, a perceptually uniform colour space. The two matrices are its definition.
Colour from_oklab(double lightness, double a, double b) {
  const double l = std::pow(lightness + (0.3963377774 * a) + (0.2158037573 * b), 3);
  const double m = std::pow(lightness - (0.1055613458 * a) - (0.0638541728 * b), 3);
  const double s = std::pow(lightness - (0.0894841775 * a) - (1.2914855480 * b), 3);
  return {srgb_of((4.0767416621 * l) - (3.3077115913 * m) + (0.2309699292 * s)),
          srgb_of((-1.2684380046 * l) + (2.6097574011 * m) - (0.3413193965 * s)),
          srgb_of((-0.0041960863 * l) - (0.7034186147 * m) + (1.7076147010 * s))};
}

/// The map runs from dark blue through purple and orange to pale yellow, in equal steps of
/// lightness.
std::array<Colour, 256> colour_map() {
  std::array<Colour, 256> colours{};
  for (int index = 0; index < 256; ++index) {
    // The colours lie on a helix around the grey axis. It narrows at both ends, as sRGB's gamut
    // does.
    const double t = index / 255.0;
    const double chroma = 0.08 + (0.08 * std::sin(std::numbers::pi * t));
    const double hue = (270 + (200 * t)) * std::numbers::pi / 180;
    colours[index] = from_oklab(0.2 + (0.76 * t), chroma * std::cos(hue), chroma * std::sin(hue));
  }
  return colours;
}

}  // namespace

ColourScale ColourScale::spanning(std::span<const double> values) {
  const auto [low, high] = std::ranges::minmax(values);
  return {low, high};
}

std::uint8_t ColourScale::index_of(double value) const {
  // The difference of two halves cannot overflow.
  const double fraction = ((value / 2) - (low / 2)) / ((high / 2) - (low / 2));
  if (high == low || !(fraction > 0)) return 0;
  return static_cast<std::uint8_t>(std::min(256 * fraction, 255.0));
}

void check_png_size(Index rows, Index columns) {
  if (rows <= PNG_USER_HEIGHT_MAX && columns <= PNG_USER_WIDTH_MAX &&
      rows * columns <= Index{PNG_UINT_31_MAX}) {
    return;
  }
  throw_error("{} x {} cells are too many for a PNG; write a .npy file", rows, columns);
}

std::string encode_png(std::span<const std::uint8_t> pixels, Index rows, Index columns) {
  const auto colours = colour_map();

  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.width = columns;
  image.height = rows;
  image.format = PNG_FORMAT_RGB_COLORMAP;
  image.flags = PNG_IMAGE_FLAG_FAST;
  image.colormap_entries = colours.size();
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::string file(size, '\0');
  if (png_image_write_to_memory(&image, file.data(), &size, 0, pixels.data(), 0, colours.data()) ==
      0) {
    throw std::runtime_error(std::string("cannot encode the PNG: ") + image.message);
  }
  file.resize(size);
  return file;
}

}  // namespace millrace::apps
