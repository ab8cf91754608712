// Formats the result of millrace-stencil as text or as JSON.
#include "stencil/report.hpp"

#include <fmt/format.h>

#include <iostream>

#include "common/cli/formatting.hpp"
#include "common/cli/kokkos_scope.hpp"

namespace millrace::stencil {
namespace {

apps::Json json_report(const Settings& settings, const apps::ArrayFormat& format,
                       const StreamedRun& run, const std::optional<Comparison>& comparison) {
  apps::Json json{{"shape", format.shape},
                  {"dtype", apps::dtype_of(format.scalar)},
                  {"steps", settings.steps},
                  {"space", apps::space_name()},
                  {"seconds", run.seconds},
                  {"peak_bytes", run.statistics.peak_bytes},
                  {"bytes_to_device", run.statistics.bytes_to_device},
                  {"bytes_from_device", run.statistics.bytes_from_device},
                  {"chunks", run.statistics.chunks}};
  if (comparison) {
    json["plain_seconds"] = comparison->plain_seconds;
    json["matches_plain"] = comparison->matches;
  }
  return json;
}

}  // namespace

void print_report(const Settings& settings, const apps::ArrayFormat& format, const StreamedRun& run,
                  const std::optional<Comparison>& comparison) {
  if (settings.plan) (settings.json ? std::cerr : std::cout) << run.plan;
  if (settings.json) return apps::print_json(json_report(settings, format, run, comparison));
  const Statistics& statistics = run.statistics;
  fmt::print("{} {} ({}), {} on {}\n", fmt::join(format.shape, " x "),
             apps::dtype_of(format.scalar), apps::in_mebibytes(format.data_bytes()),
             apps::counted(settings.steps, "step"), apps::space_name());
  if (statistics.chunks == 0) {
    fmt::print("millrace      {:.4f} s, in place\n", run.seconds);
  } else {
    fmt::print("millrace      {:.4f} s, {} chunks through {}, {} in, {} out\n", run.seconds,
               statistics.chunks, apps::in_mebibytes(statistics.peak_bytes),
               apps::in_mebibytes(statistics.bytes_to_device),
               apps::in_mebibytes(statistics.bytes_from_device));
  }
  if (comparison) {
    fmt::print("plain Kokkos  {:.4f} s, {}\n", comparison->plain_seconds,
               comparison->matches ? "the same result" : "A DIFFERENT RESULT");
  }
  if (comparison && statistics.chunks > 0 && !apps::has_device()) {
    fmt::print("Without a GPU, --staged rehearses the copies and checks; it cannot be faster.\n");
  }
}

}  // namespace millrace::stencil
