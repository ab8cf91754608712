// The report of millrace-hydro.
#pragma once

#include <optional>

#include "hydro/solver.hpp"

namespace millrace::hydro {

struct Comparison {
  Grid grid;
  Results plain;
  /// This is empty if the two grids differ.
  std::optional<bool> matches;
};

/// Prints one JSON object, or else a line `key: value` for each of its keys.
void print_report(const Settings& settings, const Results& results,
                  const std::optional<Comparison>& comparison, bool as_json);

}  // namespace millrace::hydro
