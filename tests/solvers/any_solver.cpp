#include "solvers/any_solver.hpp"

#include "support/shaky_device.hpp"

namespace millrace::test::solvers {

void shake(const detail::Context& executor, const Placement& placement) {
  if (!placement.stalls && placement.failing_call < 0) return;
  ShakyDevice shaky(executor.instance);
  shaky->stalls = placement.stalls;
  shaky->failing_call = placement.failing_call;
  shaky.serve(executor);
}

}  // namespace millrace::test::solvers
