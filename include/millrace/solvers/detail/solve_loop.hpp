#pragma once

/// \file
/// The outer loop of an iterative solve, shared by relaxation, conjugate gradients and GMRES.

#include <cmath>
#include <millrace/core/detail/stopwatch.hpp>
#include <millrace/solvers/options.hpp>
#include <optional>
#include <utility>

namespace millrace::detail {

/// A solve has diverged if its measure has grown by this factor. Optimal SOR on a grid with n cells
/// on a side raises the residual only by a factor of about n / 5.
inline constexpr double divergence_factor = 1e10;

/// Repeats a method's `iterate` until that returns a status. This class keeps the report and its
/// history, calls the observer, and applies the tolerance, the limits and the stop token. The
/// derived class recognises divergence and stagnation, whose signs depend on the method.
class SolveLoop {
 public:
  /// `options` must outlive the loop. The clock starts here.
  explicit SolveLoop(const SolveOptions& options) : options_(&options) {}
  virtual ~SolveLoop() = default;

  /// Runs the solve. It can be called only once.
  [[nodiscard]] SolveReport run() {
    std::optional<Status> status;
    try {
      status = start();
      while (!status) status = iterate();
    } catch (...) {
      on_exit();
      throw;
    }
    on_exit();
    report_.status = *status;
    if (!report_.history.empty()) report_.measure = latest().measure;
    report_.seconds = seconds();
    return std::move(report_);
  }

 protected:
  [[nodiscard]] const SolveOptions& options() const { return *options_; }
  [[nodiscard]] SolveReport& report() { return report_; }
  [[nodiscard]] const SolveReport& report() const { return report_; }
  /// The history must not be empty.
  [[nodiscard]] const Check& latest() const { return report_.history.back(); }
  [[nodiscard]] double seconds() const { return watch_.seconds(); }
  [[nodiscard]] double seconds_left() const { return options_->max_seconds - seconds(); }
  [[nodiscard]] Index sweeps_left() const { return options_->max_sweeps - report_.sweeps; }

  [[nodiscard]] bool meets_tolerance(double measure) const {
    return measure <= options_->tolerance && std::isfinite(measure);
  }
  /// A tolerance of 0 asks for all of `max_sweeps`, even if the measure has stopped falling.
  [[nodiscard]] bool stops_on_stall() const { return options_->tolerance > 0; }

  /// Returns `cancelled` if a stop was requested, or else `limit` if the time has run out.
  [[nodiscard]] std::optional<Status> interruption(bool check_clock = true) const {
    const bool is_late = check_clock && seconds_left() <= 0;
    const int reason = agree(options_->stop.stop_requested() ? 2 : static_cast<int>(is_late));
    if (reason == 0) return std::nullopt;
    return reason == 2 ? Status::cancelled : Status::limit;
  }
  /// Like `interruption`, but also returns `limit` if no sweeps are left.
  [[nodiscard]] std::optional<Status> limit_or_interruption(bool check_clock = true) const {
    if (const auto status = interruption(check_clock)) return status;
    return sweeps_left() <= 0 ? std::optional(Status::limit) : std::nullopt;
  }
  /// Notes in the report that the measure has stopped falling, and returns the status for that.
  [[nodiscard]] Status stall() {
    report_.stalled = true;
    return Status::limit;
  }

  [[nodiscard]] Check make_check(double measure) const {
    return {report_.sweeps, measure, seconds()};
  }
  /// Appends `check` to the history and passes it to the observer, which may throw.
  void record(const Check& check) {
    report_.history.push_back(check);
    if (options_->observer) options_->observer(check);
  }
  /// Updates the report after the method has gone back to its iterate of `sweeps` sweeps.
  void discard_after(Index sweeps) {
    report_.discarded_sweeps += report_.sweeps - sweeps;
    report_.sweeps = sweeps;
    while (!report_.history.empty() && latest().sweeps > sweeps) report_.history.pop_back();
  }

 private:
  /// Examines the initial guess. It returns a status if the solve is already over.
  virtual std::optional<Status> start() = 0;
  /// Runs some sweeps and checks the result. It returns a status if the solve is over.
  virtual std::optional<Status> iterate() = 0;
  /// Is called when the loop ends, also if an exception ends it.
  virtual void on_exit() {}
  /// Returns the largest `number` of all MPI ranks that run this solve together.
  [[nodiscard]] virtual int agree(int number) const { return number; }

  const SolveOptions* options_;
  Stopwatch watch_;
  SolveReport report_;
};

}  // namespace millrace::detail
