#pragma once

#include <millrace/solvers/driver.hpp>

#include "solvers/grid/sweeper.hpp"

namespace millrace::detail::grid {

/// That of all ranks.
Tally tally_of(Rig& rig, Sweeper& sweeper, Probe probe, double scale = 1);

/// A grid as the driver sees it.
class GridIteration final : public Iterative {
 public:
  /// `own_measure`, if set, stands in for `measure`. `unit` is what a relative residual is over,
  /// and is set by the first measure if it is 0.
  GridIteration(Rig& rig, Sweeper& sweeper, Measure measure, OwnMeasure own_measure, double& unit)
      : rig_(&rig),
        sweeper_(&sweeper),
        measure_(measure),
        own_measure_(std::move(own_measure)),
        unit_(&unit) {}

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
  [[nodiscard]] double norm_of(Probe probe);
  [[nodiscard]] double own_measure();

  Rig* rig_;
  Sweeper* sweeper_;
  Measure measure_;
  OwnMeasure own_measure_;
  double* unit_;
};

}  // namespace millrace::detail::grid
