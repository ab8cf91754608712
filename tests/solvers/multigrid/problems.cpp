// Makes the problems of the multigrid tests.
#include "solvers/multigrid/problems.hpp"

#include <cmath>
#include <numbers>
#include <numeric>
#include <sstream>

namespace millrace::test::solvers {
namespace {

/// The cell's position along each dimension, from 0 to 1.
std::array<double, 3> position_of(const System& system, Index cell) {
  std::array<double, 3> at{};
  for (int d = 2; d >= 0; --d) {
    at.at(d) = static_cast<double>(cell % system.extents.at(d)) /
               static_cast<double>(system.extents.at(d));
    cell /= system.extents.at(d);
  }
  return at;
}

double fraction(Random& random) { return static_cast<double>(random.between(0, 1000)) / 1000; }

void copy_to_ghosts(const System& system, std::vector<double>& values) {
  const std::vector<Index> original =
      originals(system.extents, system.rank, 1, system.grid.borders);
  for (std::size_t cell = 0; cell < values.size(); ++cell) values[cell] = values[original[cell]];
}

bool is_singular(const System& system) {
  return system.c[0] == 0 &&
         std::ranges::none_of(system.grid.borders.dimensions, [](const Sides& sides) {
           return sides.low == Border::fixed || sides.high == Border::fixed;
         });
}

}  // namespace

MultigridProblem unit_problem(const std::vector<Index>& unknowns, const Borders& borders) {
  MultigridProblem problem;
  problem.method = Method::red_black_2d;
  problem.rank = static_cast<int>(unknowns.size());
  problem.has_arrays = problem.rank == 1;
  problem.extents = {1, 1, 1};
  for (int d = 0; d < problem.rank; ++d) problem.extents.at(d) = unknowns[d] + 2;
  problem.grid.borders = borders;
  const auto cells = static_cast<std::size_t>(problem.cell(problem.extents[0], 0));
  problem.a = problem.f = std::vector<double>(cells, 1);
  problem.c = problem.start = problem.solution = std::vector<double>(cells, 0);
  return problem;
}

Sides any_sides(Random& random) {
  return random.pick<Sides>({Border::fixed,
                             Border::reflecting,
                             Border::periodic,
                             {Border::fixed, Border::reflecting},
                             {Border::reflecting, Border::fixed}});
}

MultigridProblem random_shape(Random& random) {
  constexpr std::array longest =
      is_fast_build ? std::array{2000, 120, 28} : std::array{200, 30, 10};
  std::vector<Index> unknowns(random.between(1, 3));
  Borders borders;
  borders.dimensions.clear();
  for (Index& count : unknowns) {
    count = random.between(1, random.one_in(4) ? 4 : longest.at(unknowns.size() - 1));
    borders.dimensions.push_back(any_sides(random));
  }
  MultigridProblem problem = unit_problem(unknowns, borders);
  if (random.one_in(3)) std::ranges::fill(problem.c, std::pow(10, -5 * fraction(random)));
  problem.placement.is_staged = random.one_in(4);
  return problem;
}

void set_medium(Random& random, MultigridProblem& problem, Medium medium) {
  problem.medium = medium;
  problem.has_arrays = medium != Medium::constant || problem.rank == 1;
  std::array<std::array<double, 4>, 4> balls{};
  for (auto& ball : balls)
    ball = {fraction(random), fraction(random), fraction(random), 0.05 + (0.15 * fraction(random))};
  const double period = 2 + (4 * fraction(random));
  const Index across = random.between(0, problem.rank - 1);
  for (Index cell = 0; cell < std::ssize(problem.a); ++cell) {
    const auto at = position_of(problem, cell);
    const bool is_in_ball = std::ranges::any_of(balls, [&](const auto& ball) {
      double square = 0;
      for (int d = 0; d < problem.rank; ++d) square += std::pow(at.at(d) - ball.at(d), 2);
      return square < ball[3] * ball[3];
    });
    const auto band = [&](Index d) { return static_cast<int>(period * at.at(d)); };
    double& a = problem.a[cell];
    a = 1;
    if (medium == Medium::smooth)
      a = std::exp(2 * std::sin(2 * std::numbers::pi * (at[0] + at[1])));
    if (medium == Medium::islands && is_in_ball) a = 1e6;
    if (medium == Medium::holes && !is_in_ball) a = 1e6;
    if (medium == Medium::layers && band(across) % 2 != 0) a = 1e6;
    if (medium == Medium::chequerboard && (band(0) + band(1) + band(2)) % 2 != 0) a = 1e6;
  }
  copy_to_ghosts(problem, problem.a);
}

void fit_solution(Random& random, MultigridProblem& problem) {
  std::vector<double>& solution = problem.solution;
  solution = random_values(random, std::ssize(problem.a), 0, 0.01);
  for (Index cell = 0; cell < std::ssize(solution); ++cell) {
    const auto at = position_of(problem, cell);
    solution[cell] += std::cos(1 + (3 * at[0]) - (2 * at[1]) + at[2]);
  }
  const std::vector<Index> unknowns = problem.unknowns();
  double sum = 0;
  for (const Index cell : unknowns) sum += solution[cell];
  if (is_singular(problem)) {
    for (double& value : solution) value -= sum / static_cast<double>(unknowns.size());
  }
  copy_to_ghosts(problem, solution);
  problem.start = solution;
  for (const Index cell : unknowns) problem.start[cell] = 0;
  fit_source(problem);
}

double dot_of(const std::vector<double>& a, const std::vector<double>& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

std::string describe(const MultigridProblem& problem) {
  std::ostringstream text;
  text << "medium " << static_cast<int>(problem.medium) << ", c " << problem.c[0];
  const auto& borders = problem.grid.borders.dimensions;
  for (int d = 0; d < problem.rank; ++d) {
    const Sides& sides = borders[borders.size() == 1 ? 0 : d];
    text << "; " << problem.extents.at(d) - 2 << " cells of " << problem.spacing.at(d)
         << ", borders " << static_cast<int>(sides.low) << static_cast<int>(sides.high);
  }
  return text.str();
}

double largest_error(const System& system, const std::vector<double>& u) {
  double largest = 0;
  for (const Index cell : system.unknowns()) {
    const double error = std::abs(u[cell] - system.solution[cell]);
    largest = std::isnan(error) ? HUGE_VAL : std::max(largest, error);
  }
  return largest;
}

SolveReport run_multigrid(const MultigridProblem& problem, std::vector<double>& u,
                          const SolveOptions& options) {
  SolveReport report;
  with_multigrid(problem, u, [&](AnySolver& solver) { report = solver.solve(options); });
  return report;
}

}  // namespace millrace::test::solvers
