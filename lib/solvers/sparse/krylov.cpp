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
  [[nodiscard]] double measure(const Norms& norms) const {
    return options_->measure == Measure::residual ? norms.plain * unit_
                                                  : relative(norms, reference_);
  }
  [[nodiscard]] Check check(const Norms& norms) const {
    return {report_.sweeps, measure(norms), watch_.seconds()};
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
    return options_->tolerance > 0 && report_.sweeps > (4 * halved_.sweeps) + (10 * rows_) + 1000;
  }

  std::optional<Status> start() {
    const double b = steps_->largest_b();
    check_finite(b, steps_->largest_x());
    unit_ = steps_->choose_units(b);
    const Norms first = steps_->restart();
    reference_ = b > 0 ? steps_->norms_of_b() : first;
    keep(check(first));
    steps_->save();
    halved_ = saved_ = report_.history.back();
    if (!std::isfinite(saved_.measure)) return Status::diverged;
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
      const Check carried = check(steps_->update_residual(alpha));
      if (!(carried.measure < 1e10 * first) || wanders()) return give_up();
      // While the measure falls, x needs no copy.
      if (carried.measure >= report_.history.back().measure) save_if_best();
      if (carried.measure > 1e3 * saved_.measure) may_have_drifted_ = true;
      steps_->update_x(alpha);
      if (carried.measure <= aim || interruption()) break;
      keep(carried);
      if (carried.measure < halved_.measure / 2) halved_ = carried;
    }
    return end_cycle(first);
  }

  std::optional<Status> end_cycle(double first) {
    const Check now = check(steps_->restart());
    if (!std::isfinite(now.measure)) return return_to_best(Status::diverged);
    keep(now);
    if (now.measure <= options_->tolerance) return Status::converged;
    saved_.measure = measure(steps_->residual_of_saved());
    may_have_drifted_ = true;
    save_if_best();
    if (const auto status = interruption()) {
      // The residual often rises at first, while the error falls. Short calls must still get on.
      const bool keeps_latest = options_->tolerance == 0 || saved_.sweeps == 0;
      return keeps_latest ? *status : return_to_best(*status);
    }
    report_.stalled = options_->tolerance > 0 && now.measure > 0.75 * first;
    return report_.stalled ? std::optional(return_to_best(Status::limit)) : std::nullopt;
  }

  /// x must be that of the latest check.
  void save_if_best() {
    Check latest = report_.history.back();
    if (latest.measure >= saved_.measure) return;
    if (may_have_drifted_) latest.measure = measure(steps_->residual_of_x());
    if (latest.measure < saved_.measure) {
      steps_->save();
      saved_ = latest;
    }
  }

  Status give_up() {
    save_if_best();
    return return_to_best(Status::diverged);
  }

  Status return_to_best(Status status) {
    steps_->restore();
    report_.discarded_sweeps = report_.sweeps - saved_.sweeps;
    report_.sweeps = saved_.sweeps;
    report_.history.resize(report_.sweeps + 1);
    report_.history.back().measure = measure(steps_->residual_of_x());
    return status;
  }

  void keep(const Check& check) {
    report_.history.push_back(check);
    if (options_->observer) options_->observer(check);
  }

  CgSteps* steps_;
  Index rows_;
  const SolveOptions* options_;
  millrace::detail::Stopwatch watch_;
  SolveReport report_;
  /// The best iterate that was followed by a worse one.
  Check saved_;
  /// When the measure had last fallen by half.
  Check halved_;
  /// After a high peak or a restart, only a true residual shows that an iterate is better.
  bool may_have_drifted_ = false;
  Norms reference_;
  /// That of the plain norm.
  double unit_ = 1;
};

}  // namespace

double relative(const Norms& residual, const Norms& reference) {
  const auto quotient = [](double norm, double unit) {
    if (norm == 0) return 0.0;
    return std::isnan(norm / unit) ? HUGE_VAL : norm / unit;
  };
  // D⁻¹ b may be too small for a double.
  const double scaled = reference.scaled > 0 ? quotient(residual.scaled, reference.scaled) : 0;
  return std::max(quotient(residual.plain, reference.plain), scaled);
}

SolveReport run_cg(CgSteps& steps, Index rows, const SolveOptions& options) {
  validate(options);
  if (options.measure != Measure::relative_residual && options.measure != Measure::residual) {
    throw ArgumentError("cg measures a residual, and no change");
  }
  return ConjugateGradients(steps, rows, options).run();
}

}  // namespace millrace::sparse::detail
