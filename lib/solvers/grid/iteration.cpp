// Computes the measures of convergence on a grid, over all ranks.
#include "solvers/grid/iteration.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace millrace::detail::grid {
namespace {

/// The 2-norm from `stats`, which are those of `diagnostic`. It may have to reduce again.
double norm_from(const CellStats& stats, GridSolverState& state, SweepStrategy& strategy,
                 Diagnostic diagnostic) {
  const double largest = stats.largest;
  if (largest == 0 || !std::isfinite(largest) || (largest > 1e-100 && largest < 1e100)) {
    return std::sqrt(stats.sum);
  }
  // The squares would underflow or overflow.
  const double scale = largest < 1 ? 0x1p600 : 0x1p-600;
  return std::sqrt(global_stats(state, strategy, diagnostic, scale).sum) / scale;
}

}  // namespace

bool has_fixed_border(const Domain& domain) {
  return domain.z.fixed_ends() + domain.y.fixed_ends() + domain.x.fixed_ends() > 0;
}

CellStats global_stats(GridSolverState& state, SweepStrategy& strategy, Diagnostic diagnostic,
                       double scale) {
  const CellStats own = strategy.measure(diagnostic, scale);
  // After a read outside a window, further sweeps would be wasted.
  if (diagnostic != Diagnostic::input_errors)
    state.group.run_deferring_errors([&] { state.windows().throw_if_out_of_bounds(); });
  const AllreduceValue all = state.group.allreduce({own.largest, own.sum, own.input_error});
  return {all.largest, all.sum, all.least};
}

double global_norm(GridSolverState& state, SweepStrategy& strategy, Diagnostic diagnostic) {
  return norm_from(global_stats(state, strategy, diagnostic), state, strategy, diagnostic);
}

Iterative::Traits GridIteration::traits(Schedule schedule) const {
  const Domain& domain = state_->subdomain.grid;
  const SweepStrategy::CostHints cost_hints = strategy_->cost_hints(schedule);
  return {.measure_sweeps = measures_change(),
          .sweeps_per_pass = cost_hints.sweeps_per_pass,
          .check_cost = cost_hints.check_cost,
          .transient = std::max({domain.z.extent, domain.y.extent, domain.x.extent}),
          .may_stall = !user_measure_ && !measures_change()};
}

bool GridIteration::measures_change() const {
  return !user_measure_ &&
         (measure_ == Measure::largest_change || measure_ == Measure::summed_change);
}

double GridIteration::measure() {
  change_of_unit_ = 1;
  if (user_measure_) return user_measure();
  if (measures_change()) {
    const CellStats changes = global_stats(*state_, *strategy_, Diagnostic::changes);
    const bool is_largest = measure_ == Measure::largest_change && !std::isnan(changes.sum);
    return is_largest ? changes.largest : changes.sum;
  }
  const double norm = global_norm(*state_, *strategy_, Diagnostic::residual);
  if (measure_ == Measure::residual || norm == 0) return norm;
  if (!state_->info.built_in) {
    if (bookmark_->unit == 0) {
      bookmark_->unit = first_unit(norm);
    } else {
      revise_unit(norm);
    }
    detect_damping(norm);
  }
  const double ratio = relative_residual(norm);
  // If b is 0, the residual is relative to the first one. When the field starts at a solution,
  // rounding keeps the residual from falling by the tolerance again.
  if (tolerance_ > 0 && ratio > tolerance_ && may_solve_with_constant()) {
    return distance_from_constant_solution(norm).value_or(ratio);
  }
  return ratio;
}

double GridIteration::relative_residual(double norm) {
  const double plain = relative(norm, bookmark_->unit, Diagnostic::right_hand_side, 1);
  if (!state_->info.diagonal_varies && bookmark_->scaled_unit == 0) return plain;
  const double scaled = relative(global_norm(*state_, *strategy_, Diagnostic::scaled_residual),
                                 bookmark_->scaled_unit, Diagnostic::scaled_right_hand_side, plain);
  is_scaled_ = scaled > plain;
  return std::isnan(scaled) ? scaled : std::max(plain, scaled);
}

double GridIteration::relative(double norm, double& unit, Diagnostic side, double otherwise) {
  if (unit == 0) unit = global_norm(*state_, *strategy_, side);
  if (unit == 0 || !std::isfinite(unit)) unit = norm / otherwise;
  return norm == 0 ? 0 : norm / unit;
}

double GridIteration::first_unit(double norm) {
  const double estimate = global_norm(*state_, *strategy_, Diagnostic::right_hand_side);
  if (estimate == 0 || !std::isfinite(estimate)) return norm;
  if (norm <= 8 * estimate) return estimate;
  // Far from the solution, the estimate can be so small that rounding would keep the tolerance out
  // of reach. One that is too large is revised later.
  const double borders = global_norm(*state_, *strategy_, Diagnostic::borders);
  return borders > 8 * estimate ? std::min(borders, norm) : estimate;
}

// In a field far above the solution, rounding hides b, or an update that is not linear distorts it.
void GridIteration::revise_unit(double norm) {
  // If b is 0, its estimate may shrink with the field without end.
  constexpr int most_revisions = 2;
  double& unit = bookmark_->unit;
  if (!(norm / unit <= tolerance_) || bookmark_->unit_revisions >= most_revisions) return;
  double estimate = global_norm(*state_, *strategy_, Diagnostic::right_hand_side);
  // The field may still be too far away for an estimate.
  if (estimate < norm)
    estimate = std::fmax(estimate, global_norm(*state_, *strategy_, Diagnostic::borders));
  if (estimate > 0 && estimate < unit / 2 && norm / estimate > tolerance_) {
    change_of_unit_ = unit / estimate;
    unit = estimate;
    ++bookmark_->unit_revisions;
  }
}

// Estimating the diagonal costs several sweeps, so it waits until the plain ratio has converged.
void GridIteration::detect_damping(double norm) {
  const double plain = norm / bookmark_->unit;
  if (bookmark_->scaled_unit != 0 || !(plain <= tolerance_)) return;
  // The margin keeps the errors of the estimates from costing sweeps.
  const double allowed = 2 * tolerance_;
  const double scaled = global_norm(*state_, *strategy_, Diagnostic::scaled_residual);
  if (scaled / bookmark_->unit <= allowed) return;
  // This lower bound on the norm of D⁻¹b also serves where b is 0, or hidden in rounding.
  const double least =
      bookmark_->unit / global_stats(*state_, *strategy_, Diagnostic::diagonal).largest;
  if (scaled / least <= allowed) return;
  const double unit =
      std::fmax(least, global_norm(*state_, *strategy_, Diagnostic::scaled_right_hand_side));
  if (!(scaled / unit > allowed)) return;
  bookmark_->scaled_unit = unit;
  change_of_unit_ *= scaled / unit / plain;
}

bool GridIteration::may_solve_with_constant() {
  if (has_fixed_border(state_->subdomain.grid)) return false;
  if (!is_homogeneous_) {
    is_homogeneous_ = global_stats(*state_, *strategy_, Diagnostic::right_hand_side).largest == 0;
  }
  return *is_homogeneous_;
}

std::optional<double> GridIteration::distance_from_constant_solution(double norm) {
  const CellStats values = global_stats(*state_, *strategy_, Diagnostic::field);
  const double size = norm_from(values, *state_, *strategy_, Diagnostic::field);
  const double spread =
      std::abs((values.largest / size *
                std::sqrt(static_cast<double>(state_->subdomain.grid.unknown_count()))) -
               1);
  if (!(spread <= tolerance_)) return std::nullopt;
  const double epsilon = state_->config.element_bytes == sizeof(float)
                             ? std::numeric_limits<float>::epsilon()
                             : std::numeric_limits<double>::epsilon();
  const double change =
      state_->info.built_in ? global_norm(*state_, *strategy_, Diagnostic::scaled_residual) : norm;
  // Over-relaxation amplifies the errors of rounding several times.
  return change <= 8 * epsilon * size ? std::optional(spread) : std::nullopt;
}

double GridIteration::user_measure() {
  const StridedArray field = strategy_->with_ghosts();
  strategy_->wait();
  double own = 0;
  state_->group.run_collective([&] {
    state_->purity().compare();
    state_->windows().throw_if_out_of_bounds();
    own = user_measure_(field);
  });
  // A sum cannot miss a NaN.
  const AllreduceValue all =
      state_->group.allreduce({.largest = own, .sum = std::isnan(own) ? own : 0});
  return all.largest + all.sum;
}

}  // namespace millrace::detail::grid
