// The command line of millrace-laplace.
#pragma once

#include <filesystem>
#include <millrace/solvers/options.hpp>
#include <optional>
#include <vector>

#include "common/cli/checkpoint_flags.hpp"
#include "common/cli/flags.hpp"
#include "common/cli/solve_flags.hpp"
#include "laplace/checkpoint_state.hpp"
#include "laplace/solver.hpp"

namespace millrace::laplace {

/// The names of the methods, in the order of the enumerators of `MethodName`.
inline constexpr std::array method_names{"jacobi", "gs", "sor", "multigrid"};

inline const char* name_of(MethodName method) { return apps::name_in(method_names, method); }

struct Settings : apps::CommonFlags {
  /// Holds one number for a square grid, one for each dimension, or none for the default.
  std::vector<Index> size;
  std::filesystem::path input;
  std::filesystem::path rhs;
  std::filesystem::path coefficient;
  std::filesystem::path output;
  double spacing = 1;
  MethodName method_name = MethodName::jacobi;
  std::optional<double> omega;
  SolveOptions solve{.tolerance = 0.02, .measure = Measure::largest_change};
  /// Whether the tolerance is a share of the largest unknown after the first sweep.
  bool has_relative_tolerance = false;
  bool compare = false;
  apps::CheckpointFlags checkpoints;

  [[nodiscard]] bool keeps_bookmark() const {
    return !checkpoints.file.empty() || !checkpoints.resume.empty();
  }

  [[nodiscard]] Method method() const {
    return {.red_black = method_name != MethodName::jacobi,
            .omega = method_name == MethodName::gs ? 1 : omega,
            .is_multigrid = method_name == MethodName::multigrid};
  }
};

/// Adds the flags to `app`, which fills `settings` when it parses a command line.
void add_flags(CLI::App& app, Settings& settings);

}  // namespace millrace::laplace
