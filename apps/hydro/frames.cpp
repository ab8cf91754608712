// Names the frames, and writes them.
#include "hydro/frames.hpp"

#include <fmt/core.h>

#include <tuple>
#include <utility>

#include "common/io/output_file.hpp"
#include "common/io/paths.hpp"

namespace millrace::hydro {

Frames::Frames(std::filesystem::path folder, Problem problem)
    : folder_(std::move(folder)), scale_{0, problem == Problem::sod ? 1.0 : 4.0} {
  apps::make_folder(folder_);
  std::ignore = apps::OutputFile(path_of(0));
}

void Frames::save(Index step, const Samples& density) const {
  const Index columns = density.extents[0];
  const Index rows = density.extents[2];
  std::vector<std::uint8_t> pixels;
  for (Index row = 0; row < rows; ++row) {
    for (Index column = 0; column < columns; ++column) {
      pixels.push_back(scale_.index_of(density.values[(column * rows) + row]));
    }
  }
  apps::OutputFile(path_of(step)).save(apps::encode_png(pixels, rows, columns));
}

std::filesystem::path Frames::path_of(Index step) const {
  return folder_ / fmt::format("hydro_{:06}.png", step);
}

}  // namespace millrace::hydro
