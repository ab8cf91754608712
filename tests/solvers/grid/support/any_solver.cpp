// Gives the executor of a grid solver a fault-injecting device, if the test asks for one.
#include "solvers/grid/support/any_solver.hpp"

#include "support/fault_injection.hpp"

namespace millrace::test::solvers {

detail::ExecutorContext with_injected_faults(const detail::ExecutorContext& executor,
                                             const Placement& placement) {
  if (placement.injection != nullptr) return placement.injection->executor_for(executor);
  if (!placement.stalls && placement.failing_call < 0) return executor;
  FaultInjectingDevice injector(executor.instance);
  injector->stalls = placement.stalls;
  injector->failing_call = placement.failing_call;
  injector.attach_to(executor);
  return executor;
}

}  // namespace millrace::test::solvers
