// Formats the result of millrace-laplace as text or as JSON.
#include "laplace/report.hpp"

#include <fmt/format.h>

#include "common/cli/formatting.hpp"
#include "common/cli/kokkos_scope.hpp"

namespace millrace::laplace {
namespace {

apps::Json json_of(const Outcome& outcome) {
  const SolveReport& report = outcome.report;
  return {{"schedule", apps::name_of(outcome.schedule)},
          {"status", to_string(report.status)},
          {"sweeps", report.sweeps},
          {"change", report.measure},
          {"mean", outcome.mean},
          {"residual", outcome.residual},
          {"seconds", report.seconds},
          {"checks", report.history.size()},
          {"discarded_sweeps", report.discarded_sweeps},
          {"fell_back", report.fell_back},
          {"streamed", outcome.usage.streamed},
          {"peak_bytes", outcome.usage.peak_bytes}};
}

apps::Json json_report(const Settings& settings, const apps::GridSize& size, const Outcome& chosen,
                       std::span<const Outcome> all) {
  apps::Json json{{"size", size.shape()},        {"method", name_of(settings.method_name)},
                  {"omega", chosen.omega},       {"space", apps::space_name()},
                  {"ranks", chosen.usage.ranks}, {"resumed_at", chosen.resumed_at}};
  json.update(json_of(chosen));
  for (const Outcome& outcome : all) json["schedules"].push_back(json_of(outcome));
  return json;
}

void print_table(std::span<const Outcome> all) {
  fmt::print("\nschedule     status       sweeps      change    residual    seconds  speed-up\n");
  const SolveReport& plain = all.front().report;
  for (const Outcome& outcome : all) {
    const SolveReport& report = outcome.report;
    // A speed-up is meaningful only if both runs ended for the same reason, and did not diverge.
    const bool compares = report.status == plain.status && report.status != Status::diverged;
    fmt::print("{:<12} {:<9} {:9} {:11.4e} {:11.4e} {:10.4f} {:>9}{}\n",
               apps::name_of(outcome.schedule), to_string(report.status), report.sweeps,
               report.measure, outcome.residual, report.seconds,
               compares ? fmt::format("{:.2f}", plain.seconds / report.seconds) : "-",
               report.fell_back ? "  fell back to tiled" : "");
  }
}

}  // namespace

void print_report(const Settings& settings, const apps::GridSize& size, const Outcome& chosen,
                  std::span<const Outcome> all) {
  if (settings.json) return apps::print_json(json_report(settings, size, chosen, all));
  const SolveReport& report = chosen.report;
  const bool is_multigrid = settings.method().is_multigrid;
  fmt::print("{} unknowns, {}{}, {} on {}\n{}", fmt::join(size.shape(), " x "),
             name_of(settings.method_name),
             is_multigrid ? "" : fmt::format(" with omega {:.6g}", chosen.omega),
             apps::name_of(chosen.schedule), chosen.usage.space_description(),
             chosen.usage.memory_line());
  if (chosen.resumed_at > 0) fmt::print("resumed at sweep {}\n", chosen.resumed_at);
  if (report.fell_back)
    fmt::print("asynchronous sweeps made no progress, so it fell back to tiled\n");
  fmt::print("{} after {}, {:.4f} s\n",
             report.status == Status::limit ? "NOT CONVERGED" : to_string(report.status),
             apps::counted(report.sweeps, is_multigrid ? "cycle" : "sweep"), report.seconds);
  if (report.sweeps > 0) fmt::print("largest change {:.11g}, ", report.measure);
  fmt::print("largest residual {:.4g}, mean {:.15g}\n", chosen.residual, chosen.mean);
  if (!all.empty()) print_table(all);
}

}  // namespace millrace::laplace
