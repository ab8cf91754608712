// The control flow of conjugate gradients, which works on its vectors through `CgSteps`.
#include <algorithm>
#include <cmath>
#include <millrace/core/detail/text.hpp>
#include <millrace/core/error.hpp>
#include <millrace/runtime/detail/mapped_query.hpp>
#include <millrace/solvers/detail/cg_steps.hpp>
#include <millrace/solvers/detail/solve_loop.hpp>
#include <millrace/solvers/driver.hpp>
#include <optional>

namespace millrace::detail {
namespace {

/// The recursively updated residual drifts away from the true one, b - A x. So the true residual is
/// computed before the solve ends, and the iteration restarts from it if it is too large.
class ConjugateGradients final : public SolveLoop {
 public:
  ConjugateGradients(CgSteps& steps, Index rows, const SolveOptions& given)
      : SolveLoop(given), steps_(&steps), rows_(rows) {}

 private:
  [[nodiscard]] double measure(const Norms& norms) const {
    return options().measure == Measure::residual ? norms.plain * unit_
                                                  : relative_residual_of(norms, reference_);
  }
  [[nodiscard]] Check check(const Norms& norms) const { return make_check(measure(norms)); }

  /// In exact arithmetic, a symmetric definite matrix needs at most one iteration per row.
  [[nodiscard]] bool is_too_slow() const {
    return stops_on_stall() && report().sweeps > (4 * halved_.sweeps) + (10 * rows_) + 1000;
  }

  std::optional<Status> start() override {
    const double b = steps_->largest_b();
    check_finite(b, steps_->largest_x());
    unit_ = steps_->choose_units(b);
    const Norms first = steps_->restart();
    reference_ = b > 0 ? steps_->norms_of_b() : first;
    record(check(first));
    steps_->save();
    halved_ = saved_ = latest();
    if (!std::isfinite(saved_.measure)) return Status::diverged;
    if (meets_tolerance(saved_.measure)) return Status::converged;
    return limit_or_interruption();
  }

  /// Iterates from one true residual to the next.
  std::optional<Status> iterate() override {
    const double first = latest().measure;
    // Far below this, the recursive residual is meaningless, and its square would underflow.
    const double aim = std::max(options().tolerance, 1e-18 * first);
    for (double last_rz = HUGE_VAL;;) {
      const double rz = steps_->precondition();
      const double alpha = rz / steps_->update_direction(rz / last_rz);
      if (!std::isfinite(alpha) || alpha == 0) return diverge();
      last_rz = rz;
      ++report().sweeps;
      const Check recursive = check(steps_->update_residual(alpha));
      if (!(recursive.measure < divergence_factor * first) || is_too_slow()) return diverge();
      // While the measure falls, the current x is the best one and need not be saved.
      if (recursive.measure >= latest().measure) save_if_best();
      if (recursive.measure > 1e3 * saved_.measure) may_have_drifted_ = true;
      steps_->update_solution(alpha);
      if (recursive.measure <= aim || limit_or_interruption()) break;
      record(recursive);
      if (recursive.measure < halved_.measure / 2) halved_ = recursive;
    }
    return end_cycle(first);
  }

  std::optional<Status> end_cycle(double first) {
    const Check now = check(steps_->restart());
    if (!std::isfinite(now.measure)) return return_to_best(Status::diverged);
    record(now);
    if (meets_tolerance(now.measure)) return Status::converged;
    saved_.measure = measure(steps_->residual_of_saved());
    may_have_drifted_ = true;
    save_if_best();
    if (const auto status = limit_or_interruption()) {
      // The residual often rises at first while the error falls, and short calls must progress.
      const bool keeps_latest = options().tolerance == 0 || saved_.sweeps == 0;
      return keeps_latest ? *status : return_to_best(*status);
    }
    const bool has_stalled = stops_on_stall() && now.measure > 0.75 * first;
    return has_stalled ? std::optional(return_to_best(stall())) : std::nullopt;
  }

  /// Saves x if it is the best so far. x must belong to the latest check.
  void save_if_best() {
    Check candidate = latest();
    if (candidate.measure >= saved_.measure) return;
    if (may_have_drifted_) candidate.measure = measure(steps_->residual_of_x());
    if (candidate.measure < saved_.measure) {
      steps_->save();
      saved_ = candidate;
    }
  }

  Status diverge() {
    save_if_best();
    return return_to_best(Status::diverged);
  }

  Status return_to_best(Status status) {
    steps_->restore();
    discard_after(saved_.sweeps);
    report().history.back().measure = measure(steps_->residual_of_x());
    return status;
  }

  CgSteps* steps_;
  Index rows_;
  /// The check of the saved x, which is the best iterate that was followed by a worse one.
  Check saved_;
  /// The check at which the measure had last halved.
  Check halved_;
  /// After a high peak or a restart, only a true residual shows that an iterate is better.
  bool may_have_drifted_ = false;
  Norms reference_;
  /// The factor by which `Norms::plain` was divided.
  double unit_ = 1;
};

}  // namespace

double relative_residual_of(const Norms& residual, const Norms& reference) {
  const auto quotient = [](double norm, double unit) {
    if (norm == 0) return 0.0;
    return std::isnan(norm / unit) ? HUGE_VAL : norm / unit;
  };
  // D⁻¹ b may be too small for a double.
  const double scaled = reference.scaled > 0 ? quotient(residual.scaled, reference.scaled) : 0;
  return std::max(quotient(residual.plain, reference.plain), scaled);
}

void check_finite(double largest_b, double largest_x) {
  if (!std::isfinite(largest_b)) throw ArgumentError("b has a value that is not finite");
  if (!std::isfinite(largest_x)) throw ArgumentError("x has a value that is not finite");
}

void check_unmapped(const Storage& array, const char* cure) {
  if (array.placement != Placement::host || !is_mapped_anywhere(array.array)) return;
  throw ArgumentError("cg would use the host's copy of " + named("array", array.label) +
                      ", but a region or enter_data holds another; call cg outside the region" +
                      cure);
}

void check_cg_vectors(const Storage& b, const Storage& x) {
  if (b.array.extents != x.array.extents) {
    throw ArgumentError("cg needs b and x with the same extents, but " + named("array", b.label) +
                        " and " + named("array", x.label) + " differ");
  }
  for (const StridedArray* array : {&b.array, &x.array}) {
    if (array->bytes() != 0 && array->addresses().size() != array->bytes())
      throw ArgumentError("cg needs b and x without gaps");
  }
  if (may_overlap(b.array, x.array)) throw ArgumentError("b and x share memory");
}

SolveReport run_cg(CgSteps& steps, Index rows, const SolveOptions& options) {
  validate(options);
  if (options.measure != Measure::relative_residual && options.measure != Measure::residual) {
    throw ArgumentError("cg measures a residual, and no change");
  }
  return ConjugateGradients(steps, rows, options).run();
}

}  // namespace millrace::detail
