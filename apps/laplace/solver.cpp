// Chooses the stencil for a method, and makes the `GridSolver` that applies it.
#include "laplace/solver.hpp"

#include <millrace/solvers.hpp>

namespace millrace::laplace {
namespace {

template <class T>
using HostGrid = Kokkos::View<T**, Kokkos::LayoutRight, Kokkos::HostSpace>;

/// Jacobi's update for f = 0. The order of the sum matches the program of Pawsey's GPU lesson, so
/// that the results have the same bits.
struct MeanOfNeighbours {
  KOKKOS_FUNCTION double operator()(const Point<double, 2>& u) const {
    return 0.25 * (u(1, 0) + u(-1, 0) + u(0, 1) + u(0, -1));
  }
};

}  // namespace

void with_solver(apps::MpiSession& mpi, apps::Field2D& field, const Equation& equation,
                 const Method& method, const Options& options,
                 const std::function<void(const Solver&)>& use) {
  const Executor exec(options);
  const apps::LocalRows& local = field.local_rows();
  const HostGrid<double> u(field.values().data(), local.stored().size(), local.columns());
  const GridOptions grid{.ranks = mpi.ranks()};
  mpi.check_errors();

  const auto run = [&](const auto& update, double omega) {
    GridSolver solver(exec, u, update, grid);
    const auto solve_from = [&](const SolveOptions& until, Bookmark* bookmark) {
      mpi.check_errors();
      return bookmark != nullptr ? solver.resume(until, *bookmark) : solver.solve(until);
    };
    const auto usage = [&] {
      const Statistics statistics = exec.statistics();
      return apps::DeviceUsage::gather(mpi, statistics.chunks > 0, statistics);
    };
    use({omega, solve_from, usage});
  };
  const auto relax = [&](const auto& relaxation) {
    run(relaxation, omega_of(exec, relaxation, u, grid));
  };

  if (equation.f) {
    const HostGrid<const double> f(equation.f->values(local.stored()).data(), u.extent(0),
                                   u.extent(1));
    const auto problem = poisson(f).spaced(equation.spacing);
    return method.red_black ? relax(sor(problem, method.omega))
                            : relax(jacobi(problem, method.omega));
  }
  method.red_black ? relax(sor(poisson(0.0), method.omega)) : run(MeanOfNeighbours{}, 1);
}

}  // namespace millrace::laplace
