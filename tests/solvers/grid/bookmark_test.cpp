// Tests that a grid solve resumed from its field and its bookmark ends as an unbroken one does.
#include <atomic>
#include <boost/test/unit_test.hpp>
#include <millrace/core/error.hpp>

#include "solvers/grid/support/memory_limits.hpp"
#include "solvers/grid/support/stencils.hpp"
#include "solvers/support/reports.hpp"
#include "solvers/support/schedules.hpp"

namespace millrace::test::solvers {
namespace {

void check_pieces(const System& system, const SolveOptions& options) {
  std::vector<double> expected = system.start;
  const SolveReport unbroken = relax(system, expected, options);
  std::vector<double> u = system.start;
  const SolveReport report = relax_in_pieces(system, u, options);
  BOOST_TEST(report.history.size() > 1U);
  BOOST_TEST(text_without_seconds(report) == text_without_seconds(unbroken));
  BOOST_TEST(difference(u, expected) == "");
}

SolveReport resumed(const System& system, std::vector<double>& u, const SolveOptions& options,
                    Bookmark& bookmark) {
  SolveReport report;
  with_solver(system, u, {}, [&](AnySolver& solver) { report = solver.resume(options, bookmark); });
  return report;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(grid_bookmarks)

BOOST_AUTO_TEST_CASE(a_solve_in_pieces_equals_an_unbroken_one) {
  for (const Method method : all_methods) {
    const System system = oblong(method, 9, Border::periodic);
    for (const Schedule schedule : exact_schedules) {
      for (const Measure measure : all_measures) {
        BOOST_TEST_CONTEXT(method << ", " << name_of(schedule) << ", " << name_of(measure)) {
          check_pieces(
              system,
              {.tolerance = 1e-3, .measure = measure, .schedule = schedule, .first_chunk = 2});
        }
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(a_streamed_solve_in_pieces_equals_an_unbroken_one) {
  for (const Schedule schedule : exact_schedules) {
    const System system = streamed(oblong(Method::red_black_2d, 150), schedule);
    for (const Measure measure : {Measure::relative_residual, Measure::largest_change}) {
      BOOST_TEST_CONTEXT(name_of(schedule) << ", " << name_of(measure)) {
        check_pieces(system, {.measure = measure, .schedule = schedule, .first_chunk = 2});
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(without_a_source_the_residual_stays_relative_to_the_very_first) {
  System system = manufacture(Method::red_black_2d);
  std::fill(system.f.begin(), system.f.end(), 0);
  std::fill(system.start.begin(), system.start.end(), 0);
  system.start[system.cell(2, 3)] = 1;
  check_pieces(system, {.chunk = 5});
}

BOOST_AUTO_TEST_CASE(the_bookmark_of_another_measure_is_refused) {
  const System system = manufacture(Method::natural_variable_2d);
  std::vector<double> u = system.start;
  with_solver(system, u, {}, [](AnySolver& solver) {
    Bookmark bookmark;
    solver.resume({.measure = Measure::largest_change, .max_sweeps = 3}, bookmark);
    BOOST_CHECK_THROW(solver.resume({}, bookmark), ArgumentError);
  });
}

BOOST_AUTO_TEST_CASE(max_sweeps_includes_the_sweeps_before_a_resume) {
  const System system = manufacture(Method::jacobi_2d);
  std::vector<double> u = system.start;
  Bookmark bookmark;
  for (const Index max_sweeps : {10, 10, 25}) {
    const SolveReport report = resumed(system, u, {.max_sweeps = max_sweeps}, bookmark);
    BOOST_TEST(to_string(report.status) == "limit");
    BOOST_TEST(report.sweeps == max_sweeps);
    BOOST_TEST(difference(u, swept(system, max_sweeps)) == "");
  }
  BOOST_TEST(resumed(system, u, {.max_sweeps = 5}, bookmark).sweeps == 25);
}

BOOST_AUTO_TEST_CASE(resuming_a_finished_solve_changes_nothing) {
  const System system = oblong(Method::red_black_2d, 9);
  for (const Schedule schedule : all_schedules) {
    for (const Measure measure : all_measures) {
      BOOST_TEST_CONTEXT(name_of(schedule) << ", " << name_of(measure)) {
        const SolveOptions options{.measure = measure, .schedule = schedule};
        std::vector<double> u = system.start;
        Bookmark bookmark;
        const SolveReport first = resumed(system, u, options, bookmark);
        const std::vector<double> solved = u;
        BOOST_TEST(first.converged());
        BOOST_TEST(text_without_seconds(resumed(system, u, options, bookmark)) ==
                   text_without_seconds(first));
        BOOST_TEST(difference(u, solved) == "");
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(a_stop_within_a_chunk_goes_back_to_the_last_check) {
  constexpr Index cells = 2000;
  std::stop_source source;
  std::atomic<Index> updates_left = 0;
  const std::function<void()> hook = [&] {
    if (--updates_left == 0) source.request_stop();
  };
  const Stencil stencil = hooked_line(hook);
  for (const Placement& placement : {Placement{}, staged_under(cells * sizeof(double))}) {
    for (const Schedule schedule : exact_schedules) {
      BOOST_TEST_CONTEXT(name_of(schedule) << ", limit " << placement.memory_limit) {
        Trial trial = simple_trial(stencil.kind, {cells});
        trial.grid.sweeps_per_pass = trial.grid.depth = 4;
        trial.placement = placement;
        trial.solves = true;
        trial.options = {.measure = Measure::largest_change, .schedule = schedule, .chunk = 30};
        const Outcome unbroken = perform(stencil, trial);

        source = {};
        updates_left = 45 * cells;
        trial.options.stop = source.get_token();
        std::vector<double> memory = laid_out(trial, trial.field);
        Bookmark bookmark;
        SolveReport report;
        const auto resume = [&](AnySolver& solver) {
          report = solver.resume(trial.options, bookmark);
        };
        stencil.with_solver(trial, memory, resume);
        BOOST_TEST(to_string(report.status) == "cancelled");
        BOOST_TEST(report.sweeps > 0);
        if (schedule != Schedule::plain) BOOST_TEST(report.sweeps % 30 == 0);

        trial.options.stop = {};
        stencil.with_solver(trial, memory, resume);
        report.discarded_sweeps = unbroken.report.discarded_sweeps;
        BOOST_TEST(text_without_seconds(report) == text_without_seconds(unbroken.report));
        BOOST_TEST(difference(memory, unbroken.memory) == "");
      }
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test::solvers
