// The command line of millrace-solve.
#pragma once

#include <array>
#include <filesystem>
#include <millrace/solvers/sparse/options.hpp>

#include "common/cli/solve_flags.hpp"

namespace millrace::linear {

enum class Method : std::uint8_t { automatic, jacobi, gs, sor, cg, gmres };

/// The names of the choices, in the order of their enumerators.
inline constexpr std::array method_names{"auto", "jacobi", "gs", "sor", "cg", "gmres"};
inline constexpr std::array sweep_names{"forward", "backward", "symmetric"};
inline constexpr std::array order_names{"auto", "natural", "multicolour"};

constexpr bool is_relaxation(Method method) {
  return method == Method::jacobi || method == Method::gs || method == Method::sor;
}

struct Settings : apps::CommonFlags {
  std::filesystem::path matrix;
  std::filesystem::path rhs;
  std::filesystem::path output;
  std::filesystem::path history;
  Method method = Method::automatic;
  /// The relaxation to solve with, or the preconditioner of CG or GMRES.
  sparse::Relaxation relaxation;
  SolveOptions solve;
  bool compare = false;
};

/// Adds the flags to `app`, which fills and checks `settings` when it parses a command line.
void add_flags(CLI::App& app, Settings& settings);

}  // namespace millrace::linear
