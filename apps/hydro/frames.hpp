// A folder of PNG frames of the density, on one colour scale.
#pragma once

#include <filesystem>

#include "common/io/png.hpp"
#include "hydro/solver.hpp"

namespace millrace::hydro {

class Frames {
 public:
  /// Makes the folder. Throws at once if a frame could not be written there.
  Frames(std::filesystem::path folder, Problem problem);

  void save(Index step, const Samples& density) const;

 private:
  [[nodiscard]] std::filesystem::path path_of(Index step) const;

  std::filesystem::path folder_;
  apps::ColourScale scale_;
};

}  // namespace millrace::hydro
