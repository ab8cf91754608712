// Adapts a grid solver to `Iterative`, the interface that the convergence driver runs.
#pragma once

#include <millrace/solvers/driver.hpp>
#include <optional>

#include "solvers/grid/sweep_strategy.hpp"

namespace millrace::detail::grid {

bool has_fixed_border(const Domain& domain);

/// Reduces a diagnostic over all ranks.
CellStats global_stats(GridSolverState& state, SweepStrategy& strategy, Diagnostic diagnostic,
                       double scale = 1);
/// The 2-norm of a diagnostic's terms over all ranks.
double global_norm(GridSolverState& state, SweepStrategy& strategy, Diagnostic diagnostic);

/// The *unit* of a relative residual is its denominator, normally the norm of the right-hand side
/// b.
class GridIteration final : public Iterative {
 public:
  /// `user_measure`, if set, replaces the measure in `options`. The first relative residual sets
  /// those units of `bookmark` that are 0.
  GridIteration(GridSolverState& state, SweepStrategy& strategy, const SolveOptions& options,
                UserMeasure user_measure, Bookmark& bookmark)
      : state_(&state),
        strategy_(&strategy),
        measure_(options.measure),
        tolerance_(options.tolerance),
        user_measure_(std::move(user_measure)),
        bookmark_(&bookmark) {}

  [[nodiscard]] Traits traits(Schedule schedule) const override;
  void advance(Index sweeps, Schedule schedule) override { strategy_->advance(sweeps, schedule); }
  void wait() override { strategy_->wait(); }
  void save() override { strategy_->save(); }
  void restore() override { strategy_->restore(); }
  [[nodiscard]] double measure() override;
  [[nodiscard]] double change_of_unit() const override { return change_of_unit_; }
  [[nodiscard]] bool has_stalled(std::span<const Check> history) override {
    return strategy_->has_stalled(history, is_scaled_);
  }
  [[nodiscard]] int agree(int number) override {
    return static_cast<int>(state_->group.largest(number));
  }

 private:
  [[nodiscard]] bool measures_change() const;
  /// Returns `norm / unit`. A unit of 0 is first set to the norm of `side`. If that is 0 or not
  /// finite, the unit is set so that the ratio is `otherwise`.
  [[nodiscard]] double relative(double norm, double& unit, Diagnostic side, double otherwise);
  [[nodiscard]] double relative_residual(double norm);
  /// The first unit for a user's stencil. Here and below, `norm` is that of the residual.
  [[nodiscard]] double first_unit(double norm);
  /// Lowers the unit of a user's stencil if the tolerance is met only because the unit is too
  /// large.
  void revise_unit(double norm);
  /// Gives a user's stencil a scaled unit if the tolerance is met only because some cells have a
  /// small diagonal. From then on, each measure includes the scaled residual.
  void detect_damping(double norm);
  /// Whether b is 0 and no border is fixed, so that any constant may be a solution.
  [[nodiscard]] bool may_solve_with_constant();
  /// The fraction by which the field's largest magnitude exceeds its root mean square. It is empty
  /// unless that is within the tolerance and the residual is only rounding error.
  [[nodiscard]] std::optional<double> distance_from_constant_solution(double norm);
  [[nodiscard]] double user_measure();

  GridSolverState* state_;
  SweepStrategy* strategy_;
  Measure measure_;
  double tolerance_;
  UserMeasure user_measure_;
  Bookmark* bookmark_;
  double change_of_unit_ = 1;
  /// Whether the residual divided by the diagonal gave the last measure.
  bool is_scaled_ = false;
  std::optional<bool> is_homogeneous_;
};

}  // namespace millrace::detail::grid
