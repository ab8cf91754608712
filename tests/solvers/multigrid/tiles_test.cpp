// Tests multigrid on grids so large that it smooths them with time tiles, which on a GPU also
// transfer between the levels.
#include <boost/test/unit_test.hpp>

#include "solvers/multigrid/problems.hpp"

namespace millrace::test::solvers {
namespace {

/// A spacing of 0.001 between reflecting borders makes the levels use doubles.
MultigridProblem tiled_problem(Random& random) {
  const auto rank = static_cast<int>(random.between(2, 3));
  const Index least = rank == 2 ? 18 : 7;
  const Index side =
      solves_on_device() ? (rank == 2 ? 20 : 10) * least : least;  // NOLINT(*-nested-*)
  std::vector<Index> unknowns(rank);
  Borders borders;
  borders.dimensions.clear();
  // On a GPU, a thin grid has periods that are shorter than a block.
  const Index long_axis = solves_on_device() && random.one_in(3) ? random.between(0, rank - 1) : -1;
  for (int d = 0; d < rank; ++d) {
    Index& count = unknowns[d];
    count = random.between(side, 2 * side);
    if (long_axis >= 0) count = d == long_axis ? 12 * count : random.between(16, 24);
    const Sides sides =
        random.one_in(2) ? random.pick({Border::fixed, Border::periodic}) : any_sides(random);
    // An odd period has no tiles.
    if (sides.low == Border::periodic && !random.one_in(8)) count += count % 2;
    borders.dimensions.push_back(sides);
  }
  MultigridProblem problem = unit_problem(unknowns, borders);
  if (random.one_in(2)) problem.spacing.at(random.between(0, rank - 1)) = random.pick({4.0, 0.001});
  if (random.one_in(4)) std::ranges::fill(problem.c, 0.01);
  fit_solution(random, problem);
  return problem;
}

/// Only the largest grids have tiles for a stored operator.
MultigridProblem tiled_problem_with_jumps(Random& random) {
  const auto rank = static_cast<int>(random.between(2, 3));
  std::vector<Index> unknowns(rank);
  Borders borders;
  borders.dimensions.clear();
  Index left = solves_on_device() ? 1'000'000 : 100'000;
  for (int d = 0; d < rank; ++d) {
    unknowns[d] = d + 1 < rank ? random.between(16, rank == 2 ? 2500 : 75) : (left + 1);
    left /= unknowns[d];
    borders.dimensions.push_back(any_sides(random));
  }
  std::ranges::rotate(unknowns, unknowns.begin() + random.between(0, rank - 1));
  MultigridProblem problem = unit_problem(unknowns, borders);
  if (random.one_in(3)) problem.spacing.at(random.between(0, rank - 1)) = 0.25;
  if (random.one_in(4)) std::ranges::fill(problem.c, 0.01);
  set_medium(random, problem, random.pick({Medium::smooth, Medium::islands, Medium::holes}));
  fit_solution(random, problem);
  return problem;
}

int tiled_seeds() { return seeds(solves_on_device() ? 60 : 30); }

}  // namespace

BOOST_AUTO_TEST_SUITE(multigrid_tiles)

BOOST_AUTO_TEST_CASE(tiles_give_the_bits_of_plain_loops) {
  for (int seed = 0; seed < tiled_seeds(); ++seed) {
    Random random(seed);
    MultigridProblem problem = tiled_problem(random);
    if (random.one_in(2)) {
      const auto pre = static_cast<int>(random.between(0, 3));
      problem.options = {random.pick({Cycle::v, Cycle::f, Cycle::w}), pre,
                         static_cast<int>(random.between(pre == 0 ? 1 : 0, 3))};
    }
    std::vector<double> plain = problem.start;
    std::vector<double> tiled = problem.start;
    run_multigrid(problem, plain, {.schedule = Schedule::plain, .max_sweeps = 2});
    run_multigrid(problem, tiled, {.max_sweeps = 2});
    BOOST_TEST((tiled == plain), "seed " << seed << ", " << describe(problem));
  }
}

BOOST_AUTO_TEST_CASE(tiles_with_a_stored_operator_give_the_bits_of_plain_loops) {
  for (int seed = 0; seed < seeds(is_fast_build ? 24 : 2); ++seed) {
    Random random(seed);
    MultigridProblem problem = tiled_problem_with_jumps(random);
    // The tiles add up the products for conjugate gradients in another order.
    const bool has_products = seed % 2 != 0;
    if (random.one_in(3)) {
      problem.options = random.pick<MultigridOptions>(
          {{Cycle::w}, {Cycle::f}, {Cycle::v, 2, 1}, {Cycle::v, 0, 2}, {Cycle::v, 3, 2}});
    }
    problem.options.conjugate_gradients = has_products;
    std::vector<double> tiled = problem.start;
    problem.solution = problem.start;
    run_multigrid(problem, problem.solution, {.schedule = Schedule::plain, .max_sweeps = 2});
    run_multigrid(problem, tiled, {.max_sweeps = 2});
    BOOST_TEST(largest_error(problem, tiled) <= (has_products ? 1e-9 : 0),
               "seed " << seed << ", " << describe(problem));
  }
}

BOOST_AUTO_TEST_CASE(a_solve_converges_and_a_cycle_is_symmetric) {
  for (int seed = 100; seed < 100 + (tiled_seeds() / 4); ++seed) {
    Random random(seed);
    const MultigridProblem problem = tiled_problem(random);
    std::vector<double> u = problem.start;
    const SolveReport report = run_multigrid(problem, u, {.tolerance = 1e-8});
    const Index count = std::ssize(problem.unknowns());
    const std::vector<double> x = random_values(random, count, -1, 1);
    const std::vector<double> y = random_values(random, count, -1, 1);
    const std::vector<double> of_x = precondition(problem, x);
    const std::vector<double> of_y = precondition(problem, y);
    BOOST_TEST_CONTEXT("seed " << seed << ", " << describe(problem)) {
      BOOST_TEST(report.sweeps <= 12);
      BOOST_TEST(problem.relative_residual(u) <= 1.01e-8);
      BOOST_TEST(std::abs(dot_of(x, of_y) - dot_of(y, of_x)) <=
                 1e-8 * std::sqrt(dot_of(x, of_x) * dot_of(y, of_y)));
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test::solvers
