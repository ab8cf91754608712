// Chooses the stencil for a method, and makes the `GridSolver` that applies it.
#include "laplace/solver.hpp"

#include <millrace/solvers.hpp>

namespace millrace::laplace {
namespace {

template <class Data>
using HostGrid = Kokkos::View<Data, Kokkos::LayoutRight, Kokkos::HostSpace>;

/// Returns a View of rank 2 or 3 of this rank's rows.
template <class Data, class Values>
HostGrid<Data> grid_of(const apps::LocalRows& local, Values values) {
  if constexpr (HostGrid<Data>::rank() == 2) {
    return HostGrid<Data>(values.data(), local.stored().size(), local.columns());
  } else {
    return HostGrid<Data>(values.data(), local.stored().size(), local.ny + 2, local.depth());
  }
}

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
  const GridOptions grid{.ranks = mpi.ranks()};
  mpi.check_errors();

  const auto run = [&](const auto& u, const auto& update, double omega) {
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
  const auto run_multigrid = [&]<class Grid>(const Grid& u, const apps::Field2D& source) {
    using Data = typename Grid::const_data_type;
    const auto f = grid_of<Data>(local, source.values(local.stored()));
    if (!equation.a) return run(u, multigrid(poisson(f).spaced(equation.spacing)), 1);
    const auto a = grid_of<Data>(local, equation.a->values(local.stored()));
    run(u, multigrid(poisson(f, a).spaced(equation.spacing)), 1);
  };
  if (equation.f && local.nz > 0)
    return run_multigrid(grid_of<double***>(local, field.values()), *equation.f);

  const auto u = grid_of<double**>(local, field.values());
  const auto relax = [&](const auto& relaxation) {
    run(u, relaxation, omega_of(exec, relaxation, u, grid));
  };
  if (equation.f) {
    if (method.is_multigrid) return run_multigrid(u, *equation.f);
    const auto f = grid_of<const double**>(local, equation.f->values(local.stored()));
    const auto problem = poisson(f).spaced(equation.spacing);
    return method.red_black ? relax(sor(problem, method.omega))
                            : relax(jacobi(problem, method.omega));
  }
  method.red_black ? relax(sor(poisson(0.0), method.omega)) : run(u, MeanOfNeighbours{}, 1);
}

}  // namespace millrace::laplace
