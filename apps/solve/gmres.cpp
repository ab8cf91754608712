#include "solve/gmres.hpp"

#include <algorithm>
#include <cmath>
#include <millrace/core/detail/stopwatch.hpp>

namespace millrace::linear {
namespace {

/// Kokkos Kernels takes a basis vector below 1e-14 for a breakdown, unless it has converged by
/// then.
constexpr double deepest_reduction = 1e-10;
/// A whole cycle that leaves more of the residual is too short, or, at the longest, of no use.
constexpr double poor_reduction = 0.5;
constexpr double useless_reduction = 0.99;

class Restarts {
 public:
  Restarts(GmresSteps& steps, Index longest, const SolveOptions& options)
      : steps_(&steps),
        options_(&options),
        longest_(longest),
        restart_(std::min(first_restart, longest)) {}

  SolveReport run() {
    keep(steps_->measure());
    std::optional<Status> status;
    while (!status) status = take_cycle();
    report_.status = *status;
    report_.seconds = watch_.seconds();
    return std::move(report_);
  }

 private:
  std::optional<Status> take_cycle() {
    const double before = norm_;
    if (report_.measure <= options_->tolerance) return Status::converged;
    const Index length = next_length();
    if (length == 0) return Status::limit;

    const detail::Stopwatch cycle_watch;
    const auto cycle =
        steps_->cycle(length, std::max(options_->tolerance / report_.measure, deepest_reduction));
    if (!cycle) return shorten(length);
    iteration_seconds_ =
        cycle_watch.seconds() / static_cast<double>(std::max<Index>(cycle->iterations, 1));

    const GmresSteps::Residual after = steps_->measure();
    report_.sweeps += cycle->iterations;
    if (after.norm < before || after.measure <= options_->tolerance) {
      keep(after);
    } else {
      steps_->undo();
      keep(steps_->measure());
    }
    if (after.measure <= options_->tolerance) return Status::converged;
    const bool is_rounding =
        cycle->reduction < poor_reduction && after.norm > useless_reduction * before;
    if (is_rounding || cycle->iterations == 0) return stall();
    return length < restart_ ? std::nullopt : adapt(norm_ / before);
  }

  /// A cycle cannot be interrupted, so it is cut to what is left of the sweeps and of the time.
  [[nodiscard]] Index next_length() const {
    const Index length = std::min(restart_, options_->max_sweeps - report_.sweeps);
    const double seconds_left = options_->max_seconds - watch_.seconds();
    if (seconds_left <= 0) return 0;
    if (iteration_seconds_ * static_cast<double>(length) <= seconds_left) return length;
    return static_cast<Index>(std::ceil(seconds_left / iteration_seconds_));
  }

  /// The iterations before a breakdown are sound, and a shorter cycle keeps them.
  std::optional<Status> shorten(Index failed_length) {
    longest_ = restart_ = failed_length / 2;
    return restart_ == 0 ? std::optional(Status::diverged) : std::nullopt;
  }

  std::optional<Status> adapt(double reduction) {
    if (reduction > useless_reduction && restart_ == longest_) return stall();
    if (reduction > poor_reduction) restart_ = std::min(2 * restart_, longest_);
    return std::nullopt;
  }

  Status stall() {
    report_.stalled = true;
    return Status::limit;
  }

  void keep(const GmresSteps::Residual& residual) {
    norm_ = residual.norm;
    report_.measure = residual.measure;
    report_.history.push_back({report_.sweeps, residual.measure, watch_.seconds()});
    if (options_->observer) options_->observer(report_.history.back());
  }

  GmresSteps* steps_;
  const SolveOptions* options_;
  Index longest_;
  Index restart_;
  double norm_ = 0;
  double iteration_seconds_ = 0;
  detail::Stopwatch watch_;
  SolveReport report_;
};

}  // namespace

SolveReport run_gmres(GmresSteps& steps, Index longest_restart, const SolveOptions& options) {
  return Restarts(steps, longest_restart, options).run();
}

}  // namespace millrace::linear
