#include "heat/plate.hpp"

#include <algorithm>

#include "common/plane_file.hpp"
#include "heat/text_file.hpp"

namespace millrace::heat {
namespace {

using apps::Plane;

/// A cold disc in a warm plate, with another temperature on each side.
Plane cold_disc(Index nx, Index ny) {
  Plane plate = Plane::zeros(nx + 2, ny + 2);
  const double radius = static_cast<double>(nx) / 6;
  for (Index i = 1; i <= nx; ++i) {
    for (Index j = 1; j <= ny; ++j) {
      const Index x = i - (nx / 2) + 1;
      const Index y = j - (ny / 2) + 1;
      plate(i, j) = static_cast<double>((x * x) + (y * y)) < radius * radius ? 5 : 65;
    }
    plate(i, 0) = 20;
    plate(i, ny + 1) = 70;
  }
  for (Index j = 0; j < plate.columns; ++j) {
    plate(0, j) = 85;
    plate(nx + 1, j) = 5;
  }
  return plate;
}

/// Each cell of the border copies the nearest unknown.
Plane with_border(const Plane& unknowns) {
  Plane plate = Plane::zeros(unknowns.rows + 2, unknowns.columns + 2);
  for (Index i = 0; i < plate.rows; ++i) {
    for (Index j = 0; j < plate.columns; ++j) {
      plate(i, j) = unknowns(std::clamp<Index>(i - 1, 0, unknowns.rows - 1),
                             std::clamp<Index>(j - 1, 0, unknowns.columns - 1));
    }
  }
  return plate;
}

}  // namespace

Plane first_plate(const Settings& settings) {
  // Beside the plate there are the solver's next step, and a frame.
  const int copies = 2 + (settings.frames.empty() ? 0 : 1) + (settings.staged ? 1 : 0);
  if (settings.input.empty()) {
    apps::require_planes(settings.size[0], settings.size[1], copies);
    return cold_disc(settings.size[0], settings.size[1]);
  }
  const bool is_numpy = apps::extension_of(settings.input).starts_with(".np");
  return with_border((is_numpy ? apps::read_plane : read_text)(settings.input, copies));
}

}  // namespace millrace::heat
