// Tests the Laplace problem of Pawsey's GPU lesson, and others with constant coefficients.
#include <boost/test/unit_test.hpp>
#include <millrace/solvers.hpp>

#include "solvers/grid/support/laplace_plate.hpp"
#include "solvers/grid/support/weighted_stencil.hpp"

namespace millrace::test::solvers {
namespace {

struct LaplaceRun {
  SolveReport report;
  std::vector<double> field;
};

LaplaceRun run_laplace(Index n, Schedule schedule, const Executor& exec = Executor()) {
  Trial plate = plate_of(n);
  plate.options.schedule = schedule;
  const auto field = view_with<ViewOf<double, 2>>("T", plate.extents, plate.field);
  SolveReport report = solve(exec, field, jacobi(poisson(0)), plate.options);
  return {std::move(report), values_of(field)};
}

}  // namespace

Stencil laplace_stencil() {
  return {plate_kind,
          [](const Trial& trial, std::vector<double>& memory, const SolverCallback& use) {
            use_on_field<double, 2, Kokkos::LayoutRight, Kokkos::DefaultExecutionSpace>(
                trial, memory, jacobi(poisson(0)), use);
          }};
}

BOOST_AUTO_TEST_SUITE(laplace_lesson)

BOOST_AUTO_TEST_CASE(tiled_and_plain_schedules_stop_at_the_same_sweep_on_a_small_plate) {
  const LaplaceRun plain = run_laplace(24, Schedule::plain);
  const LaplaceRun tiled = run_laplace(24, Schedule::tiled);
  BOOST_TEST(tiled.report.converged());
  BOOST_TEST(tiled.report.sweeps == plain.report.sweeps);
  BOOST_TEST(difference(tiled.field, plain.field) == "");
}

BOOST_AUTO_TEST_CASE(another_instance_gives_the_same_field) {
  const Executor own(Kokkos::Experimental::partition_space(Kokkos::DefaultExecutionSpace{}, 1)[0]);
  const LaplaceRun on_own = run_laplace(40, Schedule::tiled, own);
  BOOST_TEST(difference(on_own.field, run_laplace(40, Schedule::tiled).field) == "");
}

BOOST_AUTO_TEST_CASE(the_full_plate_stops_at_sweep_2247) {
  if (!is_fast_build) return;
  const LaplaceRun run = run_laplace(full_plate, SolveOptions{}.schedule);
  check_full_plate(run.report, sum_of_unknowns(run.field));
}

BOOST_AUTO_TEST_CASE(the_full_plate_stops_at_sweep_2247_when_it_streams) {
  if (!is_fast_build) return;
  Trial plate = plate_of(full_plate);
  plate.placement = staged_under(24 << 20);
  const Outcome outcome = perform(laplace_stencil(), plate);
  BOOST_TEST(outcome.plan.streams);
  BOOST_TEST(outcome.statistics.peak_bytes <= plate.placement.memory_limit);
  check_full_plate(outcome.report, sum_of_unknowns(outcome.memory));
}

BOOST_AUTO_TEST_CASE(sor_in_floats_leaves_a_constant_as_it_is) {
  const ViewOf<float, 2> field("u", 102, 102);
  Kokkos::deep_copy(field, 1.3F);
  const std::vector<double> start = values_of(field);
  advance(Executor(), field, sor(poisson(0)), 20);
  BOOST_TEST(difference(values_of(field), start) == "");
}

BOOST_AUTO_TEST_CASE(a_tolerance_below_the_rounding_ends_as_stalled) {
  const ViewOf<float, 2> field("u", 14, 14);
  const SolveReport report = solve(Executor(), field, sor(poisson(1)));
  BOOST_TEST(to_string(report.status) == "limit");
  BOOST_TEST(report.stalled);
  BOOST_TEST(report.sweeps < 100'000);
  BOOST_TEST(report.measure < 1e-4);
}

BOOST_AUTO_TEST_CASE(omega_follows_the_least_shift_and_the_largest_conductivity) {
  const ViewOf<double, 2> field("u", 4, 4);
  // Only the four inner cells count.
  const auto array = view_with<ViewOf<double, 2>>("array", {4, 4, 1},
                                                  {0, 0, 0, 0, 0, 2, 3, 0, 0, 5, 4, 0, 9, 9, 9, 9});
  BOOST_TEST(omega_of(sor(helmholtz(1, array, array)), field) ==
             omega_of(sor(helmholtz(1, 2, 5)), field));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test::solvers
