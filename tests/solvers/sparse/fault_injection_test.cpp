// Tests sparse set-up and solves with a failure at each allocation and queue operation in turn.
#include "support/fault_injection.hpp"

#include "solvers/sparse/support/checks.hpp"
#include "solvers/sparse/support/failing_arrays.hpp"

namespace millrace::sparse::test {
namespace {

using millrace::test::CallOutcome;
using millrace::test::FailureMode;
using millrace::test::FaultInjection;

/// A solver that has failed serves the next attempt too.
void fail_each_step(const Crs& a, const Relaxation& relaxation, Form form, FailureMode how) {
  const Values b = random_values(a.rows());
  const SolveOptions options{.tolerance = 0, .chunk = 2, .max_sweeps = 3};
  CallOutcome expected;
  expected.before = expected.after = expected.right = random_values(a.rows(), 2);
  AnySolver sound(a, relaxation, {}, form);
  sound.solve(b, expected.right, options);
  BOOST_TEST(near(expected.right, oracle_of(sound, a, relaxation).advance(b, expected.before, 3)));
  BOOST_TEST(sound.summary().streamed == (form.memory_limit > 0));

  FaultInjection injection;
  form.injection = &injection;
  // A resident solver's arrays come from the device, which injects their failures itself.
  const FailingArrays arrays([&] { return form.memory_limit > 0 && injection.next_fails(); });
  std::optional<AnySolver> solver;
  injection.fail_at_each_point(how, [&] {
    CallOutcome outcome = expected;
    outcome.record_error_of([&] {
      if (!solver) solver.emplace(a, relaxation, SetUp{}, form);
      solver->solve(b, outcome.after, options);
      solver.reset();
    });
    return outcome;
  });
}

constexpr Form staged{
    .matrix_on_host = true, .b = Place::host, .x = Place::host, .staging = Staging::always};

}  // namespace

BOOST_AUTO_TEST_SUITE(sparse_fault_injection)

BOOST_AUTO_TEST_CASE(a_resident_solve_leaves_old_or_right_values_and_a_working_solver) {
  for (const FailureMode how : millrace::test::all_failure_modes)
    fail_each_step(mesh(20, 6, 2), gauss_seidel, staged, how);
}

BOOST_AUTO_TEST_CASE(a_streamed_solve_leaves_old_or_right_values_and_a_working_solver) {
  const Crs a = mesh(40, 6, 2);
  Form form = staged;
  form.memory_limit = 2 * a.bytes();
  fail_each_step(a, gauss_seidel, form, FailureMode::at_once);
  fail_each_step(a, jacobi, form, FailureMode::later);
  form.x = Place::device;
  fail_each_step(a, jacobi, form, FailureMode::permanently);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::sparse::test
