#pragma once

#include <filesystem>

#include "common/colour_map.hpp"
#include "common/plane.hpp"
#include "heat/settings.hpp"

namespace millrace::heat {

/// A folder of pictures on one colour scale, whose names sort by step.
class Frames {
 public:
  /// Makes the folder. Throws at once if a frame could not be written there.
  Frames(const Settings& settings, const apps::ColourScale& scale);

  /// Writes the unknowns of `plate`.
  void save(Index step, const apps::Plane& plate) const;

 private:
  [[nodiscard]] std::filesystem::path path_of(Index step) const;

  std::filesystem::path folder_;
  std::size_t digits_;
  apps::ColourScale scale_;
};

}  // namespace millrace::heat
