#include "heat/report.hpp"

#include <fmt/core.h>

namespace millrace::heat {
namespace {

void print_json(const Settings& settings, const Outcome& outcome) {
  const Simulated& run = outcome.run;
  fmt::print(R"({{"size": [{}, {}], "steps": {}, "space": "{}", "initial_mean": {}, "mean": {}, )"
             R"("seconds": {}, "frames": {}, "colour_scale": [{}, {}], "bytes_to_device": {}, )"
             R"("bytes_from_device": {}}})"
             "\n",
             outcome.nx, outcome.ny, settings.steps, run.space, outcome.initial_mean, outcome.mean,
             run.seconds, outcome.frames, outcome.scale.low, outcome.scale.high,
             run.statistics.bytes_to_device, run.statistics.bytes_from_device);
}

void print_text(const Settings& settings, const Outcome& outcome) {
  fmt::print("{} x {} unknowns, {} step{} on {}, {:.4f} s\n", outcome.nx, outcome.ny,
             settings.steps, settings.steps == 1 ? "" : "s", outcome.run.space,
             outcome.run.seconds);
  fmt::print("mean {:.14g} at the start, {:.14g} at the end\n", outcome.initial_mean, outcome.mean);
  if (outcome.frames == 0) return;
  fmt::print("{} frame{} in {}, from dark at {:g} to light at {:g}\n", outcome.frames,
             outcome.frames == 1 ? "" : "s", settings.frames.string(), outcome.scale.low,
             outcome.scale.high);
}

}  // namespace

void print_report(const Settings& settings, const Outcome& outcome) {
  (settings.json ? print_json : print_text)(settings, outcome);
}

}  // namespace millrace::heat
