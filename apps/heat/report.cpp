// Formats the result of millrace-heat as text or as JSON.
#include "heat/report.hpp"

#include <fmt/core.h>

#include "common/cli/formatting.hpp"
#include "common/cli/kokkos_scope.hpp"

namespace millrace::heat {
namespace {

apps::Json json_report(const Plate& plate, const RunSummary& summary, double mean) {
  const apps::LocalRows& local = plate.temperatures.local_rows();
  const CheckpointState& state = plate.state;
  const apps::DeviceUsage& usage = summary.usage;
  return {{"size", {local.nx, local.ny}},
          {"steps", state.steps},
          {"space", apps::space_name()},
          {"ranks", usage.ranks},
          {"resumed_at", summary.resumed_at},
          {"initial_mean", state.initial_mean},
          {"mean", mean},
          {"seconds", summary.seconds},
          {"frames", summary.frames},
          {"colour_scale", {state.scale.low, state.scale.high}},
          {"bytes_to_device", usage.bytes_to_device},
          {"bytes_from_device", usage.bytes_from_device},
          {"streamed", usage.streamed},
          {"peak_bytes", usage.peak_bytes}};
}

}  // namespace

void print_report(const Settings& settings, const Plate& plate, const RunSummary& summary,
                  double mean) {
  if (settings.json) return apps::print_json(json_report(plate, summary, mean));
  const apps::LocalRows& local = plate.temperatures.local_rows();
  const CheckpointState& state = plate.state;
  fmt::print("{} x {} unknowns, {} on {}, {:.4f} s\n{}", local.nx, local.ny,
             apps::counted(state.steps, "step"), summary.usage.space_description(), summary.seconds,
             summary.usage.memory_line());
  if (summary.resumed_at > 0) fmt::print("resumed at step {}\n", summary.resumed_at);
  fmt::print("mean {:.14g} at the start, {:.14g} at the end\n", state.initial_mean, mean);
  if (summary.frames == 0) return;
  fmt::print("{} in {}, from dark at {:g} to light at {:g}\n",
             apps::counted(summary.frames, "frame"), settings.frames.string(), state.scale.low,
             state.scale.high);
}

}  // namespace millrace::heat
