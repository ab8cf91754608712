// The rules by which relaxation has diverged or stalled.
#include "solvers/driver/convergence_monitor.hpp"

#include <algorithm>
#include <cmath>
#include <millrace/solvers/detail/solve_loop.hpp>
#include <numeric>

namespace millrace::detail {

bool ConvergenceMonitor::has_diverged(const Check& check) const {
  return !std::isfinite(check.measure) ||
         (!history_.empty() && check.measure > divergence_factor * history_.front().measure);
}

bool ConvergenceMonitor::improves(const Check& check, std::size_t saved) const {
  return saved == 0 || check.measure < 0.999 * history_[saved - 1].measure;
}

bool ConvergenceMonitor::has_failed(const Check& check, std::size_t saved) const {
  if (has_diverged(check)) return true;
  if (improves(check, saved)) return false;
  const Check& best = history_[saved - 1];
  const Index since = check.sweeps - best.sweeps;
  const auto rise = static_cast<double>(std::max<Index>(traits_.transient, 100));
  return check.measure > rise * best.measure ||
         (history_.size() - saved >= 2 && since > std::max(best.sweeps, 2 * traits_.transient) &&
          !is_falling(check, best, 0.999) && since > method_->plateau());
}

bool ConvergenceMonitor::has_stalled(const Check& check, const Check& best) const {
  const Index since = check.sweeps - best.sweeps;
  const Index patience = std::max({3 * best.sweeps, 8 * traits_.transient, Index{1000}});
  return traits_.may_stall && since > patience && check.measure < 4 * best.measure &&
         !is_falling(check, best, 1) && since > method_->plateau();
}

bool ConvergenceMonitor::is_falling(const Check& check, const Check& best, double share) const {
  const Index middle = std::midpoint(best.sweeps, check.sweeps);
  auto halfway = std::ranges::upper_bound(history_, middle, {}, &Check::sweeps) - 1;
  // The measure may alternate between odd and even sweeps, so compare sweeps of equal parity.
  const bool is_odd = schedule_ == Schedule::plain && (check.sweeps - halfway->sweeps) % 2 != 0;
  if (halfway->sweeps == best.sweeps || is_odd) ++halfway;
  return halfway != history_.end() && check.measure < share * halfway->measure;
}

}  // namespace millrace::detail
