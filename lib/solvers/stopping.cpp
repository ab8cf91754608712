// The rules by which a solve stops: the user's, and those for a measure that no longer falls.

#include "solvers/stopping.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <millrace/core/error.hpp>
#include <numeric>

namespace millrace {

std::string_view to_string(Status status) {
  constexpr std::array names{"converged", "limit", "diverged", "cancelled"};
  return names.at(static_cast<std::size_t>(status));
}

void validate(const SolveOptions& options) {
  const auto require = [](bool holds, const char* name, const char* rule, auto value) {
    if (!holds) throw ArgumentError(fmt::format("{} must be {}, but is {}", name, rule, value));
  };
  const auto in_range = [&](const char* name, Index value, Index least) {
    require(value >= least, name, least == 0 ? "at least 0" : "at least 1", value);
  };
  require(std::isfinite(options.tolerance) && options.tolerance >= 0, "tolerance",
          "finite and at least 0", options.tolerance);
  require(options.max_seconds >= 0, "max_seconds", "at least 0", options.max_seconds);
  in_range("chunk", options.chunk, 0);
  in_range("first_chunk", options.first_chunk, 1);
  in_range("least_chunk", options.least_chunk, 1);
  in_range("max_sweeps", options.max_sweeps, 0);
}

namespace detail {

bool Trend::has_diverged(const Check& check) const {
  // Over the first measure. Optimal SOR on a side of n cells rises only about n / 5 times.
  constexpr double growth = 1e10;
  return !std::isfinite(check.measure) ||
         (!history_.empty() && check.measure > growth * history_.front().measure);
}

bool Trend::improves(const Check& check, std::size_t saved) const {
  return saved == 0 || check.measure < 0.999 * history_[saved - 1].measure;
}

bool Trend::has_failed(const Check& check, std::size_t saved) const {
  if (has_diverged(check)) return true;
  if (improves(check, saved)) return false;
  const Check& best = history_[saved - 1];
  const Index since = check.sweeps - best.sweeps;
  const auto rise = static_cast<double>(std::max<Index>(traits_.transient, 100));
  return check.measure > rise * best.measure ||
         (history_.size() - saved >= 2 && since > std::max(best.sweeps, 2 * traits_.transient) &&
          !is_falling(check, best, 0.999) && since > method_->plateau());
}

bool Trend::has_stalled(const Check& check, const Check& record) const {
  const Index since = check.sweeps - record.sweeps;
  const Index patience = std::max({3 * record.sweeps, 8 * traits_.transient, Index{1000}});
  return traits_.may_stall && since > patience && check.measure < 4 * record.measure &&
         !is_falling(check, record, 1) && since > method_->plateau();
}

bool Trend::is_falling(const Check& check, const Check& best, double share) const {
  const Index middle = std::midpoint(best.sweeps, check.sweeps);
  auto halfway = std::ranges::upper_bound(history_, middle, {}, &Check::sweeps) - 1;
  // Odd and even sweeps may differ.
  const bool is_odd = schedule_ == Schedule::plain && (check.sweeps - halfway->sweeps) % 2 != 0;
  if (halfway->sweeps == best.sweeps || is_odd) ++halfway;
  return halfway != history_.end() && check.measure < share * halfway->measure;
}

}  // namespace detail
}  // namespace millrace
