#include "solvers/grid/iteration.hpp"

#include <algorithm>
#include <cmath>

namespace millrace::detail::grid {

Tally tally_of(Rig& rig, Sweeper& sweeper, Probe probe, double scale) {
  const Tally own = sweeper.measure(probe, scale);
  // After a read outside a window, further sweeps would be in vain.
  if (probe != Probe::flaws) rig.team.attempt([&] { rig.windows().refuse_strays(); });
  const Vote all = rig.team.join({own.largest, own.sum, own.flaw});
  return {all.largest, all.sum, all.least};
}

double norm_of(Rig& rig, Sweeper& sweeper, Probe probe) {
  const Tally tally = tally_of(rig, sweeper, probe);
  const double largest = tally.largest;
  if (largest == 0 || !std::isfinite(largest) || (largest > 1e-100 && largest < 1e100)) {
    return std::sqrt(tally.sum);
  }
  // The squares would vanish or overflow.
  const double scale = largest < 1 ? 0x1p600 : 0x1p-600;
  return std::sqrt(tally_of(rig, sweeper, probe, scale).sum) / scale;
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
  const double norm = norm_of(*rig_, *sweeper_, Probe::residual);
  if (measure_ == Measure::residual || norm == 0) return norm;
  const double plain = relative(norm, bookmark_->unit, Probe::right_hand_side, 1);
  if (!rig_->kind.diagonal_varies) return plain;
  const double scaled = relative(norm_of(*rig_, *sweeper_, Probe::scaled_residual),
                                 bookmark_->scaled_unit, Probe::scaled_right_hand_side, plain);
  return std::isnan(scaled) ? scaled : std::max(plain, scaled);
}

double GridIteration::relative(double norm, double& unit, Probe side, double otherwise) {
  if (unit == 0) unit = norm_of(*rig_, *sweeper_, side);
  if (unit == 0 || !std::isfinite(unit)) unit = norm / otherwise;
  return norm == 0 ? 0 : norm / unit;
}

double GridIteration::own_measure() {
  const StridedArray field = sweeper_->framed();
  sweeper_->wait();
  double own = 0;
  rig_->team.together([&] {
    rig_->windows().refuse_strays();
    own = own_measure_(field);
  });
  // A sum cannot miss a NaN.
  const Vote all = rig_->team.join({.largest = own, .sum = std::isnan(own) ? own : 0});
  return all.largest + all.sum;
}

}  // namespace millrace::detail::grid
