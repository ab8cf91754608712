#include "heat/course.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/checkpoint_writer.hpp"
#include "common/progress_bar.hpp"
#include "heat/simulation.hpp"

namespace millrace::heat {
namespace {

/// The first steps between two looks at the clock, the signals or the progress. Fewer would waste
/// the tiles, or a trip over the link.
Index first_stretch(apps::World& world, const Stepper& stepper) {
  const Index depth = std::max<Index>(std::ranges::max(world.gather(stepper.depth)), 1);
  return (96 + depth - 1) / depth * depth;
}

}  // namespace

Course take_steps(apps::World& world, Plate& plate, const std::optional<Frames>& frames,
                  const Settings& settings) {
  State& state = plate.state;
  Course course;
  course.resumed_at = state.step;
  apps::ProgressBar bar;
  const bool shows_progress = world.size() == 1 && apps::ProgressBar::wanted();
  std::optional<apps::CheckpointWriter> writer;
  if (!settings.checkpoints.file.empty()) {
    writer.emplace(world, settings.checkpoints, "heat", plate.first_checksum);
  }
  // A stretch doubles while it is shorter than this.
  const double short_seconds = std::min(0.05, settings.checkpoints.interval / 2);

  const auto take_all = [&](const Stepper& stepper) {
    Index stretch = writer || shows_progress ? first_stretch(world, stepper) : most_steps;
    while (true) {
      const bool is_last = state.step == state.steps;
      const bool has_moved = state.step > course.resumed_at;
      const bool needs_frame = frames && frames->is_due(state.step);
      const bool needs_checkpoint = writer && (is_last || (has_moved && writer->is_due()));
      if (has_moved && (is_last || needs_frame || needs_checkpoint)) stepper.fetch();
      // The frame comes first, so that a checkpoint has all earlier ones behind it.
      if (needs_frame) {
        frames->save(state.step, plate.temperatures);
        ++course.frames;
      }
      if (needs_checkpoint) {
        checked_mean(world, plate);
        writer->save(plate.temperatures, state.words());
        if (!is_last) writer->end_if_interrupted(fmt::format("step {}", state.step));
      }
      if (is_last) return;

      const Index stop = frames ? frames->next_after(state.step) : state.steps;
      const Index steps = std::min(stretch, stop - state.step);
      const double seconds = stepper.advance(steps);
      if (steps == stretch && !world.any(seconds > short_seconds)) stretch *= 2;
      course.seconds += seconds;
      state.step += steps;
      if (shows_progress) {
        bar.show(static_cast<double>(state.step) / static_cast<double>(state.steps));
      }
    }
  };
  course.usage = with_stepper(world, plate.temperatures, settings.executor_options(), take_all);
  return course;
}

}  // namespace millrace::heat
