// A folder of PNG frames on one colour scale, whose names sort by step.
#pragma once

#include <filesystem>

#include "common/field/field2d.hpp"
#include "common/mpi/mpi_session.hpp"
#include "heat/checkpoint_state.hpp"
#include "heat/settings.hpp"

namespace millrace::heat {

class Frames {
 public:
  /// Makes the folder. Throws at once if a frame could not be written there.
  Frames(apps::MpiSession& mpi, const Settings& settings, const CheckpointState& state);

  /// A frame is due at step 0, at each multiple of `--every`, and at the last step.
  [[nodiscard]] bool is_due(Index step) const;
  [[nodiscard]] Index next_after(Index step) const;

  /// Writes the unknowns of `plate`. This call is collective.
  void save(Index step, const apps::Field2D& plate) const;

 private:
  [[nodiscard]] std::filesystem::path path_of(Index step) const;

  apps::MpiSession* mpi_;
  std::filesystem::path folder_;
  Index every_;
  Index steps_;
  apps::ColourScale scale_;
};

}  // namespace millrace::heat
