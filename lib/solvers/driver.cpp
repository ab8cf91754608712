#include <algorithm>
#include <cmath>
#include <limits>
#include <millrace/core/detail/stopwatch.hpp>
#include <millrace/core/error.hpp>
#include <millrace/solvers/driver.hpp>
#include <millrace/solvers/predictor.hpp>
#include <optional>
#include <utility>

#include "runtime/tools.hpp"
#include "solvers/stopping.hpp"

namespace millrace {
namespace {

using detail::Trend;

/// About how long a solve runs before it looks at the clock and the stop token again.
constexpr double slice_seconds = 0.02;

class Driver {
 public:
  Driver(Iterative& method, const SolveOptions& options, Bookmark* bookmark)
      : method_(&method),
        options_(&options),
        bookmark_(bookmark),
        schedule_(bookmark != nullptr && bookmark->fell_back && !is_exact(options.schedule)
                      ? Schedule::tiled
                      : options.schedule),
        traits_(method.traits(schedule_)),
        watches_(any(options.stop.stop_possible() || std::isfinite(options.max_seconds))) {
    if (bookmark == nullptr) return;
    if (traits_.keeps_best)
      throw ArgumentError("a method that keeps its best check takes no bookmark");
    read(*bookmark);
  }

  SolveReport run() {
    std::optional<Status> status;
    try {
      status = start();
      while (!status) status = take_chunk();
    } catch (...) {
      leave_bookmark();
      throw;
    }
    leave_bookmark();
    report_.status = *status;
    if (!report_.history.empty()) report_.measure = report_.history.back().measure;
    report_.seconds = watch_.seconds();
    return std::move(report_);
  }

 private:
  [[nodiscard]] bool is_async() const { return !is_exact(schedule_); }
  [[nodiscard]] bool recovers() const { return schedule_ == Schedule::tiled; }

  /// Whether an interruption must leave the chunks as they would have been.
  [[nodiscard]] bool keeps_pace() const { return bookmark_ != nullptr && !is_async(); }
  [[nodiscard]] bool saves_each_check() const {
    return recovers() || (keeps_pace() && schedule_ != Schedule::plain);
  }
  [[nodiscard]] bool any(bool holds) const { return method_->agree(holds ? 1 : 0) != 0; }
  [[nodiscard]] Trend trend() const { return {*method_, traits_, schedule_, report_.history}; }

  [[nodiscard]] std::optional<Status> interruption(bool minds_clock = true) const {
    if (!watches_) return std::nullopt;
    const bool is_late = minds_clock && watch_.seconds() >= options_->max_seconds;
    const int reason =
        method_->agree(options_->stop.stop_requested() ? 2 : static_cast<int>(is_late));
    if (reason == 0) return std::nullopt;
    return reason == 2 ? Status::cancelled : Status::limit;
  }

  void read(const Bookmark& bookmark) {
    report_.history = bookmark.history;
    report_.discarded_sweeps = bookmark.discarded_sweeps;
    report_.fell_back = bookmark.fell_back;
    if (!report_.history.empty()) {
      report_.sweeps = report_.history.back().sweeps;
      earlier_seconds_ = report_.history.back().seconds;
      record_ = std::ranges::min(report_.history, {}, &Check::measure);
    }
    // The tolerance may have changed since.
    if (const auto& beyond = bookmark.beyond;
        beyond && beyond->sweeps > report_.sweeps && beyond->measure <= options_->tolerance) {
      beyond_ = beyond;
      overshoots_ = bookmark.overshoots;
    }
  }

  void leave_bookmark() const {
    if (bookmark_ == nullptr) return;
    bookmark_->history = report_.history;
    bookmark_->discarded_sweeps = report_.discarded_sweeps;
    bookmark_->fell_back = report_.fell_back;
    bookmark_->beyond = beyond_;
    bookmark_->overshoots = overshoots_;
  }

  [[nodiscard]] Check take_check() {
    const double measure = method_->measure();
    if (const double factor = method_->change_of_unit(); factor != 1) rescale_checks(factor);
    return {report_.sweeps, measure, earlier_seconds_ + watch_.seconds()};
  }

  void rescale_checks(double factor) {
    const auto rescale = [&](Check& check) {
      check.measure = std::min(check.measure * factor, std::numeric_limits<double>::max());
    };
    std::ranges::for_each(report_.history, rescale);
    rescale(record_);
    beyond_.reset();
  }

  std::optional<Status> start() {
    if (!traits_.measure_sweeps && report_.history.empty()) keep(take_check());
    if (!report_.history.empty()) {
      const Check& check = report_.history.back();
      if (trend().has_diverged(check)) return Status::diverged;
      if (check.measure <= options_->tolerance) return Status::converged;
      report_.stalled = has_stalled(check);
      if (report_.stalled) return Status::limit;
    }
    if (saves_each_check() || is_async() || traits_.keeps_best) save();
    return std::nullopt;
  }

  std::optional<Status> take_chunk() {
    // A call with a bookmark gets on, however short its time.
    if (const auto status = interruption(std::exchange(has_begun_, true) || bookmark_ == nullptr))
      return status;
    if (report_.sweeps >= options_->max_sweeps) return Status::limit;
    const Index before = report_.sweeps;
    if (!run_sweeps(std::min(next_chunk(), options_->max_sweeps - before)) && keeps_pace()) {
      restore();
      return Status::cancelled;
    }
    if (traits_.measure_sweeps) ++report_.sweeps;
    const Check check = take_check();

    if (check.measure <= options_->tolerance && std::isfinite(check.measure)) {
      if (recovers() && check.sweeps > before + 1 && (keeps_pace() || !interruption())) {
        overshoots_ = beyond_ ? overshoots_ + 1 : 0;
        beyond_ = check;
        restore();
        return std::nullopt;
      }
      keep(check);
      return Status::converged;
    }
    if (is_async() && trend().has_failed(check, saved_checks_)) {
      fall_back();
      return std::nullopt;
    }
    if (trend().has_diverged(check)) {
      if (traits_.keeps_best) {
        return_to_record();
      } else {
        recovers() ? restore() : keep(check);
      }
      return Status::diverged;
    }
    const bool is_good = deserves_saving(check);
    keep(check);
    if (is_good) save();

    report_.stalled = has_stalled(check);
    return report_.stalled ? std::optional(Status::limit) : std::nullopt;
  }

  /// Leaves one of them to a measure that sweeps. False if it was interrupted.
  bool run_sweeps(Index chunk) {
    for (Index left = chunk - (traits_.measure_sweeps ? 1 : 0); left > 0;) {
      const Index sweeps = watches_ ? std::min(left, slice_ * traits_.sweeps_per_pass) : left;
      const double before = watch_.seconds();
      method_->advance(sweeps, schedule_);
      report_.sweeps += sweeps;
      left -= sweeps;
      if (left == 0) break;
      method_->wait();
      if (!any(watch_.seconds() - before >= slice_seconds / 2)) slice_ *= 2;
      if (interruption(!keeps_pace())) return false;
    }
    return true;
  }

  [[nodiscard]] Index next_chunk() const {
    if (schedule_ == Schedule::plain) return 1;
    if (beyond_) return search_chunk(*beyond_);
    if (options_->chunk > 0) return options_->chunk;
    if (report_.sweeps == 0) return std::max(options_->first_chunk, options_->least_chunk);
    Index chunk =
        predict_chunk(report_.history, options_->tolerance, {traits_.check_cost, recovers()});
    const Index pass = traits_.sweeps_per_pass;
    const Index spare = (chunk - (traits_.measure_sweeps ? 1 : 0)) % pass;
    // A part of a pass takes nearly as long as a whole one.
    if (spare > 0 && chunk > (recovers() ? 4 * pass : pass)) {
      chunk += recovers() ? -spare : pass - spare;
    }
    return std::max(chunk, options_->least_chunk);
  }

  /// Aims at the last sweep before the tolerance, which is met at `beyond` at the latest. Every
  /// second miss halves the distance, so that no shape of the decay makes the search slow.
  [[nodiscard]] Index search_chunk(const Check& beyond) const {
    const Index distance = beyond.sweeps - report_.sweeps;
    double share = 0.5;
    if (!report_.history.empty() && beyond.measure > 0 && overshoots_ % 2 == 0) {
      const double now = report_.history.back().measure;
      share = std::log(now / options_->tolerance) / std::log(now / beyond.measure);
    }
    // Where the measure is level, the aim falls short again and again, so it has a least stride.
    const auto aim =
        static_cast<Index>(std::clamp(share, 0.0, 1.0) * static_cast<double>(distance));
    return std::clamp<Index>(std::max(aim, distance / 16), 1, std::max<Index>(1, distance - 1));
  }

  [[nodiscard]] bool deserves_saving(const Check& check) const {
    if (is_async()) return trend().improves(check, saved_checks_);
    if (!traits_.keeps_best) return saves_each_check();
    // A copy after every sweep would cost more than to repeat them in the rare case.
    return schedule_ != Schedule::plain &&
           (report_.history.empty() || check.measure < record_.measure);
  }

  /// With a tolerance of 0, the caller wants all sweeps.
  [[nodiscard]] bool has_stalled(const Check& check) const {
    return !is_async() && options_->tolerance > 0 && trend().has_stalled(check, record_);
  }

  void fall_back() {
    restore();
    if (!report_.history.empty()) record_ = report_.history.back();
    report_.fell_back = true;
    schedule_ = Schedule::tiled;
    traits_ = method_->traits(schedule_);
  }

  void return_to_record() {
    method_->restore();
    const Index best = report_.history.empty() ? 0 : record_.sweeps;
    if (best > saved_sweeps_) method_->advance(best - saved_sweeps_, schedule_);
    report_.discarded_sweeps += report_.sweeps - best;
    report_.sweeps = best;
    std::erase_if(report_.history, [&](const Check& check) { return check.sweeps > best; });
  }

  void keep(const Check& check) {
    if (report_.history.empty() || check.measure < record_.measure) record_ = check;
    if (beyond_ && check.sweeps >= beyond_->sweeps) beyond_.reset();
    report_.history.push_back(check);
    if (options_->observer) options_->observer(check);
  }

  void save() {
    method_->save();
    saved_sweeps_ = report_.sweeps;
    saved_checks_ = report_.history.size();
  }

  void restore() {
    method_->restore();
    report_.discarded_sweeps += report_.sweeps - saved_sweeps_;
    report_.sweeps = saved_sweeps_;
    report_.history.resize(saved_checks_);
  }

  Iterative* method_;
  const SolveOptions* options_;
  Bookmark* bookmark_;
  detail::Stopwatch watch_;
  double earlier_seconds_ = 0;
  Schedule schedule_;
  Iterative::Traits traits_;
  /// Whether a clock or a stop token may end it.
  bool watches_;
  bool has_begun_ = false;
  SolveReport report_;
  /// The lowest check.
  Check record_;
  Index saved_sweeps_ = 0;
  std::size_t saved_checks_ = 0;
  /// The earliest check that converged and was taken back, and how many did so before it.
  std::optional<Check> beyond_;
  int overshoots_ = 0;
  /// In passes.
  Index slice_ = 1;
};

}  // namespace

SolveReport drive(Iterative& method, const SolveOptions& options, Bookmark* bookmark) {
  validate(options);
  const detail::ToolRegion region("iterate");
  return Driver(method, options, bookmark).run();
}

}  // namespace millrace
