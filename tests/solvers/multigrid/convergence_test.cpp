// Tests that multigrid finds the solution, in a number of cycles that does not grow with the grid.
#include <boost/test/unit_test.hpp>
#include <cmath>
#include <iostream>
#include <numbers>
#include <string_view>

#include "solvers/multigrid/problems.hpp"

namespace millrace::test::solvers {
namespace {

/// Checks the result against the textbook residual, and returns the field.
std::vector<double> solved_within(Index cycles, const MultigridProblem& problem) {
  std::vector<double> u = problem.start;
  const SolveReport report = run_multigrid(problem, u, {.max_sweeps = 2 * cycles});
  BOOST_TEST_CONTEXT(describe(problem)) {
    BOOST_TEST(report.converged());
    BOOST_TEST(report.sweeps <= cycles);
    if (problem.residual_norm(problem.start) > 0)
      BOOST_TEST(std::abs(problem.relative_residual(u) - report.measure) <= 1e-12);
  }
  return u;
}

Medium medium_with_jumps(Random& random) {
  return random.pick({Medium::islands, Medium::holes, Medium::layers, Medium::chequerboard});
}

void stretch(Random& random, MultigridProblem& problem) {
  for (double& h : problem.spacing)
    h = std::pow(10, static_cast<double>(random.between(0, 20)) / 10);
}

/// The largest error against u = the product of sin(pi x) over the unit square or cube.
double discretisation_error(int rank, Index n, Medium medium) {
  MultigridProblem problem = unit_problem(std::vector<Index>(rank, n));
  const double h = 1 / static_cast<double>(n + 1);
  constexpr double pi = std::numbers::pi;
  const double slope = medium == Medium::constant ? 0 : 3;
  problem.medium = medium;
  problem.spacing = {h, h, h};
  for (Index cell = 0; cell < std::ssize(problem.f); ++cell) {
    double others = 1;
    Index rest = cell;
    for (int d = rank - 1; d > 0; --d, rest /= n + 2)
      others *= std::sin(pi * h * static_cast<double>(rest % (n + 2)));
    const double x = h * static_cast<double>(rest);
    problem.a[cell] = 1 + (slope * x);
    problem.solution[cell] = others * std::sin(pi * x);
    problem.f[cell] = (problem.a[cell] * rank * pi * pi * problem.solution[cell]) -
                      (slope * pi * others * std::cos(pi * x));
  }
  return largest_error(problem, solved_within(12, problem));
}

}  // namespace

BOOST_AUTO_TEST_SUITE(multigrid_convergence)

BOOST_AUTO_TEST_CASE(the_error_falls_with_the_square_of_the_spacing) {
  for (const int rank : {1, 2, 3}) {
    for (const Medium medium : {Medium::constant, Medium::smooth}) {
      const Index n = rank == 3 ? 10 : 30;
      const double ratio =
          discretisation_error(rank, n, medium) / discretisation_error(rank, (2 * n) + 1, medium);
      BOOST_TEST(std::abs(ratio - 4) < 0.2, "rank " << rank << " has the ratio " << ratio);
    }
  }
}

BOOST_AUTO_TEST_CASE(constant_coefficients_take_12_cycles_on_any_grid_with_any_borders) {
  for (int seed = 0; seed < seeds(300); ++seed) {
    Random random(seed);
    MultigridProblem problem = random_shape(random);
    if (random.one_in(2)) stretch(random, problem);
    std::ranges::fill(problem.a, random.pick({1.0, 1e-9, 3e7}));
    for (double& c : problem.c) c *= problem.a[0];
    fit_solution(random, problem);
    const std::vector<double> u = solved_within(12, problem);
    BOOST_TEST(largest_error(problem, u) < 1e-3, describe(problem));
  }
}

BOOST_AUTO_TEST_CASE(jumps_of_a_million_take_30_cycles) {
  for (int seed = 0; seed < seeds(300); ++seed) {
    Random random(seed);
    MultigridProblem problem = random_shape(random);
    set_medium(random, problem, medium_with_jumps(random));
    if (random.one_in(3)) stretch(random, problem);
    fit_solution(random, problem);
    solved_within(30, problem);
  }
}

BOOST_AUTO_TEST_CASE(the_hardest_of_many_stretched_grids_with_jumps_take_30_cycles) {
  // The first three need their weak planes, and the others have a large shift between the jumps.
  for (const int seed : {1295, 1740, 2442, 3676, 4351, 4408}) {
    Random random(seed);
    MultigridProblem problem = random_shape(random);
    set_medium(random, problem, medium_with_jumps(random));
    stretch(random, problem);
    fit_solution(random, problem);
    solved_within(30, problem);
  }
}

BOOST_AUTO_TEST_CASE(a_large_grid_takes_no_more_cycles_than_a_small_one) {
  for (const Medium medium : {Medium::constant, Medium::smooth}) {
    for (const Index n : {Index{31}, Index{is_fast_build ? 1009 : 67}}) {
      Random random(1);
      MultigridProblem problem = unit_problem({n, n + 1});
      set_medium(random, problem, medium);
      solved_within(8, problem);
    }
  }
}

BOOST_AUTO_TEST_CASE(many_floating_islands_get_their_levels) {
  const Index n = is_fast_build ? 120 : 40;
  MultigridProblem problem = unit_problem({n, n});
  problem.medium = Medium::islands;
  for (Index i = 0; i < n; ++i) {
    for (Index j = 0; j < n; ++j) problem.a[problem.cell(i, j)] = i % 7 > 3 && j % 9 > 4 ? 1e6 : 1;
  }
  std::vector<double> u = problem.start;
  const SolveReport report = run_multigrid(problem, u, {.tolerance = 1e-6});
  BOOST_TEST(report.converged());
  BOOST_TEST(report.sweeps <= 25);
  BOOST_TEST(problem.relative_residual(u) <= 1.01e-6);
}

BOOST_AUTO_TEST_CASE(thin_layers_take_few_cycles_on_a_large_grid) {
  const Index n = is_fast_build ? 250 : 60;
  MultigridProblem problem = unit_problem({n, n});
  problem.medium = Medium::layers;
  for (Index i = 0; i < n + 2; ++i) {
    for (Index j = 0; j < n + 2; ++j) problem.a[problem.cell(i, j)] = i / 3 % 2 != 0 ? 1e6 : 1;
  }
  std::vector<double> u = problem.start;
  BOOST_TEST(run_multigrid(problem, u, {.tolerance = 1e-6}).sweeps <= 8);
  BOOST_TEST(problem.relative_residual(u) <= 1.01e-6);
}

BOOST_AUTO_TEST_CASE(the_conductivity_on_a_reflecting_border_does_not_affect_a_solve) {
  MultigridProblem problem = unit_problem({40, 2}, {Border::fixed, Border::reflecting});
  problem.medium = Medium::layers;
  for (Index j = 0; j < 4; ++j) {
    problem.start[problem.cell(0, j)] = 100;
    for (Index i = 0; i < 3; ++i) problem.a[problem.cell(i, j)] = 1e6;
  }
  std::vector<double> expected = problem.start;
  run_multigrid(problem, expected);
  for (Index i = 0; i < 42; ++i)
    problem.a[problem.cell(i, 0)] = problem.a[problem.cell(i, 3)] = 1e6;
  std::vector<double> u = problem.start;
  run_multigrid(problem, u);
  BOOST_TEST((u == expected));
}

BOOST_AUTO_TEST_CASE(large_rows_and_negative_coefficients_are_solved) {
  Random random(3);
  MultigridProblem plain = unit_problem({37, 30});
  set_medium(random, plain, Medium::smooth);
  std::vector<MultigridProblem> problems(4, plain);
  problems[0].c[plain.cell(9, 11)] = 1e12;
  std::ranges::fill(problems[1].c, -1e-4);
  for (double& a : problems[2].a) a = -a;
  problems[3].medium = Medium::constant;
  std::ranges::fill(problems[3].a, -2);
  for (MultigridProblem& problem : problems) {
    fit_solution(random, problem);
    BOOST_TEST(largest_error(problem, solved_within(14, problem)) < 1e-5);
  }
}

BOOST_AUTO_TEST_CASE(every_cycle_and_smoother_finds_the_solution) {
  for (int seed = 0; seed < seeds(60); ++seed) {
    Random random(seed);
    MultigridProblem problem = random_shape(random);
    set_medium(random, problem, random.pick({Medium::constant, Medium::smooth}));
    const auto pre = static_cast<int>(random.between(0, 3));
    problem.options = {random.pick({Cycle::v, Cycle::f, Cycle::w}), pre,
                       static_cast<int>(random.between(pre == 0 ? 1 : 0, 3)), random.one_in(2)};
    fit_solution(random, problem);
    solved_within(50, problem);
  }
}

BOOST_AUTO_TEST_CASE(a_singular_problem_gets_the_solution_whose_mean_is_zero) {
  for (const Medium medium : {Medium::constant, Medium::holes}) {
    Random random(5);
    MultigridProblem problem = unit_problem({23, 17}, {Border::periodic, Border::reflecting});
    set_medium(random, problem, medium);
    fit_solution(random, problem);
    for (std::vector<double> u : {problem.start, problem.solution}) {
      for (double& value : u) value += 40;
      BOOST_TEST(run_multigrid(problem, u, {.tolerance = 1e-10}).converged());
      BOOST_TEST(largest_error(problem, u) < 1e-6);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_solve_stops_at_the_floor_of_rounding_with_an_accurate_field) {
  Random random(2);
  std::vector<MultigridProblem> problems{unit_problem({20, 15, 17}), unit_problem({50, 41}),
                                         unit_problem({50, 41})};
  problems[0].is_float = problems[1].is_float = true;
  set_medium(random, problems[1], Medium::layers);
  set_medium(random, problems[2], Medium::islands);
  for (MultigridProblem& problem : problems) {
    MultigridProblem in_doubles = problem;
    in_doubles.is_float = false;
    problem.solution = problem.start;
    run_multigrid(in_doubles, problem.solution, {.tolerance = 0, .max_sweeps = 40});
    std::vector<double> u = problem.start;
    const SolveReport report = run_multigrid(problem, u, {.tolerance = 1e-15});
    BOOST_TEST((report.status == Status::limit && report.stalled));
    BOOST_TEST(report.sweeps <= 30);
    BOOST_TEST(largest_error(problem, u) <
               (problem.is_float ? 1e-5 : 1e-9) * std::ranges::max(problem.solution));
  }
}

BOOST_AUTO_TEST_CASE(the_size_of_the_numbers_does_not_matter) {
  for (const Medium medium : {Medium::constant, Medium::smooth}) {
    for (const double size : {1e-200, 1e200}) {
      Random random(1);
      MultigridProblem problem = unit_problem({19, 24});
      set_medium(random, problem, medium);
      std::ranges::fill(problem.f, size);
      solved_within(9, problem);
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(multigrid_digests)

// same_digests.cmake compares the output between thread counts.
BOOST_AUTO_TEST_CASE(print_the_digests_of_solves) {
  const std::vector<std::vector<Index>> shapes{{is_fast_build ? 301 : 40, 150},
                                               {is_fast_build ? 50 : 9, 33, 38}};
  for (const std::vector<Index>& shape : shapes) {
    for (const Medium medium : {Medium::constant, Medium::islands}) {
      Random random(4);
      MultigridProblem problem = unit_problem(shape, {Sides(Border::fixed, Border::reflecting)});
      set_medium(random, problem, medium);
      std::vector<double> u = problem.start;
      const SolveReport report = run_multigrid(problem, u, {.max_sweeps = 3});
      BOOST_TEST(report.sweeps == 3);
      u.push_back(report.measure);
      const std::string_view bytes(reinterpret_cast<const char*>(u.data()),
                                   u.size() * sizeof(double));
      std::cout << "digest of " << describe(problem) << ": " << std::hash<std::string_view>()(bytes)
                << '\n';
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test::solvers
