// Tests that conjugate gradients take the textbook's iterations, and end with a true residual.
#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "solvers/sparse/support/checks.hpp"
#include "solvers/sparse/support/krylov.hpp"

namespace millrace::sparse::test {

BOOST_AUTO_TEST_SUITE(sparse_cg)

struct Poisson {
  Crs a = renumbered(is_fast_build ? mesh(20, 21) : mesh(11, 12));
  Values b = random_values(a.rows());
  Values start = random_values(a.rows(), 2);

  [[nodiscard]] Index iterations(const Preconditioning& preconditioning) const {
    Values x = start;
    const SolveReport report = cg_in(a, b, x, {}, preconditioning);
    BOOST_TEST(has_solved(report, a, b, x));
    return report.sweeps;
  }
};

BOOST_FIXTURE_TEST_CASE(the_iterates_are_those_of_a_serial_loop, Poisson) {
  for_each_of({jacobi,
               {.sweep = Sweep::symmetric, .order = Order::natural},
               {Method::sor, 1.25, Sweep::symmetric, Order::multicolour}},
              [&](const Relaxation& relaxation) {
                const SerialSweeps serial = oracle_of(AnySolver(a, relaxation), a, relaxation);
                for (const Index count : {0, 1, 9}) {
                  Values x = zeros(a);
                  const SolveReport report = cg_in(a, b, x, {.max_sweeps = count}, {relaxation});
                  BOOST_TEST(to_string(report.status) == "limit");
                  BOOST_TEST(report.sweeps == count);
                  BOOST_TEST(is_true(report, a, b, x));
                  BOOST_TEST(near(x, serial_cg(a, b, serial, count), 1e-10));
                }
              });
}

BOOST_FIXTURE_TEST_CASE(cg_stops_at_the_first_iteration_that_meets_the_tolerance, Poisson) {
  Values x = start;
  BOOST_TEST(!cg_in(a, b, x, {.max_sweeps = iterations({}) - 1}).converged());
  BOOST_TEST(relative_residual(a, b, x) > 1e-8);
}

BOOST_FIXTURE_TEST_CASE(symmetric_sweeps_need_fewer_iterations_than_jacobi, Poisson) {
  const Index with_jacobi = iterations({jacobi});
  const Index with_one = iterations({});
  BOOST_TEST(3 * with_one < 2 * with_jacobi);
  BOOST_TEST(iterations({.sweeps = 3}) < with_one);
}

BOOST_FIXTURE_TEST_CASE(cg_takes_a_preconditioner_of_the_users_own, Poisson) {
  // The diagonal is constant, so that Jacobi only scales.
  BOOST_TEST(iterations({.is_none = true}) == iterations({jacobi}));
}

BOOST_FIXTURE_TEST_CASE(cg_solves_a_negative_definite_matrix, Poisson) {
  const Index positive = iterations({});
  a = scaled(a, -1);
  b = scaled(b, -1);
  BOOST_TEST(iterations({}) == positive);
  BOOST_TEST(iterations({.is_none = true}) > positive);
}

BOOST_FIXTURE_TEST_CASE(cg_can_stop_at_an_absolute_residual, Poisson) {
  b = scaled(b, 1000);
  Values x = start;
  const SolveReport report = cg_in(a, b, x, {.tolerance = 1e-3, .measure = Measure::residual});
  BOOST_TEST(report.converged());
  BOOST_TEST(report.measure <= 1e-3);
  BOOST_TEST(report.measure == residual(a, b, x), tolerance(1e-6));
}

BOOST_FIXTURE_TEST_CASE(scales_whose_squares_leave_the_range_of_doubles_do_no_harm, Poisson) {
  Values x = zeros(a);
  const Index usual = cg_in(a, b, x).sweeps;
  for (const double scale : {1e-200, 1e200}) {
    for (const auto& [of_a, of_b] : {std::pair{1.0, scale}, {scale, 1.0}, {scale, scale}}) {
      x = zeros(a);
      const SolveReport report = cg_in(scaled(a, of_a), scaled(b, of_b), x);
      BOOST_TEST_CONTEXT("a times " << of_a << ", b times " << of_b) {
        BOOST_TEST(has_solved(report, scaled(a, of_a), scaled(b, of_b), x));
        BOOST_TEST(report.sweeps <= usual + 1);
      }
    }
  }
}

BOOST_FIXTURE_TEST_CASE(the_start_may_be_of_a_far_larger_scale_than_b, Poisson) {
  b = scaled(b, 1e-200);
  BOOST_TEST(cg_in(a, b, start, {.measure = Measure::residual}).converged());
  BOOST_TEST(residual(a, b, start) <= 1e-8);
}

BOOST_FIXTURE_TEST_CASE(without_a_right_hand_side_the_first_residual_is_the_unit, Poisson) {
  Values x = start;
  SolveReport report = cg_in(a, zeros(a), x);
  BOOST_TEST(report.converged());
  BOOST_TEST(residual(a, zeros(a), x) <= 1e-8 * residual(a, zeros(a), start));
  x = zeros(a);
  report = cg_in(a, zeros(a), x);
  BOOST_TEST(report.converged());
  BOOST_TEST(report.sweeps == 0);
  BOOST_TEST(same_bits(x, zeros(a)));
}

BOOST_AUTO_TEST_CASE(an_exact_solution_ends_cg_whatever_the_tolerance) {
  Values x;
  BOOST_TEST(cg_in(Crs(), {}, x).converged());
  x = {7};
  const SolveReport report = cg_in(from_dense({{4}}), {4}, x, {.tolerance = 0});
  BOOST_TEST(report.converged());
  BOOST_TEST(near(x, {1}));
}

BOOST_FIXTURE_TEST_CASE(floats_converge_above_their_floor_and_stall_at_it, Poisson) {
  Values x = start;
  BOOST_TEST(cg_in<float>(a, b, x, {.tolerance = 1e-4}).converged());
  BOOST_TEST(relative_residual(a, b, x) < 1.02e-4);
  x = start;
  const SolveReport report = cg_in<float>(a, b, x, {.tolerance = 1e-12, .max_sweeps = 5000});
  BOOST_TEST(to_string(report.status) == "limit");
  BOOST_TEST(report.stalled);
  const double truth = relative_residual(a, b, x);
  BOOST_TEST(truth < 1e-5);
  // The recurrence alone would go on falling.
  BOOST_TEST(report.measure > truth / 10);
}

BOOST_FIXTURE_TEST_CASE(time_a_stop_token_and_an_observer_can_end_cg, Poisson) {
  Values x = start;
  SolveReport report = cg_in(a, b, x, {.max_seconds = 0});
  BOOST_TEST(to_string(report.status) == "limit");
  BOOST_TEST(same_bits(x, start));

  std::stop_source source;
  report = cg_in(a, b, x, {.stop = source.get_token(), .observer = [&](const Check& check) {
                             if (check.sweeps == 3) source.request_stop();
                           }});
  BOOST_TEST(to_string(report.status) == "cancelled");
  BOOST_TEST(report.sweeps <= 4);
  BOOST_TEST(is_true(report, a, b, x));

  Values expected = start;
  cg_in(a, b, expected, {.max_sweeps = 3});
  x = start;
  const auto enough = [](const Check& check) {
    if (check.sweeps == 3) throw std::range_error("enough");
  };
  BOOST_CHECK_THROW(cg_in(a, b, x, {.observer = enough}), std::range_error);
  BOOST_TEST(near(x, expected));
}

BOOST_AUTO_TEST_CASE(a_breakdown_is_divergence_and_leaves_x_as_it_was) {
  // With Jacobi r·z is zero, and without it p·Ap is.
  const Crs a = from_dense({{1, 0}, {0, -1}});
  for (const bool is_none : {false, true}) {
    Values x = zeros(a);
    const SolveReport report = cg_in(a, {1, 1}, x, {}, {.relaxation = jacobi, .is_none = is_none});
    BOOST_TEST(to_string(report.status) == "diverged");
    BOOST_TEST(is_true(report, a, {1, 1}, x));
    BOOST_TEST(same_bits(x, zeros(a)));
  }
}

BOOST_AUTO_TEST_CASE(a_matrix_that_cg_cannot_solve_ends_it_early_with_the_best_iterate) {
  // With the signs of every other unknown changed, no row sum shows that the matrix is singular.
  Crs singular = floating_mesh(12, 11);
  for (double& value : singular.values) value = std::abs(value);
  for (const Crs& a : {skew_graph(30), singular}) {
    const Values b =
        combined(1, product(a, random_values(a.rows())), 1e-2, random_values(a.rows(), 2));
    for_each_of({jacobi, {.sweep = Sweep::symmetric}}, [&](const Relaxation& relaxation) {
      Values x = zeros(a);
      const SolveReport report = cg_in(a, b, x, {.max_sweeps = 20'000}, {relaxation});
      BOOST_TEST((to_string(report.status) == "diverged" || report.stalled));
      BOOST_TEST(is_true(report, a, b, x));
      for (Index count = 0; count < 40; count += 3) {
        Values other = zeros(a);
        cg_in(a, b, other, {.tolerance = 0, .max_sweeps = count}, {relaxation});
        BOOST_TEST(report.measure <= (1 + 1e-6) * relative_residual(a, b, other));
      }
    });
  }
}

BOOST_AUTO_TEST_CASE(a_limit_leaves_the_best_iterate_unless_that_is_the_start) {
  const Crs a = chain(60, -1, 2, -1);
  const Values b = random_values(a.rows());
  Index steps_back = 0;
  for (Index count = 1; count < 50; count += 4) {
    double best = infinite;
    const auto observer = [&](const Check& check) { best = std::min(best, check.measure); };
    Values x = zeros(a);
    const SolveReport report =
        cg_in(a, b, x, {.max_sweeps = count, .observer = observer}, {jacobi});
    BOOST_TEST(is_true(report, a, b, x));
    BOOST_TEST(report.sweeps + report.discarded_sweeps == count);
    BOOST_TEST(report.measure == best, tolerance(1e-9));
    steps_back += report.discarded_sweeps;
  }
  BOOST_TEST(steps_back > 0);

  Values x = zeros(a);
  const SolveReport report = cg_in(a, Values(a.rows(), 1), x, {.max_sweeps = 3}, {jacobi});
  BOOST_TEST(report.measure > 1);
  BOOST_TEST(report.sweeps == 3);
}

BOOST_FIXTURE_TEST_CASE(wrong_input_is_refused_and_x_stays_as_it_was, Poisson) {
  const auto refusal = [&](const Values& right_side, const Values& first,
                           const SolveOptions& options = {}, const Preconditioning& m = {}) {
    Values x = first;
    std::string message = message_of<ArgumentError>([&] { cg_in(a, right_side, x, options, m); });
    BOOST_TEST(same_bits(x, first));
    return message;
  };
  BOOST_TEST(mentions(refusal(b, start, {}, {gauss_seidel}), "symmetric"));
  BOOST_TEST(mentions(refusal(b, start, {}, {{.sweep = Sweep::backward}}), "symmetric"));
  BOOST_TEST(mentions(refusal(b, start, {.tolerance = -1}), "tolerance"));
  BOOST_TEST(mentions(refusal(random_values(77), start), "77"));
  BOOST_TEST(mentions(refusal(b, random_values(77)), "77"));
  for (const double bad : {not_a_number, -infinite}) {
    Values wrong = b;
    wrong.back() = bad;
    BOOST_TEST(mentions(refusal(wrong, start), "finite"));
    BOOST_TEST(mentions(refusal(b, wrong), "finite"));
  }
  BOOST_TEST(mentions(message_of<ArgumentError>([&] { cg_with_gaps_in_x(a); }), "gaps"));
  BOOST_TEST(mentions(message_of<ArgumentError>([&] { cg_with_x_as_b(a); }), "share"));
  ++a.columns;
  BOOST_TEST(mentions(refusal(b, start, {}, {.is_none = true}), "square"));
}

BOOST_AUTO_TEST_CASE(cg_refuses_arrays_that_a_data_region_has_mapped) {
  for (const ArrayInRegion held : {ArrayInRegion::values, ArrayInRegion::b, ArrayInRegion::x}) {
    const std::string message = message_of<ArgumentError>([&] { cg_in_region(held, mesh(3, 4)); });
    BOOST_TEST(mentions(message, "call cg outside the region"));
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::sparse::test
