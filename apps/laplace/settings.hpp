#pragma once

#include <array>
#include <filesystem>
#include <millrace/solvers/options.hpp>
#include <optional>
#include <string>
#include <vector>

#include "common/command_line.hpp"
#include "laplace/relaxation.hpp"

namespace millrace::laplace {

/// In the order of `Schedule`.
inline constexpr std::array schedule_names{"plain", "tiled", "tiled-norec", "async", "async-tiled"};

inline const char* name_of(Schedule schedule) {
  return schedule_names.at(static_cast<std::size_t>(schedule));
}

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
