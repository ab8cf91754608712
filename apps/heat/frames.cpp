// Names the frames, decides at which steps they are due, and writes them.
#include "heat/frames.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <tuple>

#include "common/field/field_writer.hpp"
#include "common/io/paths.hpp"

namespace millrace::heat {

Frames::Frames(apps::MpiSession& mpi, const Settings& settings, const CheckpointState& state)
    : mpi_(&mpi),
      folder_(settings.frames),
      every_(settings.every),
      steps_(state.steps),
      scale_(state.scale) {
  if (!mpi.is_root()) return;
  apps::make_folder(folder_);

  // Check before the first step that the folder is writable, and that old frames can be replaced.
  std::ignore = apps::OutputFile(path_of(steps_));
  for (const auto& entry : std::filesystem::directory_iterator(folder_)) {
    const std::string name = entry.path().filename();
    Index step = -1;
    std::from_chars(name.data() + (name.find('_') + 1), name.data() + name.size(), step);
    if (step >= state.step && is_due(step) && path_of(step).filename() == name) {
      std::ignore = apps::OutputFile(entry.path());
    }
  }
}

bool Frames::is_due(Index step) const {
  return step == steps_ || (step < steps_ && step % every_ == 0);
}

Index Frames::next_after(Index step) const {
  return std::min(steps_, ((step / every_) + 1) * every_);
}

void Frames::save(Index step, const apps::Field2D& plate) const {
  apps::FieldWriter(*mpi_, path_of(step), plate.local_rows(), false).save(plate, scale_);
}

std::filesystem::path Frames::path_of(Index step) const {
  const std::size_t digits = std::max<std::size_t>(4, std::to_string(steps_).size());
  return folder_ / fmt::format("heat_{:0{}}.png", step, digits);
}

}  // namespace millrace::heat
