#include "solvers/any_solver.hpp"

#include "support/injection.hpp"

namespace millrace::test::solvers {

detail::Context shaken(const detail::Context& executor, const Placement& placement) {
  if (placement.injection != nullptr) return placement.injection->executor_for(executor);
  if (!placement.stalls && placement.failing_call < 0) return executor;
  ShakyDevice shaky(executor.instance);
  shaky->stalls = placement.stalls;
  shaky->failing_call = placement.failing_call;
  shaky.serve(executor);
  return executor;
}

}  // namespace millrace::test::solvers
