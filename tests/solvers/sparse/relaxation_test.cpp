// Tests what the options of a sparse relaxation mean: omega, l1, the direction and the order.
#include <cmath>
#include <numbers>

#include "solvers/sparse/support/checks.hpp"

namespace millrace::sparse::test {
namespace {

Index sweeps_to_solve(const Crs& a, const Relaxation& relaxation) {
  const Values b = random_values(a.rows());
  Values x = zeros(a);
  const SolveReport report = AnySolver(a, relaxation).solve(b, x, {.max_sweeps = 20'000});
  BOOST_TEST(has_solved(report, a, b, x));
  return report.sweeps;
}

double omega_for(const Crs& a, const Relaxation& relaxation) {
  return AnySolver(a, relaxation).summary().omega;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(sparse_relaxations)

// The case of pyamg's issue 410.
BOOST_AUTO_TEST_CASE(sor_applies_omega_to_each_row_and_not_to_the_sweep) {
  const Crs a = from_dense({{4, -1, -6, 0}, {-5, -4, 10, 8}, {0, 9, 4, -2}, {1, 0, -7, 5}});
  const Values b{2, 21, -12, -6};
  AnySolver solver(a, {.method = Method::sor, .omega = 0.5});
  BOOST_TEST(near(solver.advanced(b, zeros(a), 1), {0.25, -2.78125, 1.6289062, 0.5152344}, 1e-7));
  Values x = zeros(a);
  BOOST_TEST(solver.solve(b, x).converged());
  BOOST_TEST(near(x, {3, -2, 2, 1}, 1e-6));
}

BOOST_AUTO_TEST_CASE(a_symmetric_sweep_is_a_forward_and_then_a_backward_one) {
  const Crs a = dominant(Pattern::unsymmetric, 90);
  const Values b = random_values(a.rows());
  for (const Order order : {Order::natural, Order::multicolour}) {
    const auto swept = [&](Sweep sweep, const Values& x) {
      return AnySolver(a, {Method::sor, 1.25, sweep, order}).advanced(b, x, 1);
    };
    BOOST_TEST(near(swept(Sweep::symmetric, b), swept(Sweep::backward, swept(Sweep::forward, b))));
  }
}

BOOST_AUTO_TEST_CASE(one_sweep_in_the_right_direction_solves_a_triangular_matrix) {
  const Crs a = dominant(Pattern::upper_band, 80);
  BOOST_TEST(sweeps_to_solve(a, {.sweep = Sweep::backward}) == 1);
  BOOST_TEST(sweeps_to_solve(a, {.sweep = Sweep::forward}) > 5);
}

BOOST_AUTO_TEST_CASE(the_automatic_order_is_natural_up_to_1024_rows) {
  BOOST_TEST((AnySolver(mesh(32, 32)).summary().order == Order::natural));
  BOOST_TEST((AnySolver(mesh(25, 41)).summary().order == Order::multicolour));
  BOOST_TEST(
      (AnySolver(mesh(25, 41), {.order = Order::natural}).summary().order == Order::natural));
  BOOST_TEST((AnySolver(mesh(2, 2), gauss_seidel).summary().order == Order::multicolour));
}

BOOST_AUTO_TEST_CASE(the_summary_says_whether_the_matrix_equals_its_transpose) {
  Crs a = mesh(9, 8);
  BOOST_TEST(AnySolver(a).summary().symmetric);
  Random random(1);
  BOOST_TEST(AnySolver(scrambled(renumbered(a), random)).summary().symmetric);
  BOOST_TEST(!AnySolver(skew_graph(30)).summary().symmetric);
  BOOST_TEST(!AnySolver(dominant(Pattern::upper_band, 30)).summary().symmetric);
  a.values[a.position(40, 41)] = std::nextafter(-1.0, 0.0);
  BOOST_TEST(AnySolver(a).summary().symmetric);
  a.values[a.position(40, 41)] = -1.0001;
  BOOST_TEST(!AnySolver(a).summary().symmetric);
}

BOOST_AUTO_TEST_CASE(boundary_rows_of_the_identity_do_not_change_the_estimated_omega) {
  constexpr Index side = 14;
  Entries entries = mesh(side, side).entries();
  for (Entry& entry : entries) {
    const auto is_end = [](Index i) { return i == 0 || i == side - 1; };
    if (is_end(entry.row / side) || is_end(entry.row % side))
      entry.value = entry.row == entry.column ? 1 : 0;
  }
  const double inner = omega_for(mesh(side - 2, side - 2), {Method::sor});
  BOOST_TEST(inner > 1.5);
  BOOST_TEST(std::abs(omega_for({side * side, entries}, {Method::sor}) - inner) < 0.05);
}

BOOST_AUTO_TEST_CASE(an_estimated_omega_needs_at_most_a_third_more_sweeps_than_the_best) {
  constexpr Index side = is_fast_build ? 24 : 12;
  for (const double sign : {1.0, -1.0}) {
    const Crs a = scaled(mesh(side, side), sign);
    for_each_of({{Method::sor, {}, Sweep::forward, Order::multicolour},
                 {Method::sor, {}, Sweep::backward, Order::natural}},
                [&](const Relaxation& estimated) {
                  BOOST_TEST(omega_for(a, estimated) > 1);
                  BOOST_TEST(omega_for(a, estimated) < 2);
                  Relaxation given = estimated;
                  given.omega = 2 / (1 + std::sin(std::numbers::pi / (side + 1)));
                  BOOST_TEST(3 * sweeps_to_solve(a, estimated) < 4 * sweeps_to_solve(a, given));
                });
  }
}

BOOST_AUTO_TEST_CASE(sweeps_use_the_omega_of_the_summary) {
  const Crs a = renumbered(mesh(10, 11));
  const Values b = random_values(a.rows());
  AnySolver solver(a, {.method = Method::sor});
  const SerialSweeps serial(a, {.method = Method::sor, .omega = solver.summary().omega});
  BOOST_TEST(near(solver.advanced(b, b, 4), serial.advance(b, b, 4)));
}

BOOST_AUTO_TEST_CASE(the_automatic_omega_is_1_where_no_estimate_applies) {
  const Crs a = mesh(10, 10);
  BOOST_TEST(omega_for(a, jacobi) == 1);
  BOOST_TEST(omega_for(a, gauss_seidel) == 1);
  BOOST_TEST(omega_for(a, {.omega = 1}) == 1);
  BOOST_TEST(omega_for(a, {.method = Method::sor, .sweep = Sweep::symmetric}) == 1);
  BOOST_TEST(omega_for(chain(50, -1.5, 2, -0.5), {.method = Method::sor}) == 1);
  BOOST_TEST(omega_for(a, {.method = Method::sor, .omega = 0.25}) == 0.25);
}

BOOST_AUTO_TEST_CASE(an_estimated_omega_converges_where_jacobi_does_not) {
  sweeps_to_solve(cliques(20), {.method = Method::sor});
}

BOOST_AUTO_TEST_CASE(l1_makes_jacobi_converge_on_a_definite_matrix) {
  for (const double sign : {1.0, -1.0}) {
    const Crs a = scaled(cliques(20), sign);
    Values x = zeros(a);
    BOOST_TEST(to_string(AnySolver(a, jacobi).solve(random_values(80), x).status) == "diverged");
    sweeps_to_solve(a, {.method = Method::jacobi, .l1 = true});
  }
}

BOOST_AUTO_TEST_CASE(l1_changes_no_bit_of_exact_gauss_seidel_or_sor) {
  const Crs a = dominant(Pattern::nine_point, 200);
  const Values b = random_values(a.rows());
  for_each_of(all_relaxations(), [&](Relaxation relaxation) {
    if (relaxation.method == Method::jacobi) return;
    const Values without = AnySolver(a, relaxation).advanced(b, b, 3);
    relaxation.l1 = true;
    AnySolver solver(a, relaxation, {.tile_rows = 16, .sweeps_per_pass = 2});
    BOOST_TEST(same_bits(solver.advanced(b, b, 3), without));
  });
}

BOOST_AUTO_TEST_CASE(duplicates_of_opposite_signs_count_as_their_sum) {
  const Crs a = mesh(5, 6, 1);
  Entries parts = scaled(a, -2).entries();
  for (const Entry& entry : scaled(a, 3).entries()) parts.push_back(entry);
  const Values b = random_values(a.rows());
  for_each_of(all_relaxations(), [&](const Relaxation& relaxation) {
    if (relaxation.l1) return;  // Its sum is of the entries as they are stored.
    AnySolver solver({a.rows(), parts}, relaxation);
    BOOST_TEST(near(solver.advanced(b, b, 3), oracle_of(solver, a, relaxation).advance(b, b, 3)));
  });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::sparse::test
