#include "common/png.hpp"

#include <png.h>

#include <stdexcept>

#include "common/colour_map.hpp"
#include "common/reject.hpp"

namespace millrace::apps {

void check_png_size(Index rows, Index columns) {
  if (rows <= PNG_USER_HEIGHT_MAX && columns <= PNG_USER_WIDTH_MAX &&
      rows * columns <= Index{PNG_UINT_31_MAX}) {
    return;
  }
  reject("{} x {} cells are too many for a PNG; write a .npy file", rows, columns);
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
