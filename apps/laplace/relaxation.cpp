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

Relaxed relax(apps::Plane& field, const Equation& equation, const Method& method,
              const SolveOptions& options, const Options& executor_options) {
  const Executor exec(executor_options);
  const HostGrid<double> u(field.values.data(), field.rows, field.columns);
  const std::string space = Kokkos::DefaultExecutionSpace::name();
  const auto run = [&](const auto& relaxation) {
    return Relaxed{solve(exec, u, relaxation, options), omega_of(relaxation, u), space};
  };

  if (equation.f) {
    const HostGrid<const double> f(equation.f->values.data(), field.rows, field.columns);
    const auto problem = poisson(f).spaced(equation.spacing);
    return method.red_black ? run(sor(problem, method.omega)) : run(jacobi(problem, method.omega));
  }
  if (method.red_black) return run(sor(poisson(0.0), method.omega));
  return {solve(exec, u, MeanOfNeighbours{}, options), 1, space};
}

}  // namespace millrace::laplace
