// Runs and checks the grid solvers' code that README.md and docs/solvers.md quote.
#include <cstdlib>
#include <iostream>
#include <millrace/solvers.hpp>

namespace relaxation_example {
namespace {

namespace mr = millrace;
using Field = Kokkos::View<double**>;

/// The mean of the interior cells.
double mean_of(const Field& u) {
  const int n = u.extent_int(0) - 2;
  double sum = 0;
  Kokkos::parallel_reduce(
      Kokkos::MDRangePolicy({1, 1}, {n + 1, n + 1}),
      KOKKOS_LAMBDA(int i, int j, double& partial) { partial += u(i, j); }, sum);
  return sum / n / n;
}

bool heat_is_conserved(const mr::Executor& exec, const Field& u) {
  const double before = mean_of(u);

  auto diffuse = KOKKOS_LAMBDA(mr::Point<double, 2> p) {
    return p(0, 0) + (0.2 * (p(-1, 0) + p(1, 0) + p(0, -1) + p(0, 1) - (4 * p(0, 0))));
  };
  mr::advance(exec, u, diffuse, 500, {.borders = {mr::Border::periodic, mr::Border::reflecting}});

  return std::abs(mean_of(u) - before) < 1e-12;
}

bool both_solves_agree(const mr::Executor& exec, const Field& u, const Field& f) {
  Kokkos::deep_copy(u, 0);

  auto relax = KOKKOS_LAMBDA(mr::Point<double, 2> p) {
    return (p(-1, 0) + p(1, 0) + p(0, -1) + p(0, 1) + f(p.i, p.j)) / 4;
  };
  auto report = mr::solve(exec, u, relax, {.tolerance = 1e-8});
  if (!report.converged()) std::cerr << to_string(report.status) << '\n';

  const double by_jacobi = mean_of(u);
  const double h = 1.0 / (u.extent_int(0) - 1);
  Kokkos::deep_copy(u, 0);

  mr::GridSolver solver(exec, u, mr::sor(mr::poisson(f).spaced(h)));
  solver.advance(4);  // as a smoother
  report = solver.solve({.tolerance = 1e-10, .max_seconds = 60});

  return report.converged() && std::abs((mean_of(u) / (h * h * by_jacobi)) - 1) < 1e-6;
}

bool run() {
  constexpr int n = 30;
  const mr::Executor exec;
  const Field u("u", n + 2, n + 2);
  const Field f("f", n + 2, n + 2);
  Kokkos::deep_copy(Kokkos::subview(u, std::pair(3, 9), std::pair(1, 5)), 1);
  Kokkos::deep_copy(f, 1);
  return heat_is_conserved(exec, u) && both_solves_agree(exec, u, f);
}

}  // namespace
}  // namespace relaxation_example

int main(int argc, char** argv) {
  const Kokkos::ScopeGuard guard(argc, argv);
  const bool is_right = relaxation_example::run();
  std::cout << (is_right ? "right" : "WRONG") << '\n';
  return is_right ? EXIT_SUCCESS : EXIT_FAILURE;
}
