#include "solvers/grid/iteration.hpp"

#include <algorithm>
#include <cmath>

namespace millrace::detail::grid {

Tally tally_of(Rig& rig, Sweeper& sweeper, Probe probe, double scale) {
  const Tally own = sweeper.measure(probe, scale);
  const Vote all = rig.team.join({own.largest, own.sum, own.flaw});
  return {all.largest, all.sum, all.least};
}

Iterative::Traits GridIteration::traits(Schedule schedule) const {
  const Domain& domain = rig_->part.grid;
  const Sweeper::Pace pace = sweeper_->pace(schedule);
  return {.measure_sweeps = measures_change(),
          .sweeps_per_pass = pace.sweeps_per_pass,
          .check_cost = pace.check_cost,
          .transient = std::max({domain.z.extent, domain.y.extent, domain.x.extent}),
          .may_stall = !own_measure_ && !measures_change()};
}

bool GridIteration::measures_change() const {
  return !own_measure_ &&
         (measure_ == Measure::largest_change || measure_ == Measure::summed_change);
}

double GridIteration::measure() {
  if (own_measure_) return own_measure();
  if (measures_change()) {
    const Tally changes = tally_of(*rig_, *sweeper_, Probe::changes);
    const bool is_largest = measure_ == Measure::largest_change && !std::isnan(changes.sum);
    return is_largest ? changes.largest : changes.sum;
  }
  const double norm = norm_of(Probe::residual);
  if (measure_ == Measure::residual || norm == 0) return norm;
  double& unit = *unit_;
  if (unit == 0) unit = norm_of(Probe::residual_at_zero);
  if (unit == 0 || !std::isfinite(unit)) unit = norm;
  return norm / unit;
}

double GridIteration::norm_of(Probe probe) {
  const Tally tally = tally_of(*rig_, *sweeper_, probe);
  const double largest = tally.largest;
  if (largest == 0 || !std::isfinite(largest) || (largest > 1e-100 && largest < 1e100)) {
    return std::sqrt(tally.sum);
  }
  // The squares would vanish or overflow.
  const double scale = largest < 1 ? 0x1p600 : 0x1p-600;
  return std::sqrt(tally_of(*rig_, *sweeper_, probe, scale).sum) / scale;
}

double GridIteration::own_measure() {
  const StridedArray field = sweeper_->framed();
  sweeper_->wait();
  double own = 0;
  rig_->team.together([&] { own = own_measure_(field); });
  // A sum cannot miss a NaN.
  const Vote all = rig_->team.join({.largest = own, .sum = std::isnan(own) ? own : 0});
  return all.largest + all.sum;
}

}  // namespace millrace::detail::grid
