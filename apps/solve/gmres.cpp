// Runs restarted GMRES: chooses the length of each cycle, and decides when to stop.
#include "solve/gmres.hpp"

#include <algorithm>
#include <cmath>
#include <millrace/core/detail/stopwatch.hpp>
#include <millrace/solvers/detail/solve_loop.hpp>

namespace millrace::linear {
namespace {

/// Unless it has converged, Kokkos Kernels reports a breakdown at a basis vector below 1e-14.
constexpr double deepest_reduction = 1e-10;
/// A full cycle that leaves more of the residual is too short or, at its longest, has stalled.
constexpr double poor_reduction = 0.5;
constexpr double useless_reduction = 0.99;

class RestartedGmres final : public detail::SolveLoop {
 public:
  RestartedGmres(GmresSteps& steps, Index longest, const SolveOptions& given)
      : SolveLoop(given),
        steps_(&steps),
        longest_(longest),
        restart_(std::min(first_restart, longest)) {}

 private:
  std::optional<Status> start() override {
    keep(steps_->measure());
    return std::nullopt;
  }

  std::optional<Status> iterate() override {
    const double before = norm_;
    if (meets_tolerance(latest().measure)) return Status::converged;
    const Index length = next_length();
    if (length == 0) return Status::limit;

    const detail::Stopwatch cycle_watch;
    const auto cycle =
        steps_->cycle(length, std::max(options().tolerance / latest().measure, deepest_reduction));
    if (!cycle) return shorten(length);
    iteration_seconds_ =
        cycle_watch.seconds() / static_cast<double>(std::max<Index>(cycle->iterations, 1));

    const GmresSteps::Residual after = steps_->measure();
    report().sweeps += cycle->iterations;
    if (after.norm < before || meets_tolerance(after.measure)) {
      keep(after);
    } else {
      steps_->undo();
      keep(steps_->measure());
    }
    if (meets_tolerance(after.measure)) return Status::converged;
    const bool is_rounding =
        cycle->reduction < poor_reduction && after.norm > useless_reduction * before;
    if (is_rounding || cycle->iterations == 0) return stall();
    return length < restart_ ? std::nullopt : adapt(norm_ / before);
  }

  /// A cycle cannot be interrupted, so it is shortened to fit the remaining iterations and time.
  [[nodiscard]] Index next_length() const {
    const Index length = std::min(restart_, sweeps_left());
    const double time_left = seconds_left();
    if (time_left <= 0) return 0;
    if (iteration_seconds_ * static_cast<double>(length) <= time_left) return length;
    return static_cast<Index>(std::ceil(time_left / iteration_seconds_));
  }

  /// The iterations before a breakdown are valid, so a shorter cycle can repeat and keep them.
  std::optional<Status> shorten(Index failed_length) {
    longest_ = restart_ = failed_length / 2;
    return restart_ == 0 ? std::optional(Status::diverged) : std::nullopt;
  }

  std::optional<Status> adapt(double reduction) {
    if (reduction > useless_reduction && restart_ == longest_) return stall();
    if (reduction > poor_reduction) restart_ = std::min(2 * restart_, longest_);
    return std::nullopt;
  }

  void keep(const GmresSteps::Residual& residual) {
    norm_ = residual.norm;
    record(make_check(residual.measure));
  }

  GmresSteps* steps_;
  Index longest_;
  Index restart_;
  double norm_ = 0;
  double iteration_seconds_ = 0;
};

}  // namespace

SolveReport run_gmres(GmresSteps& steps, Index longest_restart, const SolveOptions& options) {
  return RestartedGmres(steps, longest_restart, options).run();
}

}  // namespace millrace::linear
