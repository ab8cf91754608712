// A folder of PNG frames on one colour scale, whose names sort by step.
#pragma once

#include <filesystem>

#include "common/plane.hpp"
#include "common/world.hpp"
#include "heat/settings.hpp"
#include "heat/state.hpp"

namespace millrace::heat {

class Frames {
 public:
  /// Makes the folder. Throws at once if a frame could not be written there.
  Frames(apps::World& mpi, const Settings& settings, const State& state);

  /// A frame is due at step 0, at each multiple of `--every`, and at the last step.
  [[nodiscard]] bool is_due(Index step) const;
  [[nodiscard]] Index next_after(Index step) const;

  /// Writes the unknowns of `plate`. This call is collective.
  void save(Index step, const apps::Plane& plate) const;

 private:
  [[nodiscard]] std::filesystem::path path_of(Index step) const;

  apps::World* mpi_;
  std::filesystem::path folder_;
  Index every_;
  Index steps_;
  apps::ColourScale scale_;
};

}  // namespace millrace::heat
