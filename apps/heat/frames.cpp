#include "heat/frames.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <system_error>

#include "common/plane_file.hpp"

namespace millrace::heat {

Frames::Frames(const Settings& settings, const apps::ColourScale& scale)
    : folder_(settings.frames),
      digits_(std::max<std::size_t>(4, std::to_string(settings.steps).size())),
      scale_(scale) {
  std::error_code error;
  std::filesystem::create_directories(folder_, error);
  if (error) throw std::system_error(error, "cannot make the folder " + folder_.string());

  // The first frame tries the folder before any step. What stands in a later one's way is here now.
  for (const auto& entry : std::filesystem::directory_iterator(folder_)) {
    const std::string name = entry.path().filename();
    Index step = -1;
    std::from_chars(name.data() + (name.find('_') + 1), name.data() + name.size(), step);
    const bool is_due = step == settings.steps ||
                        (step >= 0 && step < settings.steps && step % settings.every == 0);
    if (is_due && path_of(step).filename() == name) const apps::OutputFile trial(entry.path());
  }
}

void Frames::save(Index step, const apps::Plane& plate) const {
  apps::PlaneFile(path_of(step), plate.rows - 2, plate.columns - 2)
      .save(apps::interior_of(plate), scale_);
}

std::filesystem::path Frames::path_of(Index step) const {
  return folder_ / fmt::format("heat_{:0{}}.png", step, digits_);
}

}  // namespace millrace::heat
