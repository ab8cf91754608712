// Tests that the preconditioner is a fixed linear map, which the GMRES of Kokkos Kernels accepts.
#include <cmath>

#include "solvers/sparse/support/checks.hpp"
#include "solvers/sparse/support/krylov.hpp"

namespace millrace::sparse::test {

BOOST_AUTO_TEST_SUITE(sparse_preconditioner)

BOOST_AUTO_TEST_CASE(apply_equals_so_many_sweeps_from_zero) {
  const Crs a = dominant(Pattern::unsymmetric, 70);
  const Values x = random_values(a.rows());
  for_each_of(some_relaxations(), [&](const Relaxation& relaxation) {
    const SerialSweeps serial = oracle_of(AnySolver(a, relaxation), a, relaxation);
    for (const Index sweeps : {1, 3}) {
      const AnyPreconditioner m(a, {relaxation, sweeps});
      BOOST_TEST(m.is_ready());
      BOOST_TEST(near(m.apply(x, x), serial.advance(x, zeros(a), sweeps)));
    }
  });
}

BOOST_AUTO_TEST_CASE(
    alpha_scales_the_result_and_beta_scales_y_whose_values_do_not_matter_if_beta_is_0) {
  const Crs a = mesh(7, 8);
  const Values x = random_values(a.rows());
  const Values y = random_values(a.rows(), 2);
  const AnyPreconditioner m(a);
  const Values z = m.apply(x, zeros(a));
  BOOST_TEST(near(m.apply(x, y, -3, 0.25), combined(-3, z, 0.25, y)));
  BOOST_TEST(near(m.apply(x, y, 0, 1), y));
  BOOST_TEST(same_bits(m.apply(x, Values(a.rows(), not_a_number)), z));
}

BOOST_AUTO_TEST_CASE(a_multigrid_cycle_lets_gmres_solve_a_mesh_in_a_few_iterations) {
  const Crs a = mesh(45, 34);
  const Values b = random_values(a.rows());
  Values expected = zeros(a);
  BOOST_TEST(cg_in(a, b, expected, {.tolerance = 1e-12}).converged());
  Values x = zeros(a);
  BOOST_TEST(multigrid_gmres_iterations(a, 34, b, x, 1e-12) <= 20);
  BOOST_TEST(near(x, expected, 1e-9));
}

BOOST_AUTO_TEST_CASE(apply_is_linear_and_remembers_no_earlier_call) {
  const Crs a = dominant(Pattern::power_law, 90);
  const Values u = random_values(a.rows());
  const Values v = random_values(a.rows(), 2);
  for_each_of(some_relaxations(), [&](const Relaxation& relaxation) {
    const AnyPreconditioner m(a, {relaxation, 2});
    const Values of_u = m.apply(u, u);
    BOOST_TEST(near(m.apply(combined(2, u, -5, v), u), combined(2, of_u, -5, m.apply(v, u))));
    BOOST_TEST(!is_finite(m.apply(Values(a.rows(), not_a_number), u)));
    BOOST_TEST(same_bits(m.apply(u, u), of_u));
  });
}

BOOST_AUTO_TEST_CASE(a_preconditioner_is_symmetric_exactly_when_it_says_so) {
  const Crs a = renumbered(cliques(12));
  const Values u = random_values(a.rows());
  const Values v = random_values(a.rows(), 2);
  for_each_of(all_relaxations(), [&](const Relaxation& relaxation) {
    const AnyPreconditioner m(a, {relaxation, 2});
    const double ratio = dot(u, m.apply(v, v)) / dot(v, m.apply(u, u));
    BOOST_TEST((std::abs(ratio - 1) < 1e-10) == m.is_symmetric());
  });
}

BOOST_AUTO_TEST_CASE(compute_takes_the_values_that_the_matrix_has_now) {
  const Crs a = dominant(Pattern::nine_point, 60, 2);
  const Values x = random_values(a.rows());
  AnyPreconditioner m(dominant(Pattern::nine_point, 60));
  m.compute(a.values);
  BOOST_TEST(same_bits(m.apply(x, x), AnyPreconditioner(a).apply(x, x)));
}

BOOST_AUTO_TEST_CASE(apply_and_cg_take_the_values_that_the_matrix_has_now) {
  const Crs a = mesh(7, 8, 4);
  const Values x = random_values(a.rows());
  AnyPreconditioner m(a);
  Crs changed = a;
  for (Index row = 0; row < a.rows(); row += 3) changed.values[a.position(row, row)] *= 100;
  m.overwrite(changed);
  BOOST_TEST(same_bits(m.apply(x, x), AnyPreconditioner(changed).apply(x, x)));
  m.overwrite(a);
  BOOST_TEST(m.cg_iterations(x) == AnyPreconditioner(a).cg_iterations(x));
}

BOOST_AUTO_TEST_CASE(initialize_takes_a_new_graph) {
  const Crs a = renumbered(mesh(7, 8));
  const Values x = random_values(a.rows());
  AnyPreconditioner m(mesh(7, 8));
  m.overwrite(a);
  BOOST_TEST(mentions(message_of<ArgumentError>([&] { m.compute(a.values); }), "initialize()"));
  m.initialize();
  m.compute(a.values);
  BOOST_TEST(same_bits(m.apply(x, x), AnyPreconditioner(a).apply(x, x)));

  const Crs larger = mesh(9, 9);
  const Values y = random_values(larger.rows());
  m.initialize(larger);
  m.compute(larger.values);
  BOOST_TEST(same_bits(m.apply(y, y), AnyPreconditioner(larger).apply(y, y)));
}

BOOST_AUTO_TEST_CASE(a_preconditioner_needs_a_sweep_and_has_no_transpose) {
  const Crs a = mesh(3, 3);
  BOOST_CHECK_THROW(AnyPreconditioner(a, {.sweeps = 0}), ArgumentError);
  const AnyPreconditioner m(a);
  BOOST_CHECK_THROW((void)m.apply(zeros(a), zeros(a), 1, 0, "T"), ArgumentError);
}

BOOST_AUTO_TEST_CASE(preconditioned_gmres_reaches_a_true_residual_in_fewer_iterations) {
  Crs a = mesh(14, 14);
  // A convection term makes the matrix unsymmetric.
  for (Index i = 14; i < a.rows(); ++i) {
    a.values[a.position(i, i - 14)] = -1.5;
    a.values[a.position(i - 14, i)] = -0.5;
  }
  const Values b = random_values(a.rows());
  const auto iterations = [&](const Preconditioning& preconditioning) {
    Values x = random_values(a.rows(), 2);
    const Index count = gmres_iterations(a, b, x, 1e-8, preconditioning);
    BOOST_TEST(relative_residual(a, b, x) < 1.001e-8);
    return count;
  };
  const Index without = iterations({.is_none = true});
  BOOST_TEST(2 * iterations({}) < without);
  BOOST_TEST(2 * iterations({gauss_seidel, 2}) < without);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::sparse::test
