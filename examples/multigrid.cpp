// Runs and checks the code that README.md and docs/multigrid.md quote.
#include <cstdlib>
#include <iostream>
#include <millrace/solvers.hpp>

namespace multigrid_example {
namespace {

namespace mr = millrace;
using Field = Kokkos::View<double**>;

constexpr int n = 61;
constexpr double h = 1.0 / (n + 1);

double centre_of(const Field& u) {
  double value = 0;
  Kokkos::deep_copy(value, Kokkos::subview(u, (n + 1) / 2, (n + 1) / 2));
  return value;
}

/// With a = 1 and f = 1, the centre of the unit square has this value.
bool has_centre(const Field& u, double conductivity) {
  return std::abs((conductivity * centre_of(u) / 0.0736713) - 1) < 1e-3;
}

bool solves_once(const mr::Executor& exec, const Field& u, const Field& f, const Field& a) {
  auto report = mr::solve(exec, u, mr::multigrid(mr::poisson(f, a).spaced(h)), {.tolerance = 1e-8});
  return report.converged() && has_centre(u, 1);
}

bool follows_coefficients(const mr::Executor& exec, const Field& u, const Field& f,
                          const Field& a) {
  constexpr int steps = 3;
  mr::GridSolver solver(exec, u, mr::multigrid(mr::poisson(f, a).spaced(h)));
  for (int step = 1; step <= steps; ++step) {
    Kokkos::deep_copy(a, step);  // any change to a, f or the fixed borders
    if (!solver.solve({.tolerance = 1e-8}).converged()) return false;
  }
  if (!has_centre(u, steps)) return false;

  // After so long a time step, the field is at its steady state.
  const double dt = 1e6;
  solver.reset(u, mr::multigrid(mr::helmholtz(f, 1 / dt).spaced(h)));
  return solver.solve({.tolerance = 1e-8}).converged() && has_centre(u, 1);
}

bool preconditions(const mr::Executor& exec, const Field& u, const Field& f) {
  const Field b("b", n + 2, n + 2);
  const std::pair inner(1, n + 1);
  Kokkos::deep_copy(Kokkos::subview(b, inner, inner), 1);
  Kokkos::deep_copy(u, 0);
  const Kokkos::MDRangePolicy unknowns({1, 1}, {n + 1, n + 1});

  const auto laplacian = [&](const mr::CgInput<Field>& in, const mr::CgOutput<Field>& out) {
    Kokkos::parallel_for(
        unknowns, KOKKOS_LAMBDA(int i, int j) {
          const double around = in(i - 1, j) + in(i + 1, j) + in(i, j - 1) + in(i, j + 1);
          out(i, j) = ((4 * in(i, j)) - around) / (h * h);
        });
  };
  const mr::MultigridPreconditioner cycle(exec, u, mr::multigrid(mr::poisson(f).spaced(h)));
  auto report = mr::cg(laplacian, b, u, cycle, {.tolerance = 1e-8});

  return report.converged() && report.sweeps < 12 && has_centre(u, 1);
}

bool run() {
  const mr::Executor exec;
  const Field u("u", n + 2, n + 2);
  const Field f("f", n + 2, n + 2);
  const Field a("a", n + 2, n + 2);
  Kokkos::deep_copy(f, 1);
  Kokkos::deep_copy(a, 1);
  return solves_once(exec, u, f, a) && follows_coefficients(exec, u, f, a) &&
         preconditions(exec, u, f);
}

}  // namespace
}  // namespace multigrid_example

int main(int argc, char** argv) {
  const Kokkos::ScopeGuard guard(argc, argv);
  const bool is_right = multigrid_example::run();
  std::cout << (is_right ? "right" : "WRONG") << '\n';
  return is_right ? EXIT_SUCCESS : EXIT_FAILURE;
}
