#pragma once

#include <millrace/solvers/driver.hpp>
#include <span>

namespace millrace::detail {

/// Tells from the checks so far whether a solve still gets anywhere.
class Trend {
 public:
  Trend(Iterative& method, const Iterative::Traits& traits, Schedule schedule,
        std::span<const Check> history)
      : method_(&method), traits_(traits), schedule_(schedule), history_(history) {}

  [[nodiscard]] bool has_diverged(const Check& check) const;
  /// Whether it is clearly below the last of the first `saved` checks.
  [[nodiscard]] bool improves(const Check& check, std::size_t saved) const;
  /// Whether asynchronous sweeps have since risen or lingered for longer than exact ones would.
  [[nodiscard]] bool has_failed(const Check& check, std::size_t saved) const;
  /// Whether exact sweeps will never pass `record`, the lowest check.
  [[nodiscard]] bool has_stalled(const Check& check, const Check& best) const;

 private:
  /// Whether it is below `share` of the check that is halfway from `best`. The first red-black
  /// sweep can raise a residual by more than thousands take from it.
  [[nodiscard]] bool is_falling(const Check& check, const Check& best, double share) const;

  Iterative* method_;
  Iterative::Traits traits_;
  Schedule schedule_;
  std::span<const Check> history_;
};

}  // namespace millrace::detail
