#include <algorithm>
#include <cmath>
#include <millrace/core/detail/stopwatch.hpp>
#include <millrace/core/error.hpp>
#include <millrace/solvers/driver.hpp>
#include <millrace/solvers/sparse/detail/krylov.hpp>
#include <optional>

#include "solvers/sparse/checks.hpp"

namespace millrace::sparse::detail {
namespace {

/// The residual that the iteration carries along drifts from the true one. So the true one is
/// computed before any end, and the iteration starts again from it if they disagree.
class ConjugateGradients {
 public:
  ConjugateGradients(CgSteps& steps, Index rows, const SolveOptions& options)
      : steps_(&steps), rows_(rows), options_(&options) {}

  SolveReport run() {
    std::optional<Status> status = start();
    while (!status) status = cycle();
    report_.status = *status;
    report_.measure = report_.history.back().measure;
    report_.seconds = watch_.seconds();
    return std::move(report_);
  }

 private:
  [[nodiscard]] Check check(double squared) const {
    return {report_.sweeps, std::sqrt(squared) * scale_, watch_.seconds()};
  }
  [[nodiscard]] std::optional<Status> interruption() const {
    if (options_->stop.stop_requested()) return Status::cancelled;
    if (report_.sweeps == options_->max_sweeps || watch_.seconds() >= options_->max_seconds) {
      return Status::limit;
    }
    return std::nullopt;
  }

  /// Without rounding, a symmetric and definite matrix takes no more iterations than it has rows.
  [[nodiscard]] bool wanders() const {
    return options_->tolerance > 0 && report_.sweeps > (4 * saved_.sweeps) + (10 * rows_) + 1000;
  }

  std::optional<Status> start() {
    const double b = steps_->largest_b();
    check_finite(b, steps_->largest_x());
    unit_ = steps_->unit(b);
    const double squared = steps_->restart(unit_);
    const double reference = b > 0 ? steps_->b_squared(unit_) : squared;
    scale_ =
        options_->measure == Measure::residual || reference == 0 ? unit_ : 1 / std::sqrt(reference);
    keep(check(squared));
    save();
    if (!std::isfinite(squared)) return Status::diverged;
    if (report_.history.back().measure <= options_->tolerance) return Status::converged;
    return interruption();
  }

  /// From one true residual to the next.
  std::optional<Status> cycle() {
    const double first = report_.history.back().measure;
    // Far below this, the carried residual means nothing, and its square would underflow.
    const double aim = std::max(options_->tolerance, 1e-18 * first);
    for (double last_rz = HUGE_VAL;;) {
      const double rz = steps_->precondition();
      const double alpha = rz / steps_->turn(rz / last_rz);
      if (!std::isfinite(alpha) || alpha == 0) return give_up();
      last_rz = rz;
      ++report_.sweeps;
      const Check carried = check(steps_->step(alpha, unit_));
      if (!(carried.measure < 1e10 * first) || wanders()) return give_up();
      if (carried.measure <= aim || interruption()) break;
      keep(carried);
      if (carried.measure < saved_.measure / 2) save();
    }
    const Check now = check(steps_->restart(unit_));
    if (!std::isfinite(now.measure)) return give_up();
    keep(now);
    if (now.measure <= options_->tolerance) return Status::converged;
    if (const auto status = interruption()) return status;
    report_.stalled = options_->tolerance > 0 && now.measure > 0.75 * first;
    return report_.stalled ? std::optional(Status::limit) : std::nullopt;
  }

  Status give_up() {
    steps_->restore();
    report_.discarded_sweeps = report_.sweeps - saved_.sweeps;
    report_.sweeps = saved_.sweeps;
    report_.history.resize(report_.sweeps + 1);
    report_.history.back().measure = check(steps_->restart(unit_)).measure;
    return Status::diverged;
  }

  void keep(const Check& check) {
    report_.history.push_back(check);
    if (options_->observer) options_->observer(check);
  }

  void save() {
    steps_->save();
    saved_ = report_.history.back();
  }

  CgSteps* steps_;
  Index rows_;
  const SolveOptions* options_;
  millrace::detail::Stopwatch watch_;
  SolveReport report_;
  Check saved_;
  double unit_ = 1;
  /// From the norm of r to the measure.
  double scale_ = 1;
};

}  // namespace

SolveReport run_cg(CgSteps& steps, Index rows, const SolveOptions& options) {
  validate(options);
  if (options.measure != Measure::relative_residual && options.measure != Measure::residual) {
    throw ArgumentError("cg measures a residual, and no change");
  }
  return ConjugateGradients(steps, rows, options).run();
}

}  // namespace millrace::sparse::detail
