#pragma once

#include <filesystem>
#include <millrace/solvers/options.hpp>
#include <optional>
#include <string>
#include <vector>

#include "common/command_line.hpp"
#include "common/solve_flags.hpp"
#include "laplace/relaxation.hpp"

namespace millrace::laplace {

/// The command line of millrace-laplace.
struct Settings : apps::CommonFlags {
  /// One number, two, or none for the default.
  std::vector<Index> size;
  std::filesystem::path input;
  std::filesystem::path rhs;
  std::filesystem::path output;
  double spacing = 1;
  std::string method_name = "jacobi";
  std::optional<double> omega;
  SolveOptions solve{.tolerance = 0.02, .measure = Measure::largest_change};
  bool compare = false;

  [[nodiscard]] Method method() const {
    return {.red_black = method_name != "jacobi", .omega = method_name == "gs" ? 1 : omega};
  }
};

/// Makes `app` fill `settings`.
void add_flags(CLI::App& app, Settings& settings);

}  // namespace millrace::laplace
