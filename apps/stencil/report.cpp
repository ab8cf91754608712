#include "stencil/report.hpp"

#include <fmt/format.h>

#include <iostream>

namespace millrace::stencil {
namespace {

const char* name_of(apps::Scalar scalar) {
  return scalar == apps::Scalar::float32 ? "float32" : "float64";
}

double mebibytes(std::size_t bytes) { return static_cast<double>(bytes) / (1U << 20U); }

void print_json(const Settings& settings, const apps::ArrayFormat& format, const StreamedRun& run,
                const std::optional<Comparison>& comparison) {
  const Statistics& statistics = run.statistics;
  fmt::print(R"({{"shape": [{}], "dtype": "{}", "steps": {}, "space": "{}", "seconds": {}, )"
             R"("peak_bytes": {}, "bytes_to_device": {}, "bytes_from_device": {}, "chunks": {})",
             fmt::join(format.shape, ", "), name_of(format.scalar), settings.steps, run.space,
             run.seconds, statistics.peak_bytes, statistics.bytes_to_device,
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
  fmt::print("{} {} ({:.1f} MiB), {} step{} on {}\n", fmt::join(format.shape, " x "),
             name_of(format.scalar), mebibytes(format.data_bytes()), settings.steps,
             settings.steps == 1 ? "" : "s", run.space);
  if (statistics.chunks == 0) {
    fmt::print("millrace      {:.4f} s, in place\n", run.seconds);
  } else {
    fmt::print(
        "millrace      {:.4f} s, {} chunks through {:.1f} MiB, {:.1f} MiB in, {:.1f} MiB out\n",
        run.seconds, statistics.chunks, mebibytes(statistics.peak_bytes),
        mebibytes(statistics.bytes_to_device), mebibytes(statistics.bytes_from_device));
  }
  if (comparison) {
    fmt::print("plain Kokkos  {:.4f} s, {}\n", comparison->plain_seconds,
               comparison->matches ? "the same result" : "A DIFFERENT RESULT");
  }
  if (comparison && statistics.chunks > 0 && run.space != "Cuda") {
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
