// Formats the result of millrace-qcd as text or as JSON.
#include "qcd/report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iostream>

#include "common/cli/formatting.hpp"
#include "common/cli/kokkos_scope.hpp"

namespace millrace::qcd {
namespace {

apps::Json json_of(const Measurement& run) {
  return {{"seconds", run.seconds},
          {"peak_bytes", run.statistics.peak_bytes},
          {"bytes_to_device", run.statistics.bytes_to_device},
          {"bytes_from_device", run.statistics.bytes_from_device}};
}

apps::Json json_report(const Settings& settings, const Lattice& lattice, const Outcome& outcome) {
  apps::Json errors;
  for (const Check& check : outcome.checks) errors[check.key] = check.error;
  return {{"lattice", lattice.extents},
          {"seed", settings.seed},
          {"space", apps::space_name()},
          {"pinned", settings.pinned},
          {"chunks", outcome.streamed.statistics.chunks},
          {"streamed", json_of(outcome.streamed)},
          {"plain", outcome.plain ? json_of(*outcome.plain) : apps::Json()},
          {"errors", errors},
          {"tolerance", Check::tolerance},
          {"passed", std::ranges::all_of(outcome.checks, &Check::passed)}};
}

void print_row(const char* name, const Measurement& run) {
  const Statistics& statistics = run.statistics;
  fmt::print("{:<14}{:>9.2f} ms{:>16}{:>14}{:>14}\n", name, 1e3 * run.seconds,
             statistics.peak_bytes == 0 ? "in place" : apps::in_mebibytes(statistics.peak_bytes),
             apps::in_mebibytes(statistics.bytes_to_device),
             apps::in_mebibytes(statistics.bytes_from_device));
}

void print_comparison(const Measurement& streamed, const Measurement& plain) {
  print_row("plain Kokkos", plain);
  if (plain.statistics.peak_bytes == 0) return;
  fmt::print("millrace has {:.2f} times the speed, in {:.1f}% of the device memory.\n",
             plain.seconds / streamed.seconds,
             100 * static_cast<double>(streamed.statistics.peak_bytes) /
                 static_cast<double>(plain.statistics.peak_bytes));
}

}  // namespace

void print_outcome(const Settings& settings, const Lattice& lattice, const Outcome& outcome) {
  if (settings.plan) (settings.json ? std::cerr : std::cout) << outcome.plan;
  if (settings.json) return apps::print_json(json_report(settings, lattice, outcome));
  fmt::print("Wilson Dslash on {} sites ({}), on {}{}\n\n", fmt::join(lattice.extents, " x "),
             apps::in_mebibytes(lattice.volume() * (links_bytes + (2 * spinor_bytes))),
             apps::space_name(), settings.pinned ? ", from pinned memory" : "");
  fmt::print("{:>26}{:>16}{:>14}{:>14}\n", "time", "device memory", "to device", "from device");
  print_row("millrace", outcome.streamed);
  if (outcome.plain) print_comparison(outcome.streamed, *outcome.plain);
  if (settings.staged && !apps::has_device()) {
    fmt::print("Without a GPU, --staged only rehearses the copies, so the times say little.\n");
  }
  fmt::print("\n{:<22}{:>7}\n", "check", "error");
  for (const Check& check : outcome.checks) {
    fmt::print("{:<22}{:>7.1e}  {}\n", check.name, check.error, check.passed() ? "ok" : "FAILED");
  }
}

}  // namespace millrace::qcd
