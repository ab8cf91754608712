// The time loop, which advances in batches of steps between frames and checkpoints.
#include "heat/time_loop.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/checkpoint/writer.hpp"
#include "common/cli/progress_bar.hpp"
#include "heat/simulation.hpp"

namespace millrace::heat {
namespace {

/// Returns the initial number of steps between two checks of the clock, the signals and the
/// progress. A smaller batch would waste part of a time tile, or of a streamed pass over the field.
Index initial_batch_size(apps::MpiSession& mpi, const Stepper& stepper) {
  const Index depth = std::max<Index>(std::ranges::max(mpi.gather(stepper.depth)), 1);
  return (96 + depth - 1) / depth * depth;
}

}  // namespace

RunSummary take_steps(apps::MpiSession& mpi, Plate& plate, const std::optional<Frames>& frames,
                      const Settings& settings) {
  CheckpointState& state = plate.state;
  RunSummary summary;
  summary.resumed_at = state.step;
  apps::ProgressBar bar;
  const bool shows_progress = mpi.size() == 1 && apps::ProgressBar::is_enabled();
  std::optional<apps::CheckpointWriter> writer;
  if (!settings.checkpoints.file.empty()) {
    writer.emplace(mpi, settings.checkpoints, "heat", plate.first_checksum);
  }
  // The batch size doubles while a batch takes less than this.
  const double short_seconds = std::min(0.05, settings.checkpoints.interval / 2);

  const auto take_all = [&](const Stepper& stepper) {
    Index batch = writer || shows_progress ? initial_batch_size(mpi, stepper) : most_steps;
    while (true) {
      const bool is_last = state.step == state.steps;
      const bool has_moved = state.step > summary.resumed_at;
      const bool needs_frame = frames && frames->is_due(state.step);
      const bool needs_checkpoint = writer && (is_last || (has_moved && writer->is_due()));
      if (has_moved && (is_last || needs_frame || needs_checkpoint)) stepper.update_host();
      // The frame is written first, so that all frames up to a checkpoint exist when it is saved.
      if (needs_frame) {
        frames->save(state.step, plate.temperatures);
        ++summary.frames;
      }
      if (needs_checkpoint) {
        checked_mean(mpi, plate);
        writer->save(plate.temperatures, state.words());
        if (!is_last) writer->end_if_interrupted(fmt::format("step {}", state.step));
      }
      if (is_last) return;

      const Index stop = frames ? frames->next_after(state.step) : state.steps;
      const Index steps = std::min(batch, stop - state.step);
      const double seconds = stepper.advance(steps);
      if (steps == batch && !mpi.any(seconds > short_seconds)) batch *= 2;
      summary.seconds += seconds;
      state.step += steps;
      if (shows_progress) {
        bar.show(static_cast<double>(state.step) / static_cast<double>(state.steps));
      }
    }
  };
  summary.usage = with_stepper(mpi, plate.temperatures, settings.executor_options(), take_all);
  return summary;
}

}  // namespace millrace::heat
