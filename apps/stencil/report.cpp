#include "stencil/report.hpp"

#include <fmt/format.h>

#include <iostream>

#include "common/formatting.hpp"
#include "common/kokkos_scope.hpp"

namespace millrace::stencil {
namespace {

void print_json(const Settings& settings, const apps::ArrayFormat& format, const StreamedRun& run,
                const std::optional<Comparison>& comparison) {
  const Statistics& statistics = run.statistics;
  fmt::print(R"({{"shape": [{}], "dtype": "{}", "steps": {}, "space": "{}", "seconds": {}, )"
             R"("peak_bytes": {}, "bytes_to_device": {}, "bytes_from_device": {}, "chunks": {})",
             fmt::join(format.shape, ", "), apps::dtype_of(format.scalar), settings.steps,
             apps::space_name(), run.seconds, statistics.peak_bytes, statistics.bytes_to_device,
             statistics.bytes_from_device, statistics.chunks);
  if (comparison) {
    fmt::print(R"(, "plain_seconds": {}, "matches_plain": {})", comparison->plain_seconds,
               comparison->matches);
  }
  fmt::print("}}\n");
}

void print_text(const Settings& settings, const apps::ArrayFormat& format, const StreamedRun& run,
                const std::optional<Comparison>& comparison) {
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

}  // namespace

void print_report(const Settings& settings, const apps::ArrayFormat& format, const StreamedRun& run,
                  const std::optional<Comparison>& comparison) {
  if (settings.plan) (settings.json ? std::cerr : std::cout) << run.plan;
  (settings.json ? print_json : print_text)(settings, format, run, comparison);
}

}  // namespace millrace::stencil
