// Tests that a sparse solve stops where its options say, and reports the true measure of its x.
#include <cmath>
#include <stdexcept>

#include "solvers/sparse/support/checks.hpp"

namespace millrace::sparse::test {
namespace {

constexpr SetUp small_tiles{.tile_rows = 12, .sweeps_per_pass = 2};

double change(Measure measure, const Values& before, const Values& after) {
  double total = 0;
  for (const double step : combined(1, after, -1, before)) {
    total = measure == Measure::largest_change ? std::max(total, std::abs(step))
                                               : total + std::abs(step);
  }
  return total;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(sparse_stopping)

struct SmallMesh {
  Crs a = mesh(9, 4, 1.5);
  Values b = random_values(a.rows());
  Values start = random_values(a.rows(), 2);
};

BOOST_FIXTURE_TEST_CASE(tiled_stops_where_plain_does_and_tiled_norec_no_earlier, SmallMesh) {
  for_each_of(some_relaxations(), [&](const Relaxation& relaxation) {
    AnySolver solver(a, relaxation, small_tiles);
    for (const Measure measure : all_measures) {
      Values expected = start;
      const Index sweeps = solver.solve(b, expected, {1e-5, measure, Schedule::plain}).sweeps;
      for (const Index chunk : {0, 7}) {
        BOOST_TEST_CONTEXT(name_of(measure) << ", chunk " << chunk) {
          Values x = start;
          BOOST_TEST(solver.solve(b, x, {1e-5, measure, Schedule::tiled, chunk}).sweeps == sweeps);
          BOOST_TEST(same_bits(x, expected));
        }
      }
      Values x = start;
      BOOST_TEST(solver.solve(b, x, {1e-5, measure, Schedule::tiled_norec, 7}).sweeps ==
                 (sweeps + 6) / 7 * 7);
    }
  });
}

BOOST_FIXTURE_TEST_CASE(plain_stops_at_the_first_sweep_that_meets_the_tolerance, SmallMesh) {
  for_each_of(some_relaxations(), [&](const Relaxation& relaxation) {
    AnySolver solver(a, relaxation);
    const SerialSweeps serial = oracle_of(solver, a, relaxation);
    Index sweeps = 0;
    for (Values x = start; relative_residual(a, b, x) > 1e-8; ++sweeps) x = serial.advance(b, x, 1);
    Values x = start;
    const SolveReport report = solver.solve(b, x, {.schedule = Schedule::plain});
    BOOST_TEST(report.sweeps == sweeps);
    BOOST_TEST(std::ssize(report.history) == sweeps + 1);
  });
}

BOOST_FIXTURE_TEST_CASE(a_reported_residual_is_that_of_the_returned_x, SmallMesh) {
  for_methods_under(all_schedules, [&](const Relaxation& relaxation, Schedule schedule) {
    AnySolver solver(a, relaxation, small_tiles);
    for (const Index max_sweeps : {0, 4, 1000}) {
      for (const Measure measure : {Measure::residual, Measure::relative_residual}) {
        Values x = start;
        const SolveReport report = solver.solve(b, x,
                                                {.tolerance = 1e-3,
                                                 .measure = measure,
                                                 .schedule = schedule,
                                                 .max_sweeps = max_sweeps});
        const double unit = measure == Measure::residual ? 1 : norm(b);
        BOOST_TEST(report.measure == residual(a, b, x) / unit, tolerance(1e-6));
        BOOST_TEST(report.converged() == (report.measure <= 1e-3));
        BOOST_TEST((report.converged() || report.sweeps == max_sweeps));
        BOOST_TEST(report.sweeps <= max_sweeps);
      }
    }
  });
}

BOOST_FIXTURE_TEST_CASE(a_reported_change_is_that_of_the_last_sweep, SmallMesh) {
  for_methods_under(exact_schedules, [&](const Relaxation& relaxation, Schedule schedule) {
    AnySolver solver(a, relaxation, small_tiles);
    const SerialSweeps serial = oracle_of(solver, a, relaxation);
    for (const Measure measure : {Measure::largest_change, Measure::summed_change}) {
      Values x = start;
      const SolveReport report = solver.solve(b, x, {1e-2, measure, schedule, 4});
      BOOST_TEST_REQUIRE(report.converged());
      const Values before = serial.advance(b, start, report.sweeps - 1);
      BOOST_TEST(near(x, serial.advance(b, before, 1)));
      BOOST_TEST(report.measure == change(measure, before, x), tolerance(1e-6));
    }
  });
}

BOOST_FIXTURE_TEST_CASE(asynchronous_schedules_can_stop_at_a_small_change, SmallMesh) {
  for_methods_under(async_schedules, [&](const Relaxation& relaxation, Schedule schedule) {
    for (const Measure measure : {Measure::largest_change, Measure::summed_change}) {
      Values x = start;
      BOOST_TEST(
          AnySolver(a, relaxation, small_tiles).solve(b, x, {1e-7, measure, schedule}).converged());
      BOOST_TEST(relative_residual(a, b, x) < 1e-6);
    }
  });
}

BOOST_FIXTURE_TEST_CASE(without_a_right_hand_side_the_first_residual_is_the_unit, SmallMesh) {
  for_each_of(all_schedules, [&](Schedule schedule) {
    AnySolver solver(a, gauss_seidel);
    Values x = start;
    SolveReport report = solver.solve(zeros(a), x, {.schedule = schedule});
    BOOST_TEST(report.converged());
    BOOST_TEST(report.measure == residual(a, zeros(a), x) / residual(a, zeros(a), start),
               tolerance(1e-9));
    x = zeros(a);
    report = solver.solve(zeros(a), x, {.schedule = schedule});
    BOOST_TEST(report.converged());
    BOOST_TEST(report.sweeps == 0);
    BOOST_TEST(report.measure == 0);
  });
}

BOOST_FIXTURE_TEST_CASE(a_solve_that_starts_at_the_solution_takes_no_sweep, SmallMesh) {
  for_each_of(all_schedules, [&](Schedule schedule) {
    Values x = start;
    const SolveReport report = AnySolver(a).solve(product(a, start), x, {.schedule = schedule});
    BOOST_TEST(report.converged());
    BOOST_TEST(report.sweeps == 0);
    BOOST_TEST(same_bits(x, start));
  });
}

BOOST_FIXTURE_TEST_CASE(scales_whose_squares_leave_the_range_of_doubles_do_no_harm, SmallMesh) {
  for (const double scale : {1e-200, 1e200}) {
    for (const auto& [of_a, of_b] : {std::pair{1.0, scale}, {scale, 1.0}, {scale, scale}}) {
      const Crs far_a = scaled(a, of_a);
      const Values far_b = scaled(b, of_b);
      BOOST_TEST_CONTEXT("a times " << of_a << ", b times " << of_b) {
        for_each_of({jacobi, {Method::sor, {}, Sweep::forward, Order::multicolour}},
                    [&](const Relaxation& relaxation) {
                      AnySolver solver(far_a, relaxation, small_tiles);
                      BOOST_TEST(solver.summary().omega == AnySolver(a, relaxation).summary().omega,
                                 tolerance(1e-6));
                      for_each_of(all_schedules, [&](Schedule schedule) {
                        Values x = zeros(a);
                        const SolveReport report = solver.solve(far_b, x, {.schedule = schedule});
                        BOOST_TEST(has_solved(report, far_a, far_b, x));
                      });
                    });
      }
    }
  }
}

BOOST_FIXTURE_TEST_CASE(the_start_may_be_of_a_far_larger_scale_than_b, SmallMesh) {
  b = scaled(b, 1e-200);
  for_each_of(all_schedules, [&](Schedule schedule) {
    Values x = start;
    BOOST_TEST(AnySolver(a).solve(b, x, {1e-8, Measure::residual, schedule}).converged());
    BOOST_TEST(residual(a, b, x) <= 1e-8);
  });
}

BOOST_FIXTURE_TEST_CASE(one_solver_takes_right_hand_sides_of_any_scale_in_turn, SmallMesh) {
  AnySolver solver(a, gauss_seidel);
  for (const double scale : {1e200, 1e-200, 1.0}) {
    Values x = zeros(a);
    const SolveReport report = solver.solve(
        scaled(b, scale), x, {.tolerance = 1e-6 * scale, .measure = Measure::residual});
    BOOST_TEST(report.converged());
    BOOST_TEST(report.measure / residual(a, scaled(b, scale), x) == 1, tolerance(1e-6));
  }
}

BOOST_FIXTURE_TEST_CASE(a_tolerance_below_float_rounding_is_reported_as_a_stall, SmallMesh) {
  for_each_of(all_schedules, [&](Schedule schedule) {
    Values x = start;
    const SolveReport report =
        AnySolver(a, gauss_seidel, {}, {.types = Types::float_i32_u32})
            .solve(b, x, {.tolerance = 1e-12, .schedule = schedule, .max_sweeps = 20'000});
    BOOST_TEST(to_string(report.status) == "limit");
    BOOST_TEST(report.stalled);
    BOOST_TEST(relative_residual(a, b, x) < 1e-6);
  });
}

BOOST_FIXTURE_TEST_CASE(a_solve_ends_when_its_time_is_up, SmallMesh) {
  // It converges far too slowly to end by itself.
  const Crs slow = chain(2000, -1, 2, -1);
  const Values ones(slow.rows(), 1);
  for_each_of(all_schedules, [&](Schedule schedule) {
    AnySolver solver(slow, gauss_seidel);
    for (const double seconds : {0.0, 0.01}) {
      Values x = zeros(slow);
      const SolveReport report =
          solver.solve(ones, x, {.tolerance = 0, .schedule = schedule, .max_seconds = seconds});
      BOOST_TEST(to_string(report.status) == "limit");
      BOOST_TEST(report.sweeps < (seconds == 0 ? 1 : 1'000'000));
      BOOST_TEST(is_true(report, slow, ones, x));
    }
  });
}

BOOST_FIXTURE_TEST_CASE(a_cancelled_solve_returns_the_x_of_its_last_check, SmallMesh) {
  for_each_of(all_schedules, [&](Schedule schedule) {
    std::stop_source source;
    Values x = start;
    const SolveReport report = AnySolver(a, jacobi, small_tiles)
                                   .solve(b, x,
                                          {.schedule = schedule,
                                           .chunk = 2,
                                           .stop = source.get_token(),
                                           .observer = [&](const Check& check) {
                                             if (check.sweeps == 4) source.request_stop();
                                           }});
    BOOST_TEST(to_string(report.status) == "cancelled");
    BOOST_TEST(report.sweeps == 4);
    BOOST_TEST(is_true(report, a, b, x));
  });
}

BOOST_FIXTURE_TEST_CASE(if_the_observer_throws_x_keeps_its_latest_sweep, SmallMesh) {
  for (const Place place : {Place::device, Place::strided_on_host}) {
    for_methods_under(all_schedules, [&](const Relaxation& relaxation, Schedule schedule) {
      AnySolver solver(a, relaxation, small_tiles, {.x = place});
      double last = 0;
      const auto observer = [&](const Check& check) {
        last = check.measure;
        if (check.sweeps == 3) throw std::range_error("enough");
      };
      Values x = start;
      BOOST_CHECK_THROW(
          solver.solve(b, x, {.schedule = schedule, .chunk = 3, .observer = observer}),
          std::range_error);
      BOOST_TEST(relative_residual(a, b, x) == last, tolerance(1e-6));
      const SolveReport report = solver.solve(b, x, {.schedule = schedule});
      BOOST_TEST(has_solved(report, a, b, x));
    });
  }
}

BOOST_FIXTURE_TEST_CASE(one_call_sets_up_and_solves, SmallMesh) {
  for_each_of(all_schedules, [&](Schedule schedule) {
    Values x = start;
    const SolveReport report = solve_in_one_call(a, b, x, jacobi, {.schedule = schedule});
    BOOST_TEST(has_solved(report, a, b, x));
    if (!is_exact(schedule)) return;
    BOOST_TEST(near(x, SerialSweeps(a, jacobi).advance(b, start, report.sweeps)));
  });
}

BOOST_AUTO_TEST_CASE(a_residual_that_stays_level_while_a_front_crosses_the_matrix_has_not_stalled) {
  const Crs a = chain(1500, -1, 1, 0);
  Values b = zeros(a);
  b.front() = 1;
  Values x = zeros(a);
  const SolveReport report = AnySolver(a, jacobi).solve(b, x);
  BOOST_TEST(has_solved(report, a, b, x));
  BOOST_TEST(report.sweeps == 1500);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::sparse::test
