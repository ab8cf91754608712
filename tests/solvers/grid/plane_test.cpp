// Tests that simultaneous sweeps in 1D and 2D give the bits of a serial loop, in any memory space.
#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>

#include "solvers/grid/support/weighted_stencil.hpp"
#include "support/loops.hpp"

namespace millrace::test::solvers {
namespace {

using WideStar = Weighted<Point<double, 2, 2>, Window<const double, 2>>;
using HostPlane = ViewOf<double, 2, Kokkos::LayoutRight, Kokkos::HostSpace>;

template <class Test>
void for_wide_star_trials(const Test& test) {
  for (int seed = 0; seed < seeds(is_fast_build ? 10 : 3); ++seed) {
    Random random(seed);
    const Trial trial = random_trial(random, kind_of<WideStar>(), Size::small);
    BOOST_TEST_CONTEXT("seed " << seed << ": " << describe(trial)) { test(trial, random); }
  }
}

}  // namespace

Stencil line_of_radius_2() { return stencil_of<Weighted<Point<double, 1, 2>>>(); }

Stencil plane_star() { return stencil_of<Weighted<Point<double, 2>>>(); }

Stencil plane_box_with_views() {
  using Update = Weighted<Point<float, 2, 1, Shape::box>, ViewOf<float, 2, Kokkos::LayoutLeft>>;
  return stencil_of<Update, Ordering::simultaneous, Kokkos::LayoutLeft>();
}

Stencil plane_star_with_windows() { return stencil_of<WideStar>(); }

Stencil plane_star_of_radius_4() { return stencil_of<Weighted<Point<float, 2, 4>>>(); }

BOOST_AUTO_TEST_SUITE(exact_planes)

BOOST_AUTO_TEST_CASE(a_line_of_radius_2_equals_the_plain_loop) {
  check_against_plain_loop(line_of_radius_2());
}

BOOST_AUTO_TEST_CASE(a_star_of_radius_1_equals_the_plain_loop) {
  check_against_plain_loop(plane_star());
}

BOOST_AUTO_TEST_CASE(a_box_of_floats_with_views_in_layout_left_equals_the_plain_loop) {
  check_against_plain_loop(plane_box_with_views());
}

BOOST_AUTO_TEST_CASE(a_star_of_radius_2_with_windows_equals_the_plain_loop) {
  check_against_plain_loop(plane_star_with_windows());
}

BOOST_AUTO_TEST_CASE(a_star_of_floats_of_radius_4_equals_the_plain_loop) {
  check_against_plain_loop(plane_star_of_radius_4());
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(field_placement)

BOOST_AUTO_TEST_CASE(a_subview_of_a_host_array_is_staged_and_the_rest_is_untouched) {
  for_wide_star_trials([](const Trial& trial, Random& /*random*/) {
    const Kokkos::View<double***, Kokkos::LayoutRight, Kokkos::HostSpace> pairs(
        "pairs", trial.extents[0], trial.extents[1], 2);
    const auto field = Kokkos::subview(pairs, Kokkos::ALL, Kokkos::ALL, 1);
    const double* next = trial.field.data();
    for_elements(field, [&](double& element) { element = *next++; });
    advance(staged(), field, update_for<WideStar>(trial), 7, trial.grid);

    std::vector<double> expected;
    for (const double value : plain_loop(trial, 7)) expected.insert(expected.end(), {0, value});
    BOOST_TEST(difference(values_of(pairs), expected) == "");
  });
}

BOOST_AUTO_TEST_CASE(a_mapped_field_is_copied_back_only_when_its_region_ends) {
  for_wide_star_trials([](const Trial& trial, Random& /*random*/) {
    const Executor exec = staged();
    const auto field = view_with<HostPlane>("u", trial.extents, trial.field);
    const auto update = update_for<WideStar>(trial);
    DataRegion region(exec, tofrom(field));
    advance(exec, field, update, 5, trial.grid);
    const Index sweeps = sweeps_of(trial, solve(exec, field, update, trial.options, trial.grid));
    BOOST_TEST(difference(values_of(field), trial.field) == "");
    region.close();
    BOOST_TEST(difference(values_of(field), plain_loop(trial, 5 + sweeps)) == "");
  });
}

BOOST_AUTO_TEST_CASE(a_field_streams_only_while_no_region_maps_it) {
  const Trial trial = simple_trial(kind_of<WideStar>(), {400, 30});
  const Executor exec = staged(0, trial.field.size() * sizeof(double));
  const auto field = view_with<HostPlane>("u", trial.extents, trial.field);
  GridSolver solver(exec, field, update_for<WideStar>(trial));
  BOOST_TEST(solver.plan().streams);
  solver.advance(3);
  DataRegion region(exec, tofrom(field));
  BOOST_TEST(!solver.plan().streams);
  solver.advance(4);
  BOOST_TEST(difference(values_of(field), plain_loop(trial, 3)) == "");
  region.close();
  BOOST_TEST(solver.plan().streams);
  solver.advance(5);
  BOOST_TEST(difference(values_of(field), plain_loop(trial, 12)) == "");
}

BOOST_AUTO_TEST_CASE(a_field_in_a_mapped_file_streams_and_the_file_gets_the_result) {
  const Trial trial = simple_trial(kind_of<WideStar>(), {400, 30}, Border::periodic);
  const std::size_t bytes = trial.field.size() * sizeof(double);
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::tmpfile(), &std::fclose);
  BOOST_REQUIRE(file);
  const int descriptor = fileno(file.get());
  BOOST_REQUIRE(pwrite(descriptor, trial.field.data(), bytes, 0) == static_cast<ssize_t>(bytes));
  void* const mapped = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  BOOST_REQUIRE(mapped != MAP_FAILED);

  GridSolver solver(staged(0, bytes),
                    shaped<HostPlane>(static_cast<double*>(mapped), trial.extents),
                    update_for<WideStar>(trial), trial.grid);
  BOOST_TEST(solver.plan(Schedule::tiled).streams);
  const Index sweeps = solver.solve({.tolerance = 0, .chunk = 7, .max_sweeps = 21}).sweeps;
  munmap(mapped, bytes);
  std::vector<double> stored(trial.field.size());
  BOOST_REQUIRE(pread(descriptor, stored.data(), bytes, 0) == static_cast<ssize_t>(bytes));
  BOOST_TEST(sweeps == 21);
  BOOST_TEST(difference(stored, plain_loop(trial, 21)) == "");
}

BOOST_AUTO_TEST_CASE(a_solver_sees_a_new_field_and_new_fixed_borders_in_each_call) {
  for_wide_star_trials([](Trial trial, Random& random) {
    const auto field = view_with<HostPlane>("u", trial.extents, trial.field);
    GridSolver solver(random.one_in(2) ? staged() : Executor(), field, update_for<WideStar>(trial),
                      trial.grid);
    for (int call = 0; call < 4; ++call) {
      trial.field = random_values(random, std::ssize(trial.field), -1, 1);
      assign(field, trial.field);
      Index sweeps = 3 + call;
      if (call % 2 == 0) {
        solver.advance(sweeps);
      } else {
        sweeps = sweeps_of(trial, solver.solve(trial.options));
      }
      BOOST_TEST(difference(values_of(field), plain_loop(trial, sweeps)) == "");
    }
  });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test::solvers
