// Two 1D stencils on the host: one calls a test's hook during a sweep, and one is not linear.
#include "solvers/grid/support/weighted_stencil.hpp"

namespace millrace::test::solvers {

struct Hooked {
  const std::function<void()>* hook;

  KOKKOS_FUNCTION double operator()(const Point<double, 1>& p) const {
    KOKKOS_IF_ON_HOST(((*hook)();))
    return (0.4 * (p(-1) + p(1))) + 1;
  }
};

Stencil hooked_line(const std::function<void()>& hook) {
  return {kind_of<Weighted<Point<double, 1>>>(),
          [&hook](Trial trial, std::vector<double>& memory, const SolverCallback& use) {
            // The hook lies on the stack, near pointers to the field that it does not use.
            trial.grid.check_reads = false;
            use_on_field<double, 1, Kokkos::LayoutRight, Kokkos::DefaultHostExecutionSpace>(
                trial, memory, Hooked{&hook}, use);
          }};
}

struct RootMeanSquare {
  KOKKOS_FUNCTION double operator()(const Point<double, 1>& p) const {
    return Kokkos::sqrt(((p(-1) * p(-1)) + (p(1) * p(1))) / 2);
  }
};

Stencil root_mean_square_line() {
  return {kind_of<Weighted<Point<double, 1>>>(),
          [](const Trial& trial, std::vector<double>& memory, const SolverCallback& use) {
            use_on_field<double, 1, Kokkos::LayoutRight, Kokkos::DefaultHostExecutionSpace>(
                trial, memory, RootMeanSquare{}, use);
          }};
}

}  // namespace millrace::test::solvers
