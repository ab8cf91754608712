// Tests that a grid solver refuses wrong input with a clear error, and leaves the field as it was.
#include <cmath>
#include <millrace/solvers.hpp>

#include "solvers/grid/support/elliptic_system.hpp"
#include "solvers/grid/support/views.hpp"
#include "support/loops.hpp"

namespace millrace::test::solvers {
namespace {

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
constexpr double infinite = std::numeric_limits<double>::infinity();

std::string refusal_of(const System& system, const SolveOptions& options = {},
                       std::optional<double> omega = {}) {
  std::vector<double> u = system.start;
  std::string message = message_of<ArgumentError>([&] { relax(system, u, options, omega); });
  BOOST_TEST(difference(u, system.start) == "");
  return message;
}

}  // namespace

using Plane = ViewOf<double, 2>;

/// The neighbour at an offset, over `divisor`.
struct Quotient {
  Window<const double, 2> divisor;
  int di = 0;
  int dj = 1;
  bool transposes = false;

  KOKKOS_FUNCTION double operator()(const Point<double, 2>& p) const {
    return p(di, dj) / (transposes ? divisor(p.j, p.i) : divisor(p.i, p.j));
  }
};

/// A fixture cannot lie in an unnamed namespace in a unity build.
struct SmallPlane {
  Executor exec;
  std::vector<double> start = ramp(Index{6} * 7);
  Plane u = view_with<Plane>("u", {6, 7, 1}, start);
  Plane twos = view_with<Plane>("twos", {6, 7, 1}, std::vector<double>(start.size(), 2));

  template <class Exception = ArgumentError>
  [[nodiscard]] std::string refusal(const Plane& field, const Quotient& update,
                                    Index sweeps = 3) const {
    std::string message = message_of<Exception>([&] { advance(exec, field, update, sweeps); });
    BOOST_TEST(difference(values_of(u), start) == "");
    return message;
  }
};

BOOST_AUTO_TEST_SUITE(grid_refusals)

BOOST_AUTO_TEST_CASE(omega_must_lie_between_0_and_2) {
  for (const Method method : all_methods) {
    for (const double omega : {0.0, -1.0, 2.0, not_a_number}) {
      BOOST_TEST(mentions(refusal_of(manufacture(method), {}, omega), "omega must"));
    }
  }
}

BOOST_AUTO_TEST_CASE(options_must_be_in_range) {
  const System good = manufacture(Method::red_black_2d);
  BOOST_TEST(mentions(refusal_of(good, {.tolerance = not_a_number}), "tolerance"));
  BOOST_TEST(mentions(refusal_of(good, {.max_sweeps = -1}), "max_sweeps"));
  const auto with = [&](const GridOptions& grid) {
    System system = good;
    system.grid = grid;
    return refusal_of(system);
  };
  BOOST_TEST(mentions(with({.sweeps_per_pass = -1}), "sweeps_per_pass"));
  BOOST_TEST(mentions(with({.tile = {4, -4}}), "tile"));
  BOOST_TEST(
      mentions(with({.borders = {Border::fixed, Border::fixed, Border::fixed}}), "borders for 3"));
  BOOST_TEST(mentions(with({.borders = {Border::fixed, {Border::periodic, Border::fixed}}}),
                      "dimension 1 of field \"u\" is periodic at only one end"));
}

BOOST_AUTO_TEST_CASE(a_spacing_must_be_positive_and_finite) {
  System system = manufacture(Method::jacobi_2d);
  for (const double h : {0.0, -1.0, infinite, not_a_number}) {
    system.spacing[1] = h;
    BOOST_TEST(mentions(refusal_of(system), "spacing"));
  }
}

BOOST_AUTO_TEST_CASE(a_zero_diagonal_is_named_by_its_cell) {
  BOOST_TEST(
      mentions(refusal_of(manufacture(Method::jacobi_2d, {.shift = -4})), "diagonal is zero"));
  BOOST_TEST(mentions(refusal_of(manufacture(Method::red_black_2d, {.conductivity = 0})),
                      "diagonal is zero"));
  System system = manufacture(Method::red_black_variable_3d, {.varies = false});
  system.c[system.cell(5, 2, 3)] = -6;
  const std::string message = refusal_of(system);
  BOOST_TEST(mentions(message, "diagonal is zero"));
  BOOST_TEST(mentions(message, "(5, 2, 3)"));
}

BOOST_AUTO_TEST_CASE(input_that_is_not_finite_is_named_by_its_cell) {
  for (const Method method : all_methods) {
    for (const double bad : {not_a_number, -infinite}) {
      const System good = manufacture(method);
      const Index k = good.rank == 3 ? 2 : 0;
      const auto with = [&](std::vector<double> System::* array, Index j) {
        System system = good;
        (system.*array)[good.cell(4, j, k)] = bad;
        return refusal_of(system);
      };
      BOOST_TEST_CONTEXT(method << ", " << bad) {
        BOOST_TEST(mentions(with(&System::start, 3), "not finite"));
        BOOST_TEST(mentions(with(&System::start, 0), k == 0 ? "(4, 1)" : "(4, 1, 2)"));
        BOOST_TEST(mentions(with(&System::f, 3), k == 0 ? "(4, 3)" : "(4, 3, 2)"));
        if (method != Method::natural_variable_2d && method != Method::red_black_variable_3d)
          continue;
        BOOST_TEST(mentions(with(&System::c, 3), "coefficient is not finite"));
        BOOST_TEST(mentions(with(&System::a, 0), "coefficient is not finite"));
      }
    }
  }
  System system = manufacture(Method::jacobi_2d);
  system.a[0] = infinite;
  BOOST_TEST(mentions(refusal_of(system), "conductivity must be finite"));
}

BOOST_AUTO_TEST_CASE(a_periodic_field_needs_a_periodic_conductivity) {
  System system = manufacture(Method::natural_variable_2d, {.borders = Border::periodic});
  system.a[system.cell(0, 4)] *= 2;
  BOOST_TEST(mentions(refusal_of(system), "differs from its other end"));
}

BOOST_FIXTURE_TEST_CASE(the_arrays_of_a_problem_must_have_the_extents_of_the_field, SmallPlane) {
  const Plane other("other", 7, 6);
  const auto refused = [&](const auto& problem) {
    return message_of<ArgumentError>([&] { (void)omega_of(sor(problem), u); });
  };
  BOOST_TEST(mentions(refused(poisson(other)), "right-hand side \"other\" is 7 x 6"));
  BOOST_TEST(mentions(refused(poisson(twos, other)), "conductivity \"other\" is 7 x 6"));
  BOOST_TEST(mentions(refused(helmholtz(0, other)), "\"u\" is 6 x 7"));
}

BOOST_FIXTURE_TEST_CASE(a_field_needs_an_unknown_in_each_dimension, SmallPlane) {
  BOOST_TEST(mentions(refusal(Plane("thin", 6, 2), {window(to(twos))}), "2 cells in dimension 1"));
  BOOST_TEST(mentions(refusal(Plane(), {window(to(twos))}), "0 cells"));
}

BOOST_FIXTURE_TEST_CASE(a_negative_number_of_sweeps_is_refused, SmallPlane) {
  BOOST_TEST(mentions(refusal(u, {window(to(twos))}, -1), "-1 sweeps"));
}

BOOST_FIXTURE_TEST_CASE(a_window_must_stand_for_an_array_apart_from_the_field, SmallPlane) {
  BOOST_TEST(mentions(refusal(u, {window(to(u))}), "shares memory with field \"u\""));
  BOOST_TEST(mentions(refusal(u, {}), "stands for no array"));
}

BOOST_FIXTURE_TEST_CASE(an_update_must_give_finite_values, SmallPlane) {
  BOOST_TEST(mentions(refusal(u, {window(to(Plane("zeros", 6, 7)))}), "the update gives"));
}

BOOST_FIXTURE_TEST_CASE(a_read_outside_the_shape_is_an_access_error, SmallPlane) {
  BOOST_TEST(mentions(refusal<AccessError>(u, {window(to(twos)), 1, 1}), "Shape::box"));
  BOOST_TEST(mentions(refusal<AccessError>(u, {window(to(twos)), -2, 0}), "radius 1"));
  const Quotient stray{window(to(twos)), 0, 2};
  BOOST_CHECK_THROW(advance(exec, u, stray, 9, {.check_input = false}), AccessError);
}

BOOST_AUTO_TEST_CASE(a_read_outside_the_slab_of_a_streamed_window_is_an_access_error) {
  using OnHost = ViewOf<double, 2, Kokkos::LayoutRight, Kokkos::HostSpace>;
  constexpr Index n = 120;
  const std::vector<double> start = ramp(n * n);
  const auto u = view_with<OnHost>("u", {n, n, 1}, start);
  const auto twos = view_with<OnHost>("twos", {n, n, 1}, std::vector<double>(n * n, 2));
  const Executor exec = staged(0, 2 * n * n * sizeof(double));
  const Quotient sliding{.divisor = window(to(twos)), .transposes = true};
  BOOST_TEST(mentions(message_of<AccessError>([&] { advance(exec, u, sliding, 3); }), "twos"));
  BOOST_CHECK_THROW(std::ignore = solve(exec, u, sliding), AccessError);
  BOOST_TEST(difference(values_of(u), start) == "");

  GridSolver solver(
      exec, u, Quotient{.divisor = window(to(twos), {.dims = transposed()}), .transposes = true});
  BOOST_TEST(solver.plan().streams);
  solver.advance(1);
  BOOST_TEST(values_of(u)[n + 100] == start[n + 101] / 2);
}

BOOST_FIXTURE_TEST_CASE(a_solver_works_again_once_its_input_is_mended, SmallPlane) {
  GridSolver solver(exec, u, Quotient{window(to(twos))});
  assign(u, std::vector<double>(start.size(), not_a_number));
  BOOST_CHECK_THROW(solver.advance(1), ArgumentError);
  assign(u, start);
  solver.advance(1);
  BOOST_TEST(values_of(u)[8] == start[9] / 2);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test::solvers
