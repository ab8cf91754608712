// Tests multigrid in a time loop on millrace Views, and `cg` with an operator of the user's.
#include "solvers/grid/support/views.hpp"
#include "solvers/multigrid/problems.hpp"
#include "solvers/support/budget.hpp"
#include "support/messages.hpp"
#include "support/tool_recorder.hpp"

#include <millrace/solvers.hpp>

namespace millrace::test::solvers {

using Plane = ViewOf<double, 2>;

/// -div(a grad u) on the unknowns, which reads the border.
struct ApplyDiffusion {
  Plane::const_type a;
  Plane::const_type in;
  Plane out;

  KOKKOS_FUNCTION void operator()(Index number) const {
    const Index columns = a.extent(1) - 2;
    const Index i = 1 + (number / columns);
    const Index j = 1 + (number % columns);
    out(i, j) =
        flux(i, j, i - 1, j) + flux(i, j, i + 1, j) + flux(i, j, i, j - 1) + flux(i, j, i, j + 1);
  }
  [[nodiscard]] KOKKOS_FUNCTION double flux(Index i, Index j, Index k, Index l) const {
    return (a(i, j) + a(k, l)) / 2 * (in(i, j) - in(k, l));
  }
};

/// The same with a row of the identity for each cell of the border, and no row for the cell `held`.
struct ApplyWithBorderRows {
  ApplyDiffusion inside;
  Index held;

  KOKKOS_FUNCTION void operator()(Index cell) const {
    const auto rows = static_cast<Index>(inside.a.extent(0));
    const auto columns = static_cast<Index>(inside.a.extent(1));
    const Index i = cell / columns;
    const Index j = cell % columns;
    if (i == 0 || j == 0 || i == rows - 1 || j == columns - 1) {
      inside.out(i, j) = inside.in(i, j);
    } else if (cell != held) {
      inside(((i - 1) * (columns - 2)) + j - 1);
    }
  }
};

namespace {

/// A problem, its arrays, and its operator.
struct UserProblem {
  MultigridProblem problem;
  Plane a = view_with<Plane>("a", problem.extents, problem.a);
  Plane b = view_with<Plane>("b", problem.extents, problem.f);
  Plane x = view_with<Plane>("x", problem.extents, problem.start);

  void operator()(const Plane::const_type& in, const Plane& out) const {
    Kokkos::parallel_for("diffusion", (a.extent(0) - 2) * (a.extent(1) - 2),
                         ApplyDiffusion{a, in, out});
  }
};

MultigridProblem fitted_plane(Medium medium, int seed) {
  Random random(seed);
  MultigridProblem problem = unit_problem({41, 30});
  set_medium(random, problem, medium);
  fit_solution(random, problem);
  return problem;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(multigrid_reuse)

BOOST_AUTO_TEST_CASE(new_sources_and_coefficients_take_effect_without_an_allocation) {
  using Paged = View<double**, Kokkos::LayoutRight>;
  const Paged u("u", 43, 32);
  const Paged f("f", 43, 32);
  const Paged a("a", 43, 32);
  GridSolver solver(budgets::on_device(), u, multigrid(poisson(f, a)));
  int seed = 0;
  for (const Medium medium : {Medium::smooth, Medium::layers, Medium::islands, Medium::islands}) {
    const MultigridProblem problem = fitted_plane(medium, ++seed);
    assign(lend(u).view(), problem.start);
    assign(lend(f).view(), problem.f);
    assign(lend(a).view(), problem.a);
    {
      const ToolRecorder tool;
      const SolveReport report = solver.solve();
      BOOST_TEST(report.converged());
      BOOST_TEST(report.sweeps <= 15);
      BOOST_TEST(tool.allocated.empty() == (seed > 1));
    }
    BOOST_TEST(problem.relative_residual(values_of(lend(u).view())) <= 1e-8);
  }
}

BOOST_AUTO_TEST_CASE(
    a_reset_takes_a_new_field_and_new_numbers_and_keeps_the_borders_and_the_memory) {
  const Borders borders{Border::periodic, Border::fixed};
  MultigridProblem problem = unit_problem({41, 30}, borders);
  const auto method = [&] {
    return multigrid(
        helmholtz(view_with<Plane>("f", problem.extents, problem.f), problem.c[0], problem.a[0]));
  };
  GridSolver solver(Executor(), Plane("first", 43, 32), method(), {.borders = borders});
  BOOST_TEST(solver.solve().converged());
  Random random(1);
  for (const double shift : {0.5, 1e-3, 40.0}) {
    std::ranges::fill(problem.c, shift);
    std::ranges::fill(problem.a, 1 + shift);
    fit_solution(random, problem);
    const auto u = view_with<Plane>("u", problem.extents, problem.start);
    solver.reset(u, method());
    BOOST_CHECK_THROW(solver.reset(Plane("small", 9, 9), method()), ArgumentError);
    {
      const ToolRecorder tool;
      BOOST_TEST(solver.solve().converged());
      BOOST_TEST(tool.allocated.empty());
    }
    BOOST_TEST(problem.relative_residual(values_of(u)) <= 1e-8);
  }
}

BOOST_AUTO_TEST_CASE(cg_solves_with_any_operator_and_needs_few_iterations_with_a_cycle) {
  for (const Medium medium : {Medium::smooth, Medium::islands}) {
    const UserProblem user{fitted_plane(medium, 3)};
    const MultigridPreconditioner cycle(Executor(), user.x, multigrid(poisson(0.0, user.a)));
    const SolveReport report = cg(user, user.b, user.x, cycle, {.tolerance = 1e-10});
    BOOST_TEST(report.converged());
    BOOST_TEST(report.sweeps <= 20);
    BOOST_TEST(largest_error(user.problem, values_of(user.x)) < 1e-6);
  }
}

BOOST_AUTO_TEST_CASE(in_cg_the_operator_may_have_other_rows_than_the_cycle) {
  MultigridProblem problem = fitted_plane(Medium::smooth, 2);
  const Index held = problem.cell(20, 11);
  std::vector<double> b = problem.solution;
  for (const Index cell : problem.unknowns()) b[cell] = problem.f[cell];
  problem.f = b;
  problem.f[held] = 0;
  problem.start[held] = problem.solution[held];
  // This corner has a residual, and no neighbour that reads it.
  problem.start[0] += 1;
  const UserProblem user{problem};
  const auto with_border_rows = [&](const Plane::const_type& in, const Plane& out) {
    Kokkos::parallel_for("border rows", in.size(), ApplyWithBorderRows{{user.a, in, out}, held});
  };
  const MultigridPreconditioner cycle(Executor(), user.x, multigrid(poisson(0.0, user.a)));
  BOOST_TEST(cg(with_border_rows, user.b, user.x, cycle, {.tolerance = 1e-10}).converged());
  const std::vector<double> x = values_of(user.x);
  BOOST_TEST(x[held] == problem.solution[held]);
  BOOST_TEST(std::abs(x[0] - problem.solution[0]) < 1e-6);
  BOOST_TEST(largest_error(problem, x) < 1e-6);
}

BOOST_AUTO_TEST_CASE(the_preconditioner_keeps_to_the_memory_limit) {
  const UserProblem user{unit_problem({50, 60})};
  const Executor exec(Options{.memory_limit = 4096, .staging = Staging::always});
  BOOST_CHECK_THROW(MultigridPreconditioner(exec, user.x, multigrid(poisson(0.0, user.a))),
                    MemoryLimitError);
}

BOOST_AUTO_TEST_CASE(in_cg_a_few_large_rows_do_not_hide_the_others) {
  MultigridProblem problem = fitted_plane(Medium::constant, 1);
  problem.a[problem.cell(0, 7)] = 1e12;
  problem.solution[problem.cell(0, 7)] = problem.start[problem.cell(0, 7)] = 0;
  fit_source(problem);
  const UserProblem user{problem};
  BOOST_TEST(cg(user, user.b, user.x).converged());
  BOOST_TEST(largest_error(problem, values_of(user.x)) < 1e-5);
}

BOOST_AUTO_TEST_CASE(cg_refuses_vectors_that_do_not_suit_each_other_or_the_operator) {
  const UserProblem user{unit_problem({5, 6})};
  const auto message = [&](const Plane& b) {
    return message_of<ArgumentError>([&] { std::ignore = cg(user, b, user.x); });
  };
  BOOST_TEST(mentions(message(user.b), "set that of b to zero"));
  BOOST_TEST(mentions(message(user.x), "share memory"));
  BOOST_TEST(mentions(message(Plane("other", 8, 7)), "the same extents"));
  BOOST_TEST((values_of(user.x) == user.problem.start));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test::solvers
