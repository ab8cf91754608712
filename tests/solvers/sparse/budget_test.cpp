// Tests sparse solves on millrace Views and under a device budget, against solves on plain Views.
#include "solvers/support/budget.hpp"

#include <boost/test/unit_test.hpp>
#include <millrace/sparse.hpp>

#include "solvers/sparse/support/matrices.hpp"
#include "solvers/sparse/support/views.hpp"

namespace millrace::sparse::test {
namespace {

namespace budgets = millrace::test::budgets;
using PagedVector = View<double*, OnDevice>;

/// Each vector takes three quarters of `small_budget`.
Crs mesh_beyond_budget() { return mesh(budgets::small_budget / sizeof(double) / 8, 6, 2); }

template <class V>
V random_vector(const std::string& label, const Crs& a, int seed) {
  const V vector(label, a.rows());
  assign(lend(vector).view(), random_values(a.rows(), seed));
  return vector;
}

/// The result of each kind of call in turn.
template <class V>
Values after_all_calls(Solver<double> solver, const Crs& a) {
  const auto b = random_vector<V>("b", a, 1);
  const auto x = random_vector<V>("x", a, 2);
  solver.apply(b, x, 1, 2, 1);
  solver.advance(b, x, 1);
  std::ignore = solver.solve(b, x, {.tolerance = 0, .max_sweeps = 2});
  return values_of(lend(x).view());
}

template <class V>
Values after_cg(const Crs& a) {
  const auto b = random_vector<V>("b", a, 1);
  const auto x = random_vector<V>("x", a, 2);
  const auto matrix = matrix_with<Matrix<double>>(a);
  const Preconditioner preconditioner(budgets::on_device(), matrix);
  preconditioner.apply(b, x);
  std::ignore = cg(matrix, b, x, preconditioner, {.tolerance = 0, .max_sweeps = 2});
  return values_of(lend(x).view());
}

}  // namespace

BOOST_AUTO_TEST_SUITE(sparse_budget)

BOOST_AUTO_TEST_CASE(a_host_matrix_streams_within_the_budget_beside_either_kind_of_vector) {
  const Crs a = mesh_beyond_budget();
  const auto matrix = matrix_with<Matrix<double, int, int, OnHost>>(a);
  const Values expected = after_all_calls<Vector<double>>({Executor(), matrix}, a);
  const budgets::ScopedBudget budget(budgets::small_budget);
  Solver unlimited(budgets::on_device(), matrix);
  BOOST_TEST(unlimited.summary().streamed);
  const Values from_unlimited = after_all_calls<PagedVector>(std::move(unlimited), a);
  BOOST_TEST((from_unlimited == expected));
  Solver capped(budgets::on_device(1000 * budgets::small_budget), matrix);
  BOOST_TEST(capped.summary().streamed);
  const Values from_capped = after_all_calls<Vector<double, OnHost>>(std::move(capped), a);
  BOOST_TEST((from_capped == expected));
}

BOOST_AUTO_TEST_CASE(views_spill_to_make_room_for_a_resident_solver) {
  const Crs a = mesh_beyond_budget();
  const auto matrix = matrix_with<Matrix<double>>(a);
  const Values expected = after_all_calls<Vector<double>>({Executor(), matrix}, a);
  const budgets::ScopedBudget budget(48 * budgets::small_budget);
  const View<char*> idle("idle", 47 * budgets::small_budget);
  Solver solver(budgets::on_device(), matrix);
  BOOST_TEST(!solver.summary().streamed);
  BOOST_TEST(budgets::spilled_bytes_of("idle") > a.bytes());
  const Values from_solver = after_all_calls<PagedVector>(std::move(solver), a);
  BOOST_TEST((from_solver == expected));
}

BOOST_AUTO_TEST_CASE(cg_takes_views_that_exceed_the_budget) {
  const Crs a = mesh_beyond_budget();
  const Values expected = after_cg<Vector<double>>(a);
  const budgets::ScopedBudget budget(budgets::small_budget);
  BOOST_TEST((after_cg<PagedVector>(a) == expected));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::sparse::test
