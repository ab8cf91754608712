// Fits a model to the recent convergence checks, and predicts the sweeps until the next one.
#include <algorithm>
#include <cmath>
#include <millrace/solvers/predictor.hpp>
#include <optional>

namespace millrace {
namespace {

/// More sweeps than any solve takes.
constexpr double forever = 1e15;

/// Models a measure that falls like sweeps^-power * exp(-rate * sweeps). The first factor describes
/// early relaxation, while many error modes decay, and the second describes its end.
struct Decay {
  Check last;
  double power = 0;
  double rate = 0;
  /// Whether the measure falls ever faster, which the model cannot describe.
  bool steepens = false;

  /// Returns the number of sweeps from `last` until the model reaches `measure`.
  [[nodiscard]] double sweeps_to(double measure) const {
    const double drop = std::log(last.measure) - std::log(measure);
    const auto from = static_cast<double>(last.sweeps);
    double low = 0;
    double high = forever;
    while (high - low > 0.01 + (1e-6 * low)) {
      const double middle = (low + high) / 2;
      ((power * std::log1p(middle / from)) + (rate * middle) < drop ? low : high) = middle;
    }
    return high;
  }
};

/// Fits the model to the last three checks. Returns nothing unless the measure has fallen.
std::optional<Decay> fit(std::span<const Check> history) {
  struct Step {
    double drop;
    double sweeps;
    double log_ratio;
  };
  const auto step = [&](std::size_t back) {
    const Check& to = history[history.size() - 1 - back];
    const Check& from = history[history.size() - 2 - back];
    return Step{std::log(from.measure) - std::log(to.measure),
                static_cast<double>(to.sweeps - from.sweeps),
                std::log(static_cast<double>(to.sweeps) / static_cast<double>(from.sweeps))};
  };
  if (history.size() < 2 || !(step(0).drop > 0)) return std::nullopt;
  const Step late = step(0);
  Decay decay{.last = history.back(), .rate = late.drop / late.sweeps};
  if (history.size() < 3 || history[history.size() - 3].sweeps == 0) return decay;

  const Step early = step(1);
  const double power = ((early.drop * late.sweeps) - (late.drop * early.sweeps)) /
                       ((early.log_ratio * late.sweeps) - (late.log_ratio * early.sweeps));
  decay.steepens = early.drop / early.sweeps < 0.9 * decay.rate;
  decay.power = std::clamp(power, 0.0, late.drop / late.log_ratio);
  decay.rate = std::max(0.0, late.drop - (decay.power * late.log_ratio)) / late.sweeps;
  return decay;
}

/// Returns the relative error with which the earlier checks would have predicted the last one.
double last_error(std::span<const Check> history) {
  const std::optional<Decay> before = fit(history.first(history.size() - 1));
  if (!before) return 1;
  const auto taken = static_cast<double>(history.back().sweeps - before->last.sweeps);
  return std::abs((before->sweeps_to(history.back().measure) / taken) - 1);
}

}  // namespace

Index predict_chunk(std::span<const Check> history, double tolerance, const ChunkCosts& costs) {
  const auto done = static_cast<double>(history.back().sweeps);
  const auto whole = [](double sweeps) { return std::max<Index>(1, std::llround(sweeps)); };
  const std::optional<Decay> decay = fit(history);
  // Without a model, choose a length at which checks and an overshoot both cost little.
  if (!decay) return whole(std::max(done / 2, 4 * costs.check));

  const double left = decay->sweeps_to(tolerance);
  const auto last_chunk = done - static_cast<double>(history[history.size() - 2].sweeps);
  const double error = last_error(history);
  // The uncertainty grows with the distance. A decay that steepens ends sooner than predicted, and
  // one that is not yet geometric will still change its form.
  const double reach = left / done;
  const double unsettled = decay->power > 0.05 * decay->rate * done ? 0.2 * reach : 0;
  const double share =
      std::clamp((error * std::min(left / last_chunk, 4.0)) + unsettled, 0.002, 0.5);
  const double doubt = left * (decay->steepens ? std::max(share, 0.25) : share);
  const bool is_trusted = error < 0.05 && !decay->steepens;
  // The measure can drop suddenly, so a chunk is only as long as it takes to amortise its check.
  const double ample = std::max(done / 8, 128 * costs.check);
  const double most = std::max(std::min(done * (is_trusted ? 2 : 0.5), ample), 32 * costs.check);

  // Stopping short costs another check. Overshooting costs the excess, or the whole chunk again.
  double chunk = left - doubt;
  if (costs.repeats_overshoot) {
    chunk = std::floor(chunk);
  } else if (doubt < 1.5 * costs.check) {
    chunk = std::ceil(left + doubt) + 1;
  }
  // A chunk costs at least as much as its check, unless convergence is known to be nearer.
  if (error >= 0.05 && !costs.repeats_overshoot) chunk = std::max(chunk, costs.check);
  return whole(std::min(chunk, most));
}

}  // namespace millrace
