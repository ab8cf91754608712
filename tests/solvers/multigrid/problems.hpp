// Random problems for multigrid, and its solvers behind one call, so that each is compiled once.
#pragma once

#include <millrace/solvers/grid/multigrid_options.hpp>

#include "solvers/grid/support/elliptic_system.hpp"

namespace millrace::test::solvers {

enum class Medium : std::uint8_t {
  /// The solver gets a and c as numbers.
  constant,
  smooth,
  /// In these, a jumps by a factor of a million.
  islands,
  holes,
  layers,
  chequerboard,
};

struct MultigridProblem : System {
  Medium medium = Medium::constant;
  /// Only a constant problem of rank 3 and a varying one of rank 2 can be in floats.
  bool is_float = false;
  MultigridOptions options = {};
};

/// A problem with a = 1, c = 0, f = 1 and zeros in the field. `unknowns` has one entry for each
/// dimension.
MultigridProblem unit_problem(const std::vector<Index>& unknowns,
                              const Borders& borders = Border::fixed);
Sides any_sides(Random& random);
/// A random rank, size, shift and set of borders. It is not yet fitted.
MultigridProblem random_shape(Random& random);
void set_medium(Random& random, MultigridProblem& problem, Medium medium);
/// Chooses a solution with smooth and rough parts, and sets f and the fixed borders to suit it. If
/// the problem is singular, the solution has the mean 0.
void fit_solution(Random& random, MultigridProblem& problem);
double dot_of(const std::vector<double>& a, const std::vector<double>& b);
std::string describe(const MultigridProblem& problem);
/// The largest difference between the two at any unknown.
double largest_error(const System& system, const std::vector<double>& u);

bool solves_on_device();
/// Calls back with a solver. `u` gets the field, even if the callback throws.
void with_multigrid(const MultigridProblem& problem, std::vector<double>& u,
                    const SolverCallback& use);
SolveReport run_multigrid(const MultigridProblem& problem, std::vector<double>& u,
                          const SolveOptions& options = {});
/// Applies a preconditioner to a list of the unknowns, whose last index is the fastest.
std::vector<double> precondition(const MultigridProblem& problem, const std::vector<double>& in);

}  // namespace millrace::test::solvers
