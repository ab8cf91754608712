#pragma once

#include <array>
#include <filesystem>
#include <millrace/solvers/sparse/options.hpp>

#include "common/solve_flags.hpp"

namespace millrace::linear {

enum class Method : std::uint8_t { automatic, jacobi, gs, sor, cg, gmres };

/// In the order of the enumerators.
inline constexpr std::array method_names{"auto", "jacobi", "gs", "sor", "cg", "gmres"};
inline constexpr std::array sweep_names{"forward", "backward", "symmetric"};
inline constexpr std::array order_names{"auto", "natural", "multicolour"};

constexpr bool is_relaxation(Method method) {
  return method == Method::jacobi || method == Method::gs || method == Method::sor;
}

/// The command line of millrace-solve.
struct Settings : apps::CommonFlags {
  std::filesystem::path matrix;
  std::filesystem::path rhs;
  std::filesystem::path output;
  std::filesystem::path history;
  Method method = Method::automatic;
  /// The method itself, or else its preconditioner.
  sparse::Relaxation relaxation;
  SolveOptions solve;
  bool compare = false;
};

/// Makes `app` fill `settings`, and refuse flags that make no sense together.
void add_flags(CLI::App& app, Settings& settings);

}  // namespace millrace::linear
