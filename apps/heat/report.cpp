#include "heat/report.hpp"

#include <fmt/core.h>

#include "common/formatting.hpp"
#include "common/kokkos_scope.hpp"

namespace millrace::heat {
namespace {

apps::Json json_report(const Plate& plate, const Course& course, double mean) {
  const apps::Part& part = plate.temperatures.part();
  const State& state = plate.state;
  const apps::Usage& usage = course.usage;
  return {{"size", {part.nx, part.ny}},
          {"steps", state.steps},
          {"space", apps::space_name()},
          {"ranks", usage.ranks},
          {"resumed_at", course.resumed_at},
          {"initial_mean", state.initial_mean},
          {"mean", mean},
          {"seconds", course.seconds},
          {"frames", course.frames},
          {"colour_scale", {state.scale.low, state.scale.high}},
          {"bytes_to_device", usage.bytes_to_device},
          {"bytes_from_device", usage.bytes_from_device},
          {"streamed", usage.streamed},
          {"peak_bytes", usage.peak_bytes}};
}

}  // namespace

void print_report(const Settings& settings, const Plate& plate, const Course& course, double mean) {
  if (settings.json) return apps::print_json(json_report(plate, course, mean));
  const apps::Part& part = plate.temperatures.part();
  const State& state = plate.state;
  fmt::print("{} x {} unknowns, {} on {}, {:.4f} s\n{}", part.nx, part.ny,
             apps::counted(state.steps, "step"), course.usage.place(), course.seconds,
             course.usage.memory_line());
  if (course.resumed_at > 0) fmt::print("resumed at step {}\n", course.resumed_at);
  fmt::print("mean {:.14g} at the start, {:.14g} at the end\n", state.initial_mean, mean);
  if (course.frames == 0) return;
  fmt::print("{} in {}, from dark at {:g} to light at {:g}\n",
             apps::counted(course.frames, "frame"), settings.frames.string(), state.scale.low,
             state.scale.high);
}

}  // namespace millrace::heat
