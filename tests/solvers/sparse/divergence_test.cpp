// Tests that a diverging sparse solve ends early, and leaves the caller the best finite iterate.
#include "solvers/sparse/support/checks.hpp"

namespace millrace::sparse::test {
namespace {

/// One eigenvalue is negative, so that the residual falls for a while before it grows.
Crs indefinite_mesh() { return mesh(7, 7, -0.625); }

SolveReport diverge(const Crs& a, const Relaxation& relaxation, Schedule schedule,
                    const Form& form = {}) {
  const Values b = random_values(a.rows());
  const Values start = random_values(a.rows(), 2);
  const Index sweeps_per_pass = relaxation.order == Order::natural ? 1 : 2;
  AnySolver solver(a, relaxation, {Schedule::tiled, 16, sweeps_per_pass}, form);
  double best = infinite;
  Values x = start;
  SolveReport report = solver.solve(
      b, x, {.schedule = schedule, .first_chunk = 4, .observer = [&](const Check& check) {
               best = std::min(best, check.measure);
             }});
  BOOST_TEST(to_string(report.status) == "diverged");
  BOOST_TEST(report.sweeps + report.discarded_sweeps < 5000);
  BOOST_TEST(is_finite(x));
  BOOST_TEST(report.measure == relative_residual(a, b, x), tolerance(100 * rounding_of(form)));
  BOOST_TEST(report.measure <= report.history.front().measure);
  BOOST_TEST(report.history.back().sweeps == report.sweeps);
  // An asynchronous schedule keeps only a check that is better by a thousandth.
  BOOST_TEST(report.measure <= (is_exact(schedule) ? 1 : 1.002) * best);
  if (is_exact(schedule)) BOOST_TEST(same_bits(x, solver.advanced(b, start, report.sweeps)));
  return report;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(sparse_divergence)

BOOST_AUTO_TEST_CASE(a_residual_that_falls_and_then_grows_leaves_x_at_its_lowest_check) {
  for_methods_under(all_schedules, [](const Relaxation& relaxation, Schedule schedule) {
    BOOST_TEST(diverge(indefinite_mesh(), relaxation, schedule).sweeps > 0);
  });
}

BOOST_AUTO_TEST_CASE(a_residual_that_grows_at_once_leaves_x_as_it_was) {
  for_methods_under(all_schedules, [](const Relaxation& relaxation, Schedule schedule) {
    BOOST_TEST(diverge(chain(60, 9, 1, -7), relaxation, schedule).sweeps == 0);
  });
}

BOOST_AUTO_TEST_CASE(an_overflow_within_one_sweep_leaves_x_as_it_was) {
  for_each_of(all_schedules, [](Schedule schedule) {
    for (const Types types : {Types::double_i32_i32, Types::float_i32_u32}) {
      const Crs a = chain(100, 0x1p40, 1, -0x1p40);
      BOOST_TEST(diverge(a, {.order = Order::natural}, schedule, {.types = types}).sweeps == 0);
    }
  });
}

BOOST_AUTO_TEST_CASE(the_best_iterate_comes_back_to_wherever_x_is) {
  for (const Place place : all_places) {
    const Form form{.x = place};
    BOOST_TEST_CONTEXT(describe(form)) {
      diverge(indefinite_mesh(), gauss_seidel, Schedule::tiled_norec, form);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_growing_change_per_sweep_is_reported_as_divergence) {
  for (const Crs& a : {indefinite_mesh(), chain(100, 1e200, 1, 1e200)}) {
    for_each_of(all_schedules, [&](Schedule schedule) {
      for (const Measure measure : {Measure::largest_change, Measure::summed_change}) {
        Values x = zeros(a);
        const SolveReport report =
            AnySolver(a, gauss_seidel)
                .solve(random_values(a.rows()), x,
                       {.measure = measure, .schedule = schedule, .max_sweeps = 5000});
        BOOST_TEST(to_string(report.status) == "diverged");
        BOOST_TEST(is_finite(x));
        for (const Check& check : report.history) BOOST_TEST(report.measure <= check.measure);
        BOOST_TEST((report.sweeps > 0 || norm(x) == 0));
      }
    });
  }
}

BOOST_AUTO_TEST_CASE(a_residual_that_grows_only_at_first_is_no_divergence) {
  const Crs a = chain(100, -1, 2, -1);
  const Values b(a.rows(), 1);
  for_each_of(exact_schedules, [&](Schedule schedule) {
    Values x = zeros(a);
    const SolveReport report = AnySolver(a, {Method::sor, 1.94, Sweep::forward, Order::multicolour})
                                   .solve(b, x, {.tolerance = 1e-4, .schedule = schedule});
    BOOST_TEST(report.history.at(1).measure > 1);
    BOOST_TEST(report.converged());
  });
}

BOOST_AUTO_TEST_CASE(a_solver_that_has_diverged_is_as_good_as_new) {
  const Crs a = cliques(10);
  const Values b = random_values(a.rows());
  for_each_of(all_schedules, [&](Schedule schedule) {
    AnySolver solver(a, jacobi);
    const Values fresh = solver.advanced(b, b, 3);
    Values x = zeros(a);
    BOOST_TEST(!solver.solve(b, x, {.schedule = schedule, .chunk = 2000}).converged());
    BOOST_TEST(same_bits(solver.advanced(b, b, 3), fresh));
  });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::sparse::test
