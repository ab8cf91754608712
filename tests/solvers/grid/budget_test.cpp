// Tests grid solves on millrace Views and under a device budget, against solves on plain Views.
#include "solvers/support/budget.hpp"

#include <boost/test/unit_test.hpp>
#include <millrace/solvers.hpp>

#include "solvers/grid/support/views.hpp"
#include "support/tool_recorder.hpp"

namespace millrace::test::budgets {

using solvers::values_of;
using PlainField = Kokkos::View<double**, Kokkos::LayoutRight>;
using HostField = Kokkos::View<double**, Kokkos::LayoutRight, Kokkos::HostSpace>;
using PagedField = View<double**, Kokkos::LayoutRight>;

/// Jacobi's update, with a source that it reads in the opposite row.
struct MirroredSource {
  PagedField source;

  KOKKOS_FUNCTION double operator()(const Point<double, 2>& p) const {
    return (p(-1, 0) + p(1, 0) + p(0, -1) + p(0, 1) + source(source.extent(0) - 1 - p.i, p.j)) / 4;
  }
};

namespace {

/// A field takes one and a half times `small_budget`.
constexpr Index columns = is_on_cpu ? 32 : 1024;
constexpr Index rows = small_budget / sizeof(double) / columns * 3 / 2;

template <class Field>
Field patterned(const std::string& label, int period) {
  std::vector<double> values(rows * columns);
  for (std::size_t k = 0; k < values.size(); ++k) values[k] = static_cast<double>(k % period);
  const Field field(label, rows, columns);
  solvers::assign(lend(field).view(), values);
  return field;
}

template <class Field>
std::vector<double> relaxed(const Executor& exec) {
  const auto u = patterned<Field>("u", 7);
  std::ignore = solve(exec, u, sor(poisson(patterned<Field>("f", 5))),
                      {.tolerance = 0, .chunk = 3, .max_sweeps = 6});
  return values_of(lend(u).view());
}

}  // namespace

BOOST_AUTO_TEST_SUITE(grid_budget)

BOOST_AUTO_TEST_CASE(a_field_and_a_source_may_be_views_that_exceed_the_budget) {
  const auto expected = relaxed<PlainField>(Executor());
  BOOST_TEST((relaxed<PagedField>(on_device()) == expected));
  const ScopedBudget budget(small_budget);
  const ToolRecorder tool;
  BOOST_TEST((relaxed<PagedField>(on_device()) == expected));
  BOOST_TEST(tool.allocated.contains("millrace::grid"));
  BOOST_TEST((relaxed<PagedField>(Executor()) == expected));
}

BOOST_AUTO_TEST_CASE(other_views_spill_to_make_room_for_the_buffers) {
  const ScopedBudget budget(6 * small_budget);
  const auto u = patterned<PagedField>("u", 7);
  const PagedField idle("idle", 5 * rows / 2, columns);
  GridSolver solver(on_device(), u, MirroredSource{patterned<PlainField>("f", 5)});
  BOOST_TEST(spilled_bytes_of("idle") == 0);
  solver.advance(2);
  BOOST_TEST(spilled_bytes_of("idle") > 0);
  BOOST_TEST(spilled_bytes_of("u") == 0);
}

BOOST_AUTO_TEST_CASE(a_host_field_streams_within_the_budget_whatever_the_memory_limit) {
  const auto expected = relaxed<PlainField>(Executor());
  const ScopedBudget budget(small_budget);
  for (const std::size_t limit : {std::size_t{0}, 100 * small_budget}) {
    const Executor exec = on_device(limit);
    BOOST_TEST((relaxed<HostField>(exec) == expected));
    BOOST_TEST(exec.statistics().peak_bytes > 0);
    BOOST_TEST(exec.statistics().peak_bytes <= small_budget);
  }
}

BOOST_AUTO_TEST_CASE(a_cpu_without_staging_ignores_the_budget) {
  if (!shares_memory(Executor())) return;
  const auto expected = relaxed<PlainField>(Executor());
  const ScopedBudget budget(small_budget);
  BOOST_TEST((relaxed<PlainField>(Executor()) == expected));
}

BOOST_AUTO_TEST_CASE(an_update_that_holds_a_spilled_view_keeps_its_tiles) {
  const auto plain = patterned<PlainField>("u", 7);
  advance(Executor(), plain, MirroredSource{patterned<PlainField>("f", 5)}, 6);
  const auto check = [&](GridSolver<double, 2> solver, const auto& u, bool streams) {
    BOOST_TEST(!solver.plan().holds_field);
    BOOST_TEST(solver.plan().streams == streams);
    solver.advance(6);
    BOOST_TEST((values_of(lend(u).view()) == values_of(plain)));
  };
  const ScopedBudget budget(small_budget);
  const MirroredSource update{patterned<PagedField>("f", 5)};
  const auto paged = patterned<PagedField>("u", 7);
  check({on_device(), paged, update}, paged, false);
  const auto host = patterned<HostField>("u", 7);
  check({on_device(), host, update}, host, true);
}

BOOST_AUTO_TEST_CASE(an_update_may_hold_the_view_of_which_its_field_is_a_part) {
  const auto advanced = [](const PagedField& whole, const PagedField& held) {
    const PagedField part = subview(whole, std::pair<Index, Index>(2, rows), Kokkos::ALL);
    GridSolver solver(Executor(), part, MirroredSource{held});
    BOOST_TEST(solver.plan().holds_field);
    solver.advance(4);
    return values_of(lend(whole).view());
  };
  const PagedField plain = patterned<PlainField>("u", 7);
  const auto expected = advanced(plain, plain);
  const ScopedBudget budget(small_budget);
  const auto u = patterned<PagedField>("u", 7);
  BOOST_TEST((advanced(u, u) == expected));
  const auto exposed = patterned<PagedField>("u", 7);
  BOOST_TEST((advanced(exposed, exposed.view()) == expected));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test::budgets
