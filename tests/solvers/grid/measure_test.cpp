// Tests that a grid solve converges only near a solution, and refuses a problem that has none.
#include <boost/test/unit_test.hpp>
#include <cmath>
#include <millrace/core/error.hpp>

#include "solvers/grid/support/memory_limits.hpp"
#include "solvers/grid/support/stencils.hpp"
#include "solvers/support/reports.hpp"
#include "solvers/support/schedules.hpp"
#include "support/messages.hpp"

namespace millrace::test::solvers {
namespace {

constexpr std::array variable_methods{Method::natural_variable_2d, Method::red_black_variable_3d};

/// The norm of the change that one simultaneous sweep makes to `field`.
double change_of(Trial trial, const std::vector<double>& field) {
  trial.field = field;
  const std::vector<double> before = plain_loop(trial, 0);
  const std::vector<double> after = plain_loop(trial, 1);
  const std::vector<Index> original =
      originals(trial.extents, trial.kind.rank, trial.kind.radius, trial.grid.borders);
  double norm = 0;
  for (Index cell = 0; cell < std::ssize(field); ++cell) {
    if (original[cell] == cell) norm = std::hypot(norm, after[cell] - before[cell]);
  }
  return norm;
}

/// The field of a plane with another value at all its unknowns.
std::vector<double> levelled(const Trial& trial, double value) {
  std::vector<double> field = trial.field;
  const Index rim = trial.kind.radius;
  for (Index i = rim; i < trial.extents[0] - rim; ++i)
    std::fill_n(&field[(i * trial.extents[1]) + rim], trial.extents[1] - (2 * rim), value);
  return field;
}

/// A system without a fixed border, in which the mean of f is raised to `mean`.
System closed(Method method, Border border, double mean, const Triple& unknowns = {6, 4, 4}) {
  System system = manufacture(method, {.unknowns = unknowns, .borders = border});
  for (double& value : system.f) value += mean;
  return system;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(grid_measures)

BOOST_AUTO_TEST_CASE(rows_with_huge_coefficients_do_not_hide_the_residual_of_the_others) {
  for (const Method method : variable_methods) {
    for (const Schedule schedule : all_schedules) {
      for (const LargeRows rows : {LargeRows::pinned_cell, LargeRows::conducting_side}) {
        BOOST_TEST_CONTEXT(method << ", " << name_of(schedule) << ", " << static_cast<int>(rows)) {
          const System system = with_large_rows(manufacture(method, {.unknowns = {7, 6, 3}}), rows);
          std::vector<double> u = system.start;
          const SolveReport report = relax(system, u, {.tolerance = 1e-6, .schedule = schedule}, 1);
          BOOST_TEST(report.converged());
          BOOST_TEST(report.measure == system.relative_residual(u),
                     boost::test_tools::tolerance(1e-6));
          BOOST_TEST(largest_distance(u, system.solution) < 1e-4);
          BOOST_TEST(relax(system, u, {.tolerance = 1e-6, .schedule = schedule}, 1).sweeps == 0);
        }
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(a_streamed_field_takes_both_residuals_in_one_streamed_pass) {
  const System whole =
      with_large_rows(oblong(Method::red_black_variable_3d, 150), LargeRows::pinned_cell);
  const auto solve = [&](Measure measure, SolveReport& report) {
    std::vector<double> u = whole.start;
    std::size_t bytes = 0;
    with_solver(streamed(whole, Schedule::tiled), u, 1, [&](AnySolver& solver) {
      report = solver.solve({.tolerance = 0, .measure = measure, .chunk = 2, .max_sweeps = 4});
      bytes = solver.statistics().bytes_to_device;
    });
    return bytes;
  };
  SolveReport report;
  const std::size_t for_one = solve(Measure::residual, report);
  BOOST_TEST(solve(Measure::relative_residual, report) == for_one);
  std::vector<double> u = whole.start;
  relax(whole, u, {.tolerance = 0, .max_sweeps = 4}, 1);
  BOOST_TEST(report.measure == whole.relative_residual(u), boost::test_tools::tolerance(1e-9));
}

BOOST_AUTO_TEST_CASE(a_bookmark_that_lacks_the_scaled_unit_goes_on_as_one_that_has_it) {
  const System system =
      with_large_rows(oblong(Method::red_black_variable_3d, 9), LargeRows::pinned_cell);
  std::vector<double> expected = system.start;
  const SolveReport unbroken = relax(system, expected, {.chunk = 2}, 1);
  std::vector<double> u = system.start;
  with_solver(system, u, 1, [&](AnySolver& solver) {
    Bookmark bookmark;
    solver.resume({.chunk = 2, .max_sweeps = 4}, bookmark);
    bookmark.scaled_unit = 0;
    BOOST_TEST(text_without_seconds(solver.resume({.chunk = 2}, bookmark)) ==
               text_without_seconds(unbroken));
  });
  BOOST_TEST(difference(u, expected) == "");
}

BOOST_AUTO_TEST_CASE(the_residual_of_a_linear_stencil_is_relative_to_that_at_zero_from_any_start) {
  for (const Stencil& stencil : {plane_star(), plane_star_with_windows()}) {
    for (const Borders& borders : {Borders(Border::fixed), Borders(Border::reflecting),
                                   Borders{Border::periodic, Border::fixed}}) {
      Trial trial = simple_trial(stencil.kind, {9, 8}, borders);
      trial.solves = true;
      trial.options.max_sweeps = 0;
      const double unit = change_of(trial, levelled(trial, 0));
      for (const auto& start :
           {trial.field, levelled(trial, 0), levelled(trial, 1e4), plain_loop(trial, 200)}) {
        BOOST_TEST_CONTEXT(stencil.kind << ", " << describe(trial) << ", " << start[30]) {
          Trial started = trial;
          started.field = start;
          BOOST_TEST(perform(stencil, started).report.measure == change_of(trial, start) / unit,
                     boost::test_tools::tolerance(1e-5));
        }
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(a_stencil_reaches_its_solution_from_a_start_that_hides_b_in_rounding) {
  for (const Stencil& stencil : {plane_star(), plane_star_of_radius_4()}) {
    Trial trial = simple_trial(stencil.kind, {9, 8});
    trial.solves = true;
    trial.options.tolerance = stencil.kind.is_float ? 1e-5 : 1e-8;
    const double unit = change_of(trial, levelled(trial, 0));
    for (const double start : {stencil.kind.is_float ? 0x1p24 : 0x1p52, 0x1p100}) {
      for (const Schedule schedule : {Schedule::plain, Schedule::tiled}) {
        BOOST_TEST_CONTEXT(stencil.kind << ", from " << start << ", " << name_of(schedule)) {
          trial.field = levelled(trial, start);
          trial.options.schedule = schedule;
          const SolveReport report = perform(stencil, trial).report;
          BOOST_TEST(report.converged());
          BOOST_TEST(change_of(trial, plain_loop(trial, report.sweeps)) / unit <
                     2 * trial.options.tolerance);
        }
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(a_stencil_that_is_not_linear_neither_stalls_nor_stops_early_from_afar) {
  const Stencil stencil = root_mean_square_line();
  Trial trial = simple_trial(stencil.kind, {8});
  trial.solves = true;
  trial.options.tolerance = 1e-11;
  // The squares of the solution are linear.
  std::vector<double> solution(trial.field.size());
  for (std::size_t i = 0; i < solution.size(); ++i)
    solution[i] = std::sqrt(1.0 + static_cast<double>(i));
  for (const double start : {1e3, 1e6, 1e10}) {
    BOOST_TEST_CONTEXT("from " << start) {
      trial.field = solution;
      std::fill(trial.field.begin() + 1, trial.field.end() - 1, start);
      const Outcome outcome = perform(stencil, trial);
      BOOST_TEST(outcome.report.converged());
      BOOST_TEST(largest_distance(outcome.memory, laid_out(trial, solution)) < 1e-9);
      // It does not go on until rounding ends all change.
      BOOST_TEST(outcome.report.measure > 1e-12);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_stencil_without_b_converges_relative_to_its_first_residual) {
  const Stencil stencil = plane_star_with_windows();
  Trial trial = simple_trial(stencil.kind, {9, 8});
  trial.solves = true;
  std::ranges::fill(trial.source, 0);
  std::ranges::fill(trial.field, 0);
  trial.field = levelled(trial, 1e4);
  const SolveReport report = perform(stencil, trial).report;
  BOOST_TEST(report.converged());
  BOOST_TEST(report.measure ==
                 change_of(trial, plain_loop(trial, report.sweeps)) / change_of(trial, trial.field),
             boost::test_tools::tolerance(1e-6));
}

BOOST_AUTO_TEST_CASE(a_solve_without_b_or_a_fixed_border_converges_again_from_its_result) {
  for (const Method method : {Method::red_black_2d, Method::red_black_variable_3d}) {
    for (const Border border : {Border::reflecting, Border::periodic}) {
      BOOST_TEST_CONTEXT(method << ", " << static_cast<int>(border)) {
        System system = closed(method, border, 0);
        std::ranges::fill(system.f, 0);
        std::vector<double> u = system.solution;
        for (double& value : u) value += 3;
        for (int call = 0; call < 2; ++call) BOOST_TEST(relax(system, u, {}).converged());
        BOOST_TEST(relax(system, u, {}).sweeps == 0);
        const std::vector<Index> cells = system.unknowns();
        for (const Index cell : cells) BOOST_TEST(std::abs(u[cell] - u[cells.front()]) < 1e-8);
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(a_problem_without_a_solution_is_refused_with_the_mean_of_f) {
  const auto check = [](const System& system, Measure measure) {
    std::vector<double> u = system.start;
    const std::string message = message_of<ArgumentError>(
        [&] { relax(system, u, {.tolerance = 1e-4, .measure = measure}); });
    BOOST_TEST(mentions(message, "no solution"));
    BOOST_TEST(mentions(message, "it is 0.25"));
    BOOST_TEST(difference(u, system.start) == "");
  };
  for (const Border border : {Border::reflecting, Border::periodic}) {
    for (const Method method : all_methods) {
      for (const Measure measure : all_measures) {
        BOOST_TEST_CONTEXT(method << ", " << name_of(measure)) {
          check(closed(method, border, 0.25), measure);
        }
      }
    }
    check(streamed(closed(Method::red_black_2d, border, 0.25, {200, 4}), Schedule::tiled),
          Measure::relative_residual);
  }
}

BOOST_AUTO_TEST_CASE(a_mean_of_f_is_no_obstacle_below_the_tolerance_or_with_one_cell_of_c) {
  System system = closed(Method::red_black_variable_3d, Border::reflecting, 1e-7);
  std::vector<double> u = system.start;
  BOOST_TEST(relax(system, u, {.tolerance = 1e-5}).converged());

  system = closed(Method::red_black_variable_3d, Border::reflecting, 0.25);
  BOOST_TEST(relax(system, u, {.tolerance = 0, .max_sweeps = 3}).sweeps == 3);
  system.c[system.cell(2, 2, 2)] = 10;
  BOOST_TEST(relax(system, u, {.tolerance = 1e-3}).converged());
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test::solvers
