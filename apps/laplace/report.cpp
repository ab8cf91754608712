#include "laplace/report.hpp"

#include <fmt/format.h>

#include "common/formatting.hpp"
#include "common/kokkos_scope.hpp"

namespace millrace::laplace {
namespace {

std::string json_members(const Outcome& outcome) {
  const SolveReport& report = outcome.report;
  return fmt::format(
      R"("schedule": "{}", "status": "{}", "sweeps": {}, "change": {}, "mean": {}, )"
      R"("residual": {}, "seconds": {}, "checks": {}, "discarded_sweeps": {}, "fell_back": {}, {})",
      apps::name_of(outcome.schedule), to_string(report.status), report.sweeps,
      apps::json_number(report.measure), apps::json_number(outcome.mean),
      apps::json_number(outcome.residual), report.seconds, report.history.size(),
      report.discarded_sweeps, report.fell_back, outcome.usage.json_members());
}

void print_json(const Settings& settings, const apps::GridSize& size, const Outcome& chosen,
                std::span<const Outcome> all) {
  fmt::print(R"({{"size": [{}, {}], "method": "{}", "omega": {}, "space": "{}", "ranks": {}, )"
             R"("resumed_at": {}, {})",
             size.nx, size.ny, name_of(settings.method_name), chosen.omega, apps::space_name(),
             chosen.usage.ranks, chosen.resumed_at, json_members(chosen));
  if (!all.empty()) fmt::print(R"(, "schedules": {})", apps::json_objects(all, json_members));
  fmt::print("}}\n");
}

void print_table(std::span<const Outcome> all) {
  fmt::print("\nschedule     status       sweeps      change    residual    seconds  speed-up\n");
  const SolveReport& plain = all.front().report;
  for (const Outcome& outcome : all) {
    const SolveReport& report = outcome.report;
    // Times compare only if both runs reached the same goal.
    const bool compares = report.status == plain.status && report.status != Status::diverged;
    fmt::print("{:<12} {:<9} {:9} {:11.4e} {:11.4e} {:10.4f} {:>9}{}\n",
               apps::name_of(outcome.schedule), to_string(report.status), report.sweeps,
               report.measure, outcome.residual, report.seconds,
               compares ? fmt::format("{:.2f}", plain.seconds / report.seconds) : "-",
               report.fell_back ? "  fell back to tiled" : "");
  }
}

void print_text(const Settings& settings, const apps::GridSize& size, const Outcome& chosen,
                std::span<const Outcome> all) {
  const SolveReport& report = chosen.report;
  fmt::print("{} x {} unknowns, {} with omega {:.6g}, {} on {}\n{}", size.nx, size.ny,
             name_of(settings.method_name), chosen.omega, apps::name_of(chosen.schedule),
             chosen.usage.place(), chosen.usage.memory_line());
  if (chosen.resumed_at > 0) fmt::print("resumed at sweep {}\n", chosen.resumed_at);
  if (report.fell_back)
    fmt::print("asynchronous sweeps made no progress, so it fell back to tiled\n");
  fmt::print("{} after {}, {:.4f} s\n",
             report.status == Status::limit ? "NOT CONVERGED" : to_string(report.status),
             apps::counted(report.sweeps, "sweep"), report.seconds);
  if (report.sweeps > 0) fmt::print("largest change {:.11g}, ", report.measure);
  fmt::print("largest residual {:.4g}, mean {:.15g}\n", chosen.residual, chosen.mean);
  if (!all.empty()) print_table(all);
}

}  // namespace

void print_report(const Settings& settings, const apps::GridSize& size, const Outcome& chosen,
                  std::span<const Outcome> all) {
  (settings.json ? print_json : print_text)(settings, size, chosen, all);
}

}  // namespace millrace::laplace
