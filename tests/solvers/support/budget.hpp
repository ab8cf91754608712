// A device budget for the length of a test, and sizes that suit it.
#pragma once

#include <millrace/millrace.hpp>

namespace millrace::test::budgets {

inline constexpr bool is_on_cpu = detail::runs_on_host<Kokkos::DefaultExecutionSpace>;
/// A budget of a few pages on a GPU, and of enough rows for a solver on a CPU.
inline constexpr std::size_t small_budget = is_on_cpu ? 64 << 10 : 8 << 20;

struct ScopedBudget {
  explicit ScopedBudget(std::size_t bytes) { set_device_budget(bytes); }
  ScopedBudget(const ScopedBudget&) = delete;
  ScopedBudget& operator=(const ScopedBudget&) = delete;
  ~ScopedBudget() { set_device_budget(0); }  // NOLINT(bugprone-exception-escape)
};

/// An executor on which a CPU follows the budget too.
inline Executor on_device(std::size_t memory_limit = 0) {
  return Executor(Options{.memory_limit = memory_limit, .staging = Staging::always});
}

inline std::size_t spilled_bytes_of(const std::string& label) {
  return report()[label].spilled_bytes;
}

}  // namespace millrace::test::budgets
