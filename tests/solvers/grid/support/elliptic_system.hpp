// Elliptic problems with a known solution, their residuals by the textbook formula, and the
// built-in methods behind one call, so that each method is compiled once.
#pragma once

#include <optional>
#include <ostream>

#include "solvers/grid/support/plain_loop.hpp"

namespace millrace::test::solvers {

enum class Method : std::uint8_t {
  jacobi_2d,
  red_black_2d,
  natural_variable_2d,
  red_black_variable_3d,
  jacobi_float_3d,
};

inline constexpr std::array all_methods{Method::jacobi_2d, Method::red_black_2d,
                                        Method::natural_variable_2d, Method::red_black_variable_3d,
                                        Method::jacobi_float_3d};

std::ostream& operator<<(std::ostream& out, Method method);

/// The dimension along which the field is split into slabs and among MPI ranks.
int split_dimension_of(Method method);

/// -div(a grad u) + c u = f. A method for constant coefficients takes those of the first cell.
struct System {
  Method method;
  int rank;
  Triple extents;
  GridOptions grid;
  std::array<double, 3> spacing = {1, 1, 1};
  // NOLINTBEGIN(readability-redundant-member-init): g++ wants them.
  std::vector<double> a = {};
  std::vector<double> c = {};
  std::vector<double> f = {};
  std::vector<double> solution = {};
  /// The solution's fixed borders around zeros.
  std::vector<double> start = {};
  // NOLINTEND(readability-redundant-member-init)
  Placement placement = {};
  /// Whether a solver gets a or c as an array. Otherwise it takes all rows to have one diagonal.
  bool has_arrays = false;

  [[nodiscard]] Index cell(Index i, Index j, Index k = 0) const {
    return (((i * extents[1]) + j) * extents[2]) + k;
  }
  [[nodiscard]] std::vector<Index> unknowns() const;
  /// The residual at each unknown, divided by its diagonal entry if `scaled`.
  [[nodiscard]] std::vector<double> residuals(const std::vector<double>& u,
                                              bool scaled = false) const;
  [[nodiscard]] double residual_norm(const std::vector<double>& u, bool scaled = false) const;
  /// What `Measure::relative_residual` stands for, if `start` has a residual.
  [[nodiscard]] double relative_residual(const std::vector<double>& u) const;
};

/// Sets f so that the chosen solution solves the system.
void fit_source(System& system);

struct Recipe {
  /// Extents beyond the method's rank are ignored.
  Triple unknowns = {13, 10, 7};
  Borders borders = Border::fixed;
  std::array<double, 3> spacing = {1, 1, 1};
  double conductivity = 1;
  double shift = 0;
  /// Whether coefficients differ from cell to cell, where the method allows it.
  bool varies = true;
};

/// The solution is random, and f is made to suit it.
System manufacture(Method method, const Recipe& recipe = {});

/// A Helmholtz problem that is narrow, and has so many layers along the split dimension. `ends` is
/// the kind of border at both ends of that dimension.
System oblong(Method method, Index layers, const Sides& ends = Border::fixed);

enum class LargeRows : std::uint8_t {
  /// A penalty term holds one cell at its value.
  pinned_cell,
  /// The conductivity is far larger along the first border, which must be fixed.
  conducting_side,
};

/// A system with the same solution, in which some rows are 10^12 times the others. The coefficients
/// must vary.
System with_large_rows(System system, LargeRows rows);

/// Calls back with a solver, which uses `gauss_seidel` in place of `sor` if omega is 1. `u` gets
/// the field, even if the callback throws.
void with_solver(const System& system, std::vector<double>& u, std::optional<double> omega,
                 const SolverCallback& use);

/// One solve with such a solver.
SolveReport relax(const System& system, std::vector<double>& u, const SolveOptions& options = {},
                  std::optional<double> omega = {}, const FieldMeasure& measure = nullptr);

/// The same solve in calls of one sweep chunk each. Each has a new solver and the last bookmark.
SolveReport relax_in_pieces(const System& system, std::vector<double>& u, SolveOptions options);

/// The field after so many sweeps from the start.
std::vector<double> swept(const System& system, Index sweeps);

double automatic_omega(const System& system);

}  // namespace millrace::test::solvers
