// Wraps a `GridSolver` in the type-erased interface `AnySolver`.
#pragma once

#include <millrace/solvers.hpp>

#include "solvers/grid/support/any_solver.hpp"
#include "solvers/grid/support/views.hpp"

namespace millrace::test::solvers {

template <class On>
Executor executor_for(const Placement& placement) {
  const Executor exec(On{},
                      {.memory_limit = placement.memory_limit,
                       .staging = placement.is_staged ? Staging::always : Staging::automatic});
  return Executor(with_injected_faults(exec.context(), placement));
}

template <class Solver>
class ErasedSolver final : public AnySolver {
 public:
  ErasedSolver(Executor exec, Solver solver) : exec_(std::move(exec)), solver_(std::move(solver)) {}

  void advance(Index sweeps) override { solver_.advance(sweeps); }
  SolveReport solve(const SolveOptions& options) override { return solver_.solve(options); }
  SolveReport solve(const SolveOptions& options, const FieldMeasure& measure) override {
    return solver_.solve(options, [&](const auto& field) { return measure(values_of(field)); });
  }
  SolveReport resume(const SolveOptions& options, Bookmark& bookmark) override {
    return solver_.resume(options, bookmark);
  }
  [[nodiscard]] GridPlan plan(std::optional<Schedule> schedule) override {
    return solver_.plan(schedule);
  }
  [[nodiscard]] Statistics statistics() const override { return exec_.statistics(); }

 private:
  Executor exec_;
  Solver solver_;
};

template <class On, class Field, class Method>
void use_solver(const Placement& placement, const Field& field, const Method& method,
                const GridOptions& grid, const SolverCallback& use) {
  using Solver = GridSolver<typename Field::value_type, Field::rank(), On>;
  const Executor exec = executor_for<On>(placement);
  ErasedSolver<Solver> solver(exec, Solver(exec, field, method, grid));
  use(solver);
}

/// Calls `run`, and then copies `view` into `values`, even if `run` throws.
template <class View, class Run>
void reading_back(const View& view, std::vector<double>& values, const Run& run) {
  try {
    run();
  } catch (...) {
    values = values_of(view);
    throw;
  }
  values = values_of(view);
}

}  // namespace millrace::test::solvers
