// Tests that multigrid has the measures, bookmarks and errors of any other method, and that its
// preconditioner is symmetric.
#include <millrace/core/error.hpp>

#include "solvers/multigrid/problems.hpp"
#include "support/fault_injection.hpp"
#include "support/messages.hpp"

namespace millrace::test::solvers {
namespace {

MultigridProblem small_problem(Medium medium) {
  Random random(7);
  MultigridProblem problem = unit_problem({26, 19}, {Border::fixed, Border::periodic});
  set_medium(random, problem, medium);
  fit_solution(random, problem);
  return problem;
}

template <class Exception = ArgumentError>
std::string refusal_of(const MultigridProblem& problem) {
  std::vector<double> u = problem.start;
  const std::string message = message_of<Exception>([&] { run_multigrid(problem, u); });
  BOOST_TEST((u == problem.start));
  return message;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(multigrid_solver)

BOOST_AUTO_TEST_CASE(advance_and_every_schedule_take_the_same_cycles) {
  for (const Medium medium : {Medium::constant, Medium::islands}) {
    const MultigridProblem problem = small_problem(medium);
    std::vector<double> expected = problem.start;
    with_multigrid(problem, expected, [](AnySolver& solver) { solver.advance(3); });
    for (const Schedule schedule : {Schedule::plain, Schedule::tiled, Schedule::async}) {
      std::vector<double> u = problem.start;
      const SolveReport report = run_multigrid(problem, u, {.schedule = schedule, .max_sweeps = 3});
      BOOST_TEST(report.history.size() == 4U);
      BOOST_TEST((u == expected));
    }
  }
}

BOOST_AUTO_TEST_CASE(a_change_and_a_measure_of_the_user_end_a_solve_too) {
  const MultigridProblem problem = small_problem(Medium::smooth);
  std::vector<double> u = problem.start;
  const SolveReport report =
      run_multigrid(problem, u, {.tolerance = 1e-6, .measure = Measure::largest_change});
  MultigridProblem before = problem;
  before.solution = problem.start;
  run_multigrid(problem, before.solution, {.max_sweeps = report.sweeps - 1});
  BOOST_TEST(report.converged());
  BOOST_TEST(report.measure == largest_error(before, u));

  u = problem.start;
  with_multigrid(problem, u, [&](AnySolver& solver) {
    const auto error = [&](const std::vector<double>& field) {
      return largest_error(problem, field);
    };
    BOOST_TEST(solver.solve({.tolerance = 1e-5}, error).converged());
  });
  BOOST_TEST(largest_error(problem, u) <= 1e-5);
}

BOOST_AUTO_TEST_CASE(a_solve_resumes_from_its_bookmark) {
  for (const Medium medium : {Medium::constant, Medium::smooth}) {
    const MultigridProblem problem = small_problem(medium);
    std::vector<double> whole = problem.start;
    run_multigrid(problem, whole);
    std::vector<double> u = problem.start;
    Bookmark bookmark;
    SolveReport report;
    for (int calls = 1; calls <= 15 && !report.converged(); ++calls) {
      with_multigrid(problem, u, [&](AnySolver& solver) {
        report = solver.resume({.max_seconds = 0}, bookmark);
      });
      BOOST_TEST(report.sweeps == calls);
    }
    BOOST_TEST(problem.relative_residual(u) <= 1e-8);
    // Conjugate gradients start anew in each call.
    BOOST_TEST((u == whole) == (medium == Medium::constant));
  }
}

BOOST_AUTO_TEST_CASE(bad_input_is_refused_and_changes_nothing) {
  MultigridProblem problem = small_problem(Medium::smooth);
  problem.options.pre_sweeps = 9;
  BOOST_TEST(mentions(refusal_of(problem), "from 0 to 8"));
  problem.options = {};
  problem.a[problem.cell(4, 5)] = HUGE_VAL;
  BOOST_TEST(mentions(refusal_of(problem), "a coefficient is not finite"));
  problem = unit_problem({9, 8}, Border::reflecting);
  std::ranges::fill(problem.start, 2);
  BOOST_TEST(mentions(refusal_of(problem), "has no solution"));
  problem = small_problem(Medium::constant);
  problem.f[problem.cell(4, 5)] = NAN;
  BOOST_TEST(mentions(refusal_of(problem), "at (4, 5)"));
  problem = unit_problem({5, 6, 7});
  problem.is_float = true;
  std::ranges::fill(problem.a, 1e-50);
  BOOST_TEST(mentions(refusal_of(problem), "the diagonal is zero"));
  problem = small_problem(Medium::constant);
  problem.placement = staged_under(4096);
  BOOST_TEST(mentions(refusal_of<MemoryLimitError>(problem), "multigrid on field \"u\""));
}

BOOST_AUTO_TEST_CASE(after_a_failure_a_host_field_has_its_old_or_its_final_values) {
  for (const Medium medium : {Medium::constant, Medium::islands}) {
    MultigridProblem problem = small_problem(medium);
    CallOutcome expected;
    expected.before = expected.after = expected.right = problem.start;
    run_multigrid(problem, expected.right, {.max_sweeps = 1});
    FaultInjection injection;
    problem.placement = staged_whole;
    problem.placement.injection = &injection;
    injection.fail_at_each_point(FailureMode::at_once, [&] {
      CallOutcome outcome = expected;
      outcome.record_error_of([&] { run_multigrid(problem, outcome.after, {.max_sweeps = 1}); });
      return outcome;
    });
  }
}

BOOST_AUTO_TEST_CASE(the_preconditioner_is_symmetric_and_positive) {
  for (int seed = 0; seed < seeds(80); ++seed) {
    Random random(seed);
    MultigridProblem problem = random_shape(random);
    set_medium(random, problem, random.pick({Medium::constant, Medium::islands}));
    const auto sweeps = static_cast<int>(random.between(1, 3));
    problem.options = {random.pick({Cycle::v, Cycle::w}), sweeps, sweeps};
    const Index count = std::ssize(problem.unknowns());
    const std::vector<double> x = random_values(random, count, -1, 1);
    const std::vector<double> y = random_values(random, count, -1, 1);
    const std::vector<double> of_x = precondition(problem, x);
    const std::vector<double> of_y = precondition(problem, y);
    BOOST_TEST_CONTEXT(describe(problem)) {
      BOOST_TEST((dot_of(x, of_x) > 0 || count == 1));
      BOOST_TEST(std::abs(dot_of(x, of_y) - dot_of(y, of_x)) <=
                 1e-8 * std::sqrt(dot_of(x, of_x) * dot_of(y, of_y)));
    }
  }
}

BOOST_AUTO_TEST_CASE(the_preconditioner_refuses_an_unsymmetric_cycle_and_a_wrong_vector) {
  MultigridProblem problem = small_problem(Medium::constant);
  const auto message = [&] {
    return message_of<ArgumentError>([&] { precondition(problem, {1, 2, 3}); });
  };
  BOOST_TEST(mentions(message(), "a list of its 494 unknowns"));
  problem.options.post_sweeps = 1;
  BOOST_TEST(mentions(message(), "must be symmetric"));
}

BOOST_AUTO_TEST_CASE(the_preconditioner_checks_the_border_cells_that_it_reads) {
  MultigridProblem problem = small_problem(Medium::smooth);
  const std::vector<double> ones(problem.unknowns().size(), 1);
  const std::vector<double> expected = precondition(problem, ones);
  problem.a[problem.cell(3, 20)] = NAN;
  BOOST_TEST((precondition(problem, ones) == expected));
  problem.a[problem.cell(0, 3)] = NAN;
  BOOST_TEST(
      mentions(message_of<ArgumentError>([&] { precondition(problem, ones); }), "not finite"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test::solvers
