#include "laplace/relaxation.hpp"

#include <millrace/solvers.hpp>

namespace millrace::laplace {
namespace {

template <class T>
using HostGrid = Kokkos::View<T**, Kokkos::LayoutRight, Kokkos::HostSpace>;

/// The order of the sum is that of the lesson's program, which gives its bits.
struct MeanOfNeighbours {
  KOKKOS_FUNCTION double operator()(const Point<double, 2>& u) const {
    return 0.25 * (u(1, 0) + u(-1, 0) + u(0, 1) + u(0, -1));
  }
};

}  // namespace

void with_solver(apps::World& world, apps::Plane& field, const Equation& equation,
                 const Method& method, const Options& options,
                 const std::function<void(const Solver&)>& use) {
  const Executor exec(options);
  const apps::Part& part = field.part();
  const HostGrid<double> u(field.values().data(), part.held().size(), part.columns());
  const GridOptions grid{.ranks = world.ranks()};
  world.agree();

  const auto run = [&](const auto& update, double omega) {
    GridSolver solver(exec, u, update, grid);
    const auto solve_from = [&](const SolveOptions& until, Bookmark* bookmark) {
      world.agree();
      return bookmark != nullptr ? solver.resume(until, *bookmark) : solver.solve(until);
    };
    const auto usage = [&] {
      const Statistics statistics = exec.statistics();
      return apps::Usage::of(world, statistics.chunks > 0, statistics);
    };
    use({omega, solve_from, usage});
  };
  const auto relax = [&](const auto& relaxation) {
    run(relaxation, omega_of(exec, relaxation, u, grid));
  };

  if (equation.f) {
    const HostGrid<const double> f(equation.f->values(part.held()).data(), u.extent(0),
                                   u.extent(1));
    const auto problem = poisson(f).spaced(equation.spacing);
    return method.red_black ? relax(sor(problem, method.omega))
                            : relax(jacobi(problem, method.omega));
  }
  method.red_black ? relax(sor(poisson(0.0), method.omega)) : run(MeanOfNeighbours{}, 1);
}

}  // namespace millrace::laplace
