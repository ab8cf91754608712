// Runs an `Iterative` in chunks of sweeps, with convergence checks, rollback and bookmarks.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <millrace/core/error.hpp>
#include <millrace/solvers/detail/solve_loop.hpp>
#include <millrace/solvers/driver.hpp>
#include <millrace/solvers/predictor.hpp>
#include <optional>
#include <utility>

#include "profiling/kokkos_tools.hpp"
#include "solvers/driver/convergence_monitor.hpp"

namespace millrace {
namespace {

/// The approximate time between two looks at the clock and the stop token.
constexpr double poll_seconds = 0.02;

class Driver final : public detail::SolveLoop {
 public:
  Driver(Iterative& method, const SolveOptions& given, Bookmark* bookmark)
      : SolveLoop(given),
        method_(&method),
        bookmark_(bookmark),
        schedule_(bookmark != nullptr && bookmark->fell_back && !is_exact(given.schedule)
                      ? Schedule::tiled
                      : given.schedule),
        traits_(method.traits(schedule_)),
        is_interruptible_(
            on_any_rank(given.stop.stop_possible() || std::isfinite(given.max_seconds))) {
    if (bookmark == nullptr) return;
    if (traits_.keeps_best)
      throw ArgumentError("a method that keeps its best check takes no bookmark");
    read(*bookmark);
  }

 private:
  [[nodiscard]] bool is_async() const { return !is_exact(schedule_); }
  [[nodiscard]] bool repeats_overshoot() const { return schedule_ == Schedule::tiled; }

  /// Whether a resumed solve must run the same chunks of sweeps as an uninterrupted one.
  [[nodiscard]] bool is_resumable() const { return bookmark_ != nullptr && !is_async(); }
  [[nodiscard]] bool saves_each_check() const {
    return repeats_overshoot() || (is_resumable() && schedule_ != Schedule::plain);
  }
  [[nodiscard]] bool on_any_rank(bool holds) const { return method_->agree(holds ? 1 : 0) != 0; }
  [[nodiscard]] detail::ConvergenceMonitor monitor() const {
    return {*method_, traits_, schedule_, report().history};
  }

  [[nodiscard]] int agree(int number) const override {
    return is_interruptible_ ? method_->agree(number) : 0;
  }

  void read(const Bookmark& bookmark) {
    report().history = bookmark.history;
    report().discarded_sweeps = bookmark.discarded_sweeps;
    report().fell_back = bookmark.fell_back;
    if (!report().history.empty()) {
      report().sweeps = latest().sweeps;
      earlier_seconds_ = latest().seconds;
      best_ = std::ranges::min(report().history, {}, &Check::measure);
    }
    // The tolerance may have changed since the bookmark was written.
    if (const auto& beyond = bookmark.beyond;
        beyond && beyond->sweeps > report().sweeps && beyond->measure <= options().tolerance) {
      overshoot_ = beyond;
      overshoots_ = bookmark.overshoots;
    }
  }

  void on_exit() override {
    if (bookmark_ == nullptr) return;
    bookmark_->history = report().history;
    bookmark_->discarded_sweeps = report().discarded_sweeps;
    bookmark_->fell_back = report().fell_back;
    bookmark_->beyond = overshoot_;
    bookmark_->overshoots = overshoots_;
  }

  [[nodiscard]] Check take_check() {
    const double measure = method_->measure();
    if (const double factor = method_->change_of_unit(); factor != 1) rescale_checks(factor);
    return {report().sweeps, measure, earlier_seconds_ + seconds()};
  }

  void rescale_checks(double factor) {
    const auto rescale = [&](Check& check) {
      check.measure = std::min(check.measure * factor, std::numeric_limits<double>::max());
    };
    std::ranges::for_each(report().history, rescale);
    rescale(best_);
    overshoot_.reset();
  }

  std::optional<Status> start() override {
    if (!traits_.measure_sweeps && report().history.empty()) keep(take_check());
    if (!report().history.empty()) {
      const Check& check = latest();
      if (monitor().has_diverged(check)) return Status::diverged;
      if (meets_tolerance(check.measure)) return Status::converged;
      if (has_stalled(check)) return stall();
    }
    if (saves_each_check() || is_async() || traits_.keeps_best) save();
    return std::nullopt;
  }

  std::optional<Status> iterate() override {
    // A call with a bookmark always runs one chunk, so that repeated short calls make progress.
    const bool check_clock = std::exchange(has_begun_, true) || bookmark_ == nullptr;
    if (const auto status = limit_or_interruption(check_clock)) return status;
    const Index before = report().sweeps;
    if (!run_sweeps(std::min(next_chunk(), sweeps_left())) && is_resumable()) {
      restore();
      return Status::cancelled;
    }
    if (traits_.measure_sweeps) ++report().sweeps;
    const Check check = take_check();

    if (meets_tolerance(check.measure)) {
      if (repeats_overshoot() && check.sweeps > before + 1 && (is_resumable() || !interruption())) {
        overshoots_ = overshoot_ ? overshoots_ + 1 : 0;
        overshoot_ = check;
        restore();
        return std::nullopt;
      }
      keep(check);
      return Status::converged;
    }
    if (is_async() && monitor().has_failed(check, saved_checks_)) {
      fall_back();
      return std::nullopt;
    }
    if (monitor().has_diverged(check)) {
      if (traits_.keeps_best) {
        return_to_best();
      } else {
        repeats_overshoot() ? restore() : keep(check);
      }
      return Status::diverged;
    }
    const bool saves = should_save(check);
    keep(check);
    if (saves) save();
    return has_stalled(check) ? std::optional(stall()) : std::nullopt;
  }

  /// Runs a chunk, except for a sweep that `measure` will run. Returns false if interrupted.
  bool run_sweeps(Index chunk) {
    for (Index left = chunk - (traits_.measure_sweeps ? 1 : 0); left > 0;) {
      const Index sweeps =
          is_interruptible_ ? std::min(left, poll_passes_ * traits_.sweeps_per_pass) : left;
      const double before = seconds();
      method_->advance(sweeps, schedule_);
      report().sweeps += sweeps;
      left -= sweeps;
      if (left == 0) break;
      method_->wait();
      if (!on_any_rank(seconds() - before >= poll_seconds / 2)) poll_passes_ *= 2;
      if (interruption(!is_resumable())) return false;
    }
    return true;
  }

  [[nodiscard]] Index next_chunk() const {
    if (schedule_ == Schedule::plain) return 1;
    if (overshoot_) return search_chunk(*overshoot_);
    if (options().chunk > 0) return options().chunk;
    if (report().sweeps == 0) return std::max(options().first_chunk, options().least_chunk);
    Index chunk = predict_chunk(report().history, options().tolerance,
                                {traits_.check_cost, repeats_overshoot()});
    const Index pass = traits_.sweeps_per_pass;
    const Index spare = (chunk - (traits_.measure_sweeps ? 1 : 0)) % pass;
    // Round to whole multiples of `sweeps_per_pass`, as a remainder takes nearly as long.
    if (spare > 0 && chunk > (repeats_overshoot() ? 4 * pass : pass)) {
      chunk += repeats_overshoot() ? -spare : pass - spare;
    }
    return std::max(chunk, options().least_chunk);
  }

  /// Interpolates for the last sweep above the tolerance, which the check `beyond` has met. After
  /// every second miss it bisects instead, so that the search is fast for any shape of the decay.
  [[nodiscard]] Index search_chunk(const Check& beyond) const {
    const Index distance = beyond.sweeps - report().sweeps;
    double share = 0.5;
    if (!report().history.empty() && beyond.measure > 0 && overshoots_ % 2 == 0) {
      const double now = latest().measure;
      share = std::log(now / options().tolerance) / std::log(now / beyond.measure);
    }
    // On a plateau the interpolation keeps falling short, so the chunk has a minimum length.
    const auto aim =
        static_cast<Index>(std::clamp(share, 0.0, 1.0) * static_cast<double>(distance));
    return std::clamp<Index>(std::max(aim, distance / 16), 1, std::max<Index>(1, distance - 1));
  }

  [[nodiscard]] bool should_save(const Check& check) const {
    if (is_async()) return monitor().improves(check, saved_checks_);
    if (!traits_.keeps_best) return saves_each_check();
    // `plain` would save after every sweep, which costs more than a rare repeat of the sweeps.
    return schedule_ != Schedule::plain &&
           (report().history.empty() || check.measure < best_.measure);
  }

  [[nodiscard]] bool has_stalled(const Check& check) const {
    return !is_async() && stops_on_stall() &&
           (monitor().has_stalled(check, best_) || method_->has_stalled(report().history));
  }

  void fall_back() {
    restore();
    if (!report().history.empty()) best_ = latest();
    report().fell_back = true;
    schedule_ = Schedule::tiled;
    traits_ = method_->traits(schedule_);
  }

  void return_to_best() {
    method_->restore();
    const Index best = report().history.empty() ? 0 : best_.sweeps;
    if (best > saved_sweeps_) method_->advance(best - saved_sweeps_, schedule_);
    discard_after(best);
  }

  void keep(const Check& check) {
    if (report().history.empty() || check.measure < best_.measure) best_ = check;
    if (overshoot_ && check.sweeps >= overshoot_->sweeps) overshoot_.reset();
    record(check);
  }

  void save() {
    method_->save();
    saved_sweeps_ = report().sweeps;
    saved_checks_ = report().history.size();
  }

  void restore() {
    method_->restore();
    discard_after(saved_sweeps_);
  }

  Iterative* method_;
  Bookmark* bookmark_;
  double earlier_seconds_ = 0;
  Schedule schedule_;
  Iterative::Traits traits_;
  /// Whether a time limit or a stop token may end the solve on any MPI rank.
  bool is_interruptible_;
  bool has_begun_ = false;
  /// The check with the lowest measure.
  Check best_;
  Index saved_sweeps_ = 0;
  std::size_t saved_checks_ = 0;
  /// The earliest check that converged and was rolled back, and the number of such checks before
  /// it.
  std::optional<Check> overshoot_;
  int overshoots_ = 0;
  /// The sweeps between two looks at the clock, in multiples of `sweeps_per_pass`.
  Index poll_passes_ = 1;
};

}  // namespace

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

SolveReport drive(Iterative& method, const SolveOptions& options, Bookmark* bookmark) {
  validate(options);
  const detail::ProfilingRegion region("iterate");
  return Driver(method, options, bookmark).run();
}

}  // namespace millrace
