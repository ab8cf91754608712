// Gives the executor of a grid solver a fault-injecting device, if the test asks for one.
#include "solvers/any_solver.hpp"

#include "support/injection.hpp"

namespace millrace::test::solvers {

detail::Context shaken(const detail::Context& executor, const Placement& placement) {
  if (placement.injection != nullptr) return placement.injection->executor_for(executor);
  if (!placement.stalls && placement.failing_call < 0) return executor;
  ShakyDevice injector(executor.instance);
  injector->stalls = placement.stalls;
  injector->failing_call = placement.failing_call;
  injector.serve(executor);
  return executor;
}

}  // namespace millrace::test::solvers
