// Instantiates multigrid for the tests. The ranks and kinds of medium take turns with the layouts.
#include "solvers/grid/support/erased_solver.hpp"
#include "solvers/multigrid/problems.hpp"

namespace millrace::test::solvers {
namespace {

template <bool Varies, class Array>
auto multigrid_of(const MultigridProblem& problem) {
  const auto array = [&](const char* label, const std::vector<double>& values) {
    return view_with<Array>(label, problem.extents, values);
  };
  const auto [h0, h1, h2] = problem.spacing;
  const auto f = array("f", problem.f);
  if constexpr (Varies) {
    return multigrid(helmholtz(f, array("c", problem.c), array("a", problem.a)).spaced(h0, h1, h2),
                     problem.options);
  } else {
    return multigrid(helmholtz(f, problem.c[0], problem.a[0]).spaced(h0, h1, h2), problem.options);
  }
}

template <class T, int Rank, bool Varies, class Layout>
void with_typed_multigrid(const MultigridProblem& problem, std::vector<double>& u,
                          const SolverCallback& use) {
  const auto run = [&]<class Array>(const Array& field) {
    reading_back(field, u, [&] {
      use_solver<Kokkos::DefaultExecutionSpace>(
          problem.placement, field, multigrid_of<Varies, Array>(problem), problem.grid, use);
    });
  };
  if (problem.placement.is_staged)
    return run(view_with<ViewOf<T, Rank, Layout, Kokkos::HostSpace>>("u", problem.extents, u));
  run(view_with<ViewOf<T, Rank, Layout>>("u", problem.extents, u));
}

template <int Rank>
std::vector<double> precondition_in(const MultigridProblem& problem,
                                    const std::vector<double>& in) {
  using Array = ViewOf<double, Rank>;
  const auto field = view_with<Array>("u", problem.extents, problem.start);
  const auto apply = [&](const auto& method) {
    const MultigridPreconditioner cycle(Executor(), field, method, problem.grid);
    const auto vector = view_with<ViewOf<double, 1>>("vector", {std::ssize(in), 1, 1}, in);
    cycle(vector, vector);
    return values_of(vector);
  };
  return problem.medium == Medium::constant ? apply(multigrid_of<false, Array>(problem))
                                            : apply(multigrid_of<true, Array>(problem));
}

}  // namespace

bool solves_on_device() { return !detail::runs_on_host<Kokkos::DefaultExecutionSpace>; }

void with_multigrid(const MultigridProblem& problem, std::vector<double>& u,
                    const SolverCallback& use) {
  using Left = Kokkos::LayoutLeft;
  using Right = Kokkos::LayoutRight;
  const bool varies = problem.medium != Medium::constant;
  if (problem.is_float) {
    return varies ? with_typed_multigrid<float, 2, true, Right>(problem, u, use)
                  : with_typed_multigrid<float, 3, false, Right>(problem, u, use);
  }
  if (problem.rank == 1) return with_typed_multigrid<double, 1, true, Right>(problem, u, use);
  if (problem.rank == 2) {
    return varies ? with_typed_multigrid<double, 2, true, Left>(problem, u, use)
                  : with_typed_multigrid<double, 2, false, Right>(problem, u, use);
  }
  varies ? with_typed_multigrid<double, 3, true, Right>(problem, u, use)
         : with_typed_multigrid<double, 3, false, Left>(problem, u, use);
}

std::vector<double> precondition(const MultigridProblem& problem, const std::vector<double>& in) {
  if (problem.rank == 1) return precondition_in<1>(problem, in);
  return problem.rank == 2 ? precondition_in<2>(problem, in) : precondition_in<3>(problem, in);
}

}  // namespace millrace::test::solvers
