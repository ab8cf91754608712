// A type-erased grid solver, so that each stencil is compiled once for all tests.
#pragma once

#include <functional>
#include <millrace/runtime/detail/executor_context.hpp>
#include <millrace/runtime/statistics.hpp>
#include <millrace/solvers/bookmark.hpp>
#include <millrace/solvers/grid/plan.hpp>
#include <millrace/solvers/options.hpp>
#include <optional>

namespace millrace::test {
class FaultInjection;
}  // namespace millrace::test

namespace millrace::test::solvers {

/// Where the field is, and how the device misbehaves. By default the field is in device memory.
struct Placement {
  /// Whether the field is on the host, with an executor that has `Staging::always`.
  bool is_staged = false;
  std::size_t memory_limit = 0;
  /// These two set the members of `FaultState` with the same names.
  bool stalls = false;
  Index failing_call = -1;
  FaultInjection* injection = nullptr;
};

/// Returns the executor, with a fault-injecting device if `placement` asks for one.
detail::ExecutorContext with_injected_faults(const detail::ExecutorContext& executor,
                                             const Placement& placement);

inline constexpr Placement staged_whole{.is_staged = true, .memory_limit = std::size_t{1} << 40};

inline Placement staged_under(std::size_t limit) {
  return {.is_staged = true, .memory_limit = limit};
}

/// A user's measure of convergence, which gets a copy of the field.
using FieldMeasure = std::function<double(const std::vector<double>&)>;

class AnySolver {
 public:
  virtual ~AnySolver() = default;

  virtual void advance(Index sweeps) = 0;
  virtual SolveReport solve(const SolveOptions& options) = 0;
  virtual SolveReport solve(const SolveOptions& options, const FieldMeasure& measure) = 0;
  virtual SolveReport resume(const SolveOptions& options, Bookmark& bookmark) = 0;
  [[nodiscard]] virtual GridPlan plan(std::optional<Schedule> schedule) = 0;
  /// The statistics of the solver's executor, which has done nothing else.
  [[nodiscard]] virtual Statistics statistics() const = 0;
};

using SolverCallback = std::function<void(AnySolver&)>;

}  // namespace millrace::test::solvers
