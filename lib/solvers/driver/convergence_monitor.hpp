// Tells from the history of convergence checks whether relaxation has diverged or stalled.
#pragma once

#include <millrace/solvers/driver.hpp>
#include <span>

namespace millrace::detail {

class ConvergenceMonitor {
 public:
  ConvergenceMonitor(Iterative& method, const Iterative::Traits& traits, Schedule schedule,
                     std::span<const Check> history)
      : method_(&method), traits_(traits), schedule_(schedule), history_(history) {}

  [[nodiscard]] bool has_diverged(const Check& check) const;
  /// Whether `check` is clearly below the saved check, which is `history[saved - 1]`.
  [[nodiscard]] bool improves(const Check& check, std::size_t saved) const;
  /// Whether asynchronous sweeps have risen or stagnated since then more than exact ones would.
  [[nodiscard]] bool has_failed(const Check& check, std::size_t saved) const;
  /// Whether exact sweeps will never improve on `best`, the lowest check.
  [[nodiscard]] bool has_stalled(const Check& check, const Check& best) const;

 private:
  /// Whether `check` is below `share` times the check halfway back to `best`. A comparison with
  /// `best` misleads: the first red-black sweep can add more residual than thousands remove.
  [[nodiscard]] bool is_falling(const Check& check, const Check& best, double share) const;

  Iterative* method_;
  Iterative::Traits traits_;
  Schedule schedule_;
  std::span<const Check> history_;
};

}  // namespace millrace::detail
