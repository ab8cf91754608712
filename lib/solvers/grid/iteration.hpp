#pragma once

#include <millrace/solvers/driver.hpp>
#include <optional>

#include "solvers/grid/sweeper.hpp"

namespace millrace::detail::grid {

bool has_fixed_border(const Domain& domain);
double count_of_unknowns(const Domain& domain);

/// That of all ranks.
Tally tally_of(Rig& rig, Sweeper& sweeper, Probe probe, double scale = 1);
/// The 2-norm of the terms of all ranks.
double norm_of(Rig& rig, Sweeper& sweeper, Probe probe);

/// A grid as the driver sees it.
class GridIteration final : public Iterative {
 public:
  /// `own_measure`, if set, stands in for that of `options`. The first relative residual sets those
  /// units of `bookmark` that are 0.
  GridIteration(Rig& rig, Sweeper& sweeper, const SolveOptions& options, OwnMeasure own_measure,
                Bookmark& bookmark)
      : rig_(&rig),
        sweeper_(&sweeper),
        measure_(options.measure),
        tolerance_(options.tolerance),
        own_measure_(std::move(own_measure)),
        bookmark_(&bookmark) {}

  [[nodiscard]] Traits traits(Schedule schedule) const override;
  void advance(Index sweeps, Schedule schedule) override { sweeper_->advance(sweeps, schedule); }
  void wait() override { sweeper_->wait(); }
  void save() override { sweeper_->save(); }
  void restore() override { sweeper_->restore(); }
  [[nodiscard]] double measure() override;
  [[nodiscard]] double change_of_unit() const override { return change_of_unit_; }
  [[nodiscard]] int agree(int number) override {
    return static_cast<int>(rig_->team.largest(number));
  }

 private:
  [[nodiscard]] bool measures_change() const;
  /// `norm` over `unit`. A unit of 0 is first set to the norm of `side`, or if that is 0 too, so
  /// that the ratio is `otherwise`.
  [[nodiscard]] double relative(double norm, double& unit, Probe side, double otherwise);
  /// The relative residual, from the `norm` of the residual.
  [[nodiscard]] double relative_residual(double norm);
  /// That of a user's stencil, from the `norm` of its first residual.
  [[nodiscard]] double first_unit(double norm);
  /// Lowers the unit of a user's stencil if `norm` meets the tolerance only because it is too
  /// large.
  void revise_unit(double norm);
  /// Whether b is 0 and no border is fixed, so that any constant may be a solution.
  [[nodiscard]] bool may_solve_with_constant();
  /// By what share the field's largest magnitude exceeds its root mean square, if that is within
  /// the tolerance and the residual, whose norm is `norm`, is only rounding.
  [[nodiscard]] std::optional<double> distance_from_constant_solution(double norm);
  [[nodiscard]] double own_measure();

  Rig* rig_;
  Sweeper* sweeper_;
  Measure measure_;
  double tolerance_;
  OwnMeasure own_measure_;
  Bookmark* bookmark_;
  double change_of_unit_ = 1;
  std::optional<bool> is_homogeneous_;
};

}  // namespace millrace::detail::grid
