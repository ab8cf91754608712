#include "heat/report.hpp"

#include <fmt/core.h>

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
             part.nx, part.ny, state.steps, usage.space, usage.ranks, course.resumed_at,
             state.initial_mean, mean, course.seconds, course.frames, state.scale.low,
             state.scale.high, usage.bytes_to_device, usage.bytes_from_device,
             usage.json_members());
}

void print_text(const Settings& settings, const Plate& plate, const Course& course, double mean) {
  const apps::Part& part = plate.temperatures.part();
  const State& state = plate.state;
  fmt::print("{} x {} unknowns, {} step{} on {}, {:.4f} s\n{}", part.nx, part.ny, state.steps,
             state.steps == 1 ? "" : "s", course.usage.place(), course.seconds,
             course.usage.memory_line());
  if (course.resumed_at > 0) fmt::print("resumed at step {}\n", course.resumed_at);
  fmt::print("mean {:.14g} at the start, {:.14g} at the end\n", state.initial_mean, mean);
  if (course.frames == 0) return;
  fmt::print("{} frame{} in {}, from dark at {:g} to light at {:g}\n", course.frames,
             course.frames == 1 ? "" : "s", settings.frames.string(), state.scale.low,
             state.scale.high);
}

}  // namespace

void print_report(const Settings& settings, const Plate& plate, const Course& course, double mean) {
  settings.json ? print_json(plate, course, mean) : print_text(settings, plate, course, mean);
}

}  // namespace millrace::heat
