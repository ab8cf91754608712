// Tests that a few rows with large entries do not hide the others from the relative residual.
#include <cmath>

#include "solvers/sparse/support/checks.hpp"
#include "solvers/sparse/support/krylov.hpp"

namespace millrace::sparse::test {
namespace {

/// A penalty holds the first line of a mesh at 1, which is then the solution everywhere.
struct Penalised {
  static constexpr Index width = 8;
  Crs a = floating_mesh(4, width);
  Values b = zeros(a);
  Values ones = Values(a.rows(), 1);

  explicit Penalised(int exponent) {
    for (Index row = 0; row < width; ++row) {
      b[row] = std::ldexp(1, exponent);
      a.values[a.position(row, row)] += b[row];
    }
  }
};

}  // namespace

BOOST_AUTO_TEST_SUITE(sparse_scaling)

BOOST_AUTO_TEST_CASE(each_schedule_solves_the_rows_beside_a_penalty) {
  for (const int exponent : {20, 100, 900}) {
    const Penalised problem(exponent);
    for_methods_under(all_schedules, [&](const Relaxation& relaxation, Schedule schedule) {
      Values x = zeros(problem.a);
      const SolveReport report = AnySolver(problem.a, relaxation, {schedule, 12})
                                     .solve(problem.b, x, {.schedule = schedule});
      BOOST_TEST(has_solved(report, problem.a, problem.b, x));
      BOOST_TEST(near(x, problem.ones, 1e-6));
    });
  }
}

BOOST_AUTO_TEST_CASE(cg_solves_the_rows_beside_a_penalty) {
  for (const int exponent : {20, 40, 60, 100, 300, 900}) {
    const Penalised problem(exponent);
    for_each_of({jacobi, {.sweep = Sweep::symmetric}}, [&](const Relaxation& relaxation) {
      BOOST_TEST_CONTEXT("a penalty of 2^" << exponent) {
        Values x = zeros(problem.a);
        BOOST_TEST(
            has_solved(cg_in(problem.a, problem.b, x, {}, {relaxation}), problem.a, problem.b, x));
        BOOST_TEST(near(x, problem.ones, 1e-6));
      }
    });
  }
}

BOOST_AUTO_TEST_CASE(solves_in_floats_reach_the_rows_beside_a_penalty) {
  const Penalised problem(100);
  const SolveOptions options{.tolerance = 1e-5};
  Values x = zeros(problem.a);
  BOOST_TEST(AnySolver(problem.a, {}, {}, {.types = Types::float_i32_u32})
                 .solve(problem.b, x, options)
                 .converged());
  BOOST_TEST(near(x, problem.ones, 1e-3));
  x = zeros(problem.a);
  BOOST_TEST(cg_in<float>(problem.a, problem.b, x, options).converged());
  BOOST_TEST(near(x, problem.ones, 1e-3));
}

BOOST_AUTO_TEST_CASE(a_streamed_solve_reaches_the_rows_beside_a_penalty) {
  Crs a = mesh(100, 4, 4);
  a.values[a.position(7, 7)] = 0x1p100;
  const Values ones(a.rows(), 1);
  const Values b = product(a, ones);
  const Form streamed{
      .matrix_on_host = true, .staging = Staging::always, .memory_limit = 2 * a.bytes()};
  for_each_of(all_schedules, [&](Schedule schedule) {
    AnySolver solver(a, gauss_seidel, {}, streamed);
    Values x = zeros(a);
    BOOST_TEST(has_solved(solver.solve(b, x, {.schedule = schedule}), a, b, x));
    BOOST_TEST(near(x, ones, 1e-6));
    BOOST_TEST(solver.summary().streamed);
  });
}

BOOST_AUTO_TEST_CASE(the_error_of_all_x_is_small_however_two_blocks_and_their_rows_are_scaled) {
  // The first block converges long before the second.
  const Crs fast = mesh(8, 8, 4);
  const Crs slow = mesh(8, 8);
  for (const double rows : {1e-12, 1.0, 1e12}) {
    const Crs a = side_by_side(scaled(fast, rows), slow);
    for (const double size : {1e-12, 1.0, 1e12}) {
      BOOST_TEST_CONTEXT("rows times " << rows << ", and a solution of " << size) {
        Values solution(a.rows(), 1);
        std::fill_n(solution.begin(), fast.rows(), size);
        const Values b = product(a, solution);
        Values x = zeros(a);
        BOOST_TEST(AnySolver(a).solve(b, x).converged());
        BOOST_TEST(near(x, solution, 2e-7));
        x = zeros(a);
        BOOST_TEST(cg_in(a, b, x).converged());
        BOOST_TEST(near(x, solution, 2e-7));
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(an_absolute_residual_is_not_scaled) {
  const Penalised problem(20);
  const SolveOptions options{.tolerance = 0, .measure = Measure::residual, .max_sweeps = 3};
  Values x = zeros(problem.a);
  double measure = AnySolver(problem.a).solve(problem.b, x, options).measure;
  BOOST_TEST(measure == residual(problem.a, problem.b, x), tolerance(1e-6));
  measure = cg_in(problem.a, problem.b, x, options).measure;
  BOOST_TEST(measure == residual(problem.a, problem.b, x), tolerance(1e-6));
}

BOOST_AUTO_TEST_CASE(a_solution_is_converged_at_once) {
  const Penalised problem(100);
  Values x = problem.ones;
  BOOST_TEST(AnySolver(problem.a).solve(problem.b, x, {.max_sweeps = 0}).converged());
  BOOST_TEST(cg_in(problem.a, problem.b, x, {.max_sweeps = 0}).converged());
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::sparse::test
