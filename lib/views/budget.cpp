// Sets and reads a device's budget, and waits for all work.
#include <Kokkos_Core.hpp>
#include <millrace/runtime/detail/map_operations.hpp>
#include <millrace/runtime/executor.hpp>
#include <millrace/views/budget.hpp>

#include "core/arithmetic.hpp"
#include "runtime/executor_state.hpp"

namespace millrace {
namespace {

std::shared_ptr<detail::Device> device_of(const Executor& exec) {
  return exec.context().state->device(exec.context().instance);
}

}  // namespace

void set_device_budget(std::size_t bytes) { set_device_budget(Executor(), bytes); }

void set_device_budget(const Executor& exec, std::size_t bytes) {
  detail::wait_for_started_chains();
  detail::run_recorded_loops("a new budget");
  device_of(exec)->memory().set_budget(detail::as_index(bytes));
}

std::size_t device_budget() { return device_budget(Executor()); }

std::size_t device_budget(const Executor& exec) { return device_of(exec)->memory().budget(); }

void fence(const std::string& label) {
  detail::wait_for_started_chains();
  detail::run_recorded_loops("a fence");
  Kokkos::fence(label);
}

void detail::wait_for_started_chains() {
  if (any_chain_pending() && WorkScope::innermost() == nullptr) wait_for_chains();
}

}  // namespace millrace
