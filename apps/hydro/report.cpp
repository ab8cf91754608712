// Formats the result of millrace-hydro as text or as JSON.
#include "hydro/report.hpp"

#include <cmath>
#include <string>

#include "common/cli/formatting.hpp"
#include "common/cli/kokkos_scope.hpp"
#include "hydro/exact_sod.hpp"

namespace millrace::hydro {
namespace {

void add_run(apps::Json& json, const std::string& prefix, const Grid& grid, const Results& run) {
  json[prefix + "size"] = grid.extents;
  if (!grid.has_axis(1)) json[prefix + "size"].erase(1);
  json[prefix + "cells"] = static_cast<Index>(grid.cells());
  json[prefix + "field_bytes"] = static_cast<Index>(grid.field_bytes());
  json[prefix + "steps"] = run.steps;
  json[prefix + "time"] = run.time;
  json[prefix + "seconds"] = run.warm_up_seconds + run.steady_seconds;
  json[prefix + "warm_up_seconds"] = run.warm_up_seconds;
  json[prefix + "steady_seconds"] = run.steady_seconds;
  json[prefix + "cells_per_second"] = run.cells_per_second;
  json[prefix + "mass"] = run.last.mass;
  json[prefix + "energy"] = run.last.energy;
}

void add_sod(apps::Json& json, const SodCheck& check) {
  json["l1_error"] = check.l1_error;
  json["star_pressure"] = check.computed.pressure;
  json["star_velocity"] = check.computed.velocity;
  json["exact_star_pressure"] = check.exact.pressure;
  json["exact_star_velocity"] = check.exact.velocity;
}

std::string as_text(const apps::Json& value) {
  if (value.is_string()) return value.get<std::string>();
  if (!value.is_number_float()) return value.dump();
  const auto number = value.get<double>();
  return std::isfinite(number) ? fmt::format("{:.8g}", number) : "none";
}

}  // namespace

void print_report(const Settings& settings, const Results& results,
                  const std::optional<Comparison>& comparison, bool as_json) {
  const bool is_sod = settings.problem == Problem::sod;
  apps::Json json{{"problem", is_sod ? "sod" : "blast"}, {"space", apps::space_name()}};
  add_run(json, "", settings.grid, results);
  json["initial_mass"] = results.initial.mass;
  json["initial_energy"] = results.initial.energy;
  json["checksum"] = fmt::format("{:016x}", results.last.checksum);
  if (is_sod) {
    if (const auto check = check_sod(results.profile, results.time)) add_sod(json, *check);
  }
  const Report::Row total = results.report.total();
  json["conserved_bytes"] = static_cast<Index>(settings.grid.conserved_bytes());
  json["spilled_bytes"] = total.spilled_bytes;
  json["bytes_to_device"] = total.to_device.bytes;
  json["bytes_from_device"] = total.from_device.bytes;
  if (comparison) {
    add_run(json, "plain_", comparison->grid, comparison->plain);
    json["speed_ratio"] = results.cells_per_second / comparison->plain.cells_per_second;
    if (comparison->matches) json["matches_plain"] = *comparison->matches;
  }

  if (as_json) return apps::print_json(json);
  for (const auto& item : json.items()) fmt::print("{}: {}\n", item.key(), as_text(item.value()));
}

}  // namespace millrace::hydro
