// Takes the time steps of a run, and times them.
#include <algorithm>
#include <millrace/core/detail/stopwatch.hpp>
#include <stdexcept>
#include <string>

#include "hydro/flow.hpp"

namespace millrace::hydro::HYDRO_BUILD {
namespace {

/// The first steps are shorter, since the waves of a jump are faster than sound in the gas at rest.
double courant_number(Index step) { return std::min(0.8, 0.2 * static_cast<double>(step + 1)); }

/// Two steps with opposite orders of the axes are second order in time together.
void take_step(const Flow& flow, Index step, double dt) {
  for (int n = 0; n < 3; ++n) {
    const int axis = step % 2 == 0 ? n : 2 - n;
    if (!flow.grid.has_axis(axis)) continue;
    reflect_at_walls(flow, axis);
    sweep(flow, axis, dt);
  }
}

}  // namespace

Results simulate(const Settings& settings) {
  const Flow flow = initial_flow(settings);
  Results results;
  results.initial = totals_of(flow);
  double crossing = crossing_time(flow);

  while (results.steps < settings.steps && results.time < settings.time) {
    if (settings.on_frame && results.steps % settings.frame_interval == 0) {
      settings.on_frame(results.steps, picture_of(flow));
    }
    const detail::Stopwatch watch;
    const double next =
        std::min(results.time + (courant_number(results.steps) * crossing), settings.time);
    take_step(flow, results.steps, next - results.time);
    if (settings.discard) flow.discard_temporaries();
    // The reduction waits for the step, so the watch needs no fence.
    crossing = crossing_time(flow);
    (results.steps < settings.warm_up_steps ? results.warm_up_seconds : results.steady_seconds) +=
        watch.seconds();

    results.time = next;
    ++results.steps;
    if (!(crossing > 0)) {
      throw std::runtime_error("a density or a pressure is not positive after step " +
                               std::to_string(results.steps));
    }
    if (settings.on_progress) {
      settings.on_progress(
          std::max(static_cast<double>(results.steps) / static_cast<double>(settings.steps),
                   results.time / settings.time));
    }
  }

  results.report = mr::report();
  const Index steady_steps = results.steps - settings.warm_up_steps;
  results.cells_per_second = steady_steps > 0
                                 ? settings.grid.cells() * steady_steps / results.steady_seconds
                                 : std::numeric_limits<double>::quiet_NaN();
  results.last = totals_of(flow);
  if (settings.on_frame) settings.on_frame(results.steps, picture_of(flow));
  if (settings.problem == Problem::sod) results.profile = profile_of(flow, settings.axis);
  return results;
}

}  // namespace millrace::hydro::HYDRO_BUILD
