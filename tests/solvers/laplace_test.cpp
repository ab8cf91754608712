// The Laplace problem of Pawsey's GPU lesson, and others with numbers for coefficients.

#include <boost/test/unit_test.hpp>
#include <millrace/solvers.hpp>

#include "solvers/arrays.hpp"

namespace millrace::test::solvers {
namespace {

struct LaplaceRun {
  SolveReport report;
  std::vector<double> field;
};

LaplaceRun run_laplace(Index n, Schedule schedule, const Executor& exec = Executor()) {
  const Index side = n + 2;
  std::vector<double> start(side * side);
  for (Index i = 0; i < side; ++i) {
    start[(i * side) + n + 1] = start[((n + 1) * side) + i] =
        128.0 * static_cast<double>(i) / static_cast<double>(n);
  }
  const auto field = view_with<ViewOf<double, 2>>("T", {side, side, 1}, start);
  const SolveOptions options{
      .tolerance = 0.02, .measure = Measure::largest_change, .schedule = schedule};
  SolveReport report = solve(exec, field, jacobi(poisson(0)), options);
  return {std::move(report), values_of(field)};
}

}  // namespace

BOOST_AUTO_TEST_SUITE(laplace_lesson)

BOOST_AUTO_TEST_CASE(a_small_plate_stops_where_plain_does) {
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
  constexpr Index n = 2048;
  const LaplaceRun run = run_laplace(n, SolveOptions{}.schedule);
  double sum = 0;
  for (Index i = 1; i <= n; ++i) {
    for (Index j = 1; j <= n; ++j) sum += run.field[(i * (n + 2)) + j];
  }
  BOOST_TEST(run.report.converged());
  BOOST_TEST(run.report.sweeps == 2247);
  BOOST_TEST(run.report.measure == 0.019996798623, boost::test_tools::tolerance(1e-10));
  BOOST_TEST(sum / (n * n) == 1.62029696980274, boost::test_tools::tolerance(1e-10));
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
