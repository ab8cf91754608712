#pragma once

#include <millrace/solvers/driver.hpp>

#include "solvers/grid/sweeper.hpp"

namespace millrace::detail::grid {

/// That of all ranks.
Tally tally_of(Rig& rig, Sweeper& sweeper, Probe probe, double scale = 1);
/// The 2-norm of the terms of all ranks.
double norm_of(Rig& rig, Sweeper& sweeper, Probe probe);

/// A grid as the driver sees it.
class GridIteration final : public Iterative {
 public:
  /// `own_measure`, if set, stands in for `measure`. The first relative residual sets those units
  /// of `bookmark` that are 0.
  GridIteration(Rig& rig, Sweeper& sweeper, Measure measure, OwnMeasure own_measure,
                Bookmark& bookmark)
      : rig_(&rig),
        sweeper_(&sweeper),
        measure_(measure),
        own_measure_(std::move(own_measure)),
        bookmark_(&bookmark) {}

  [[nodiscard]] Traits traits(Schedule schedule) const override;
  void advance(Index sweeps, Schedule schedule) override { sweeper_->advance(sweeps, schedule); }
  void wait() override { sweeper_->wait(); }
  void save() override { sweeper_->save(); }
  void restore() override { sweeper_->restore(); }
  [[nodiscard]] double measure() override;
  [[nodiscard]] int agree(int number) override {
    return static_cast<int>(rig_->team.largest(number));
  }

 private:
  [[nodiscard]] bool measures_change() const;
  /// `norm` over `unit`. A unit of 0 is first set to the norm of `side`, or if that is 0 too, so
  /// that the ratio is `otherwise`.
  [[nodiscard]] double relative(double norm, double& unit, Probe side, double otherwise);
  [[nodiscard]] double own_measure();

  Rig* rig_;
  Sweeper* sweeper_;
  Measure measure_;
  OwnMeasure own_measure_;
  Bookmark* bookmark_;
};

}  // namespace millrace::detail::grid
