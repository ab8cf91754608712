#include "heat/report.hpp"

#include <fmt/core.h>

#include "common/formatting.hpp"
#include "common/kokkos_scope.hpp"

namespace millrace::heat {
namespace {

void print_json(const Plate& plate, const Course& course, double mean) {
  const apps::Part& part = plate.temperatures.part();
  const State& state = plate.state;
  const apps::Usage& usage = course.usage;
  fmt::print(R"({{"size": [{}, {}], "steps": {}, "space": "{}", "ranks": {}, "resumed_at": {}, )"
             R"("initial_mean": {}, "mean": {}, "seconds": {}, "frames": {}, )"
             R"("colour_scale": [{}, {}], "bytes_to_device": {}, "bytes_from_device": {}, {}}})"
             "\n",
             part.nx, part.ny, state.steps, apps::space_name(), usage.ranks, course.resumed_at,
             state.initial_mean, mean, course.seconds, course.frames, state.scale.low,
             state.scale.high, usage.bytes_to_device, usage.bytes_from_device,
             usage.json_members());
}

void print_text(const Settings& settings, const Plate& plate, const Course& course, double mean) {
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

}  // namespace

void print_report(const Settings& settings, const Plate& plate, const Course& course, double mean) {
  settings.json ? print_json(plate, course, mean) : print_text(settings, plate, course, mean);
}

}  // namespace millrace::heat
