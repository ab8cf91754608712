#include <algorithm>
#include <cmath>
#include <millrace/solvers/predictor.hpp>
#include <optional>

namespace millrace {
namespace {

/// More sweeps than any solve takes.
constexpr double forever = 1e15;

/// A measure that falls like sweeps^-power * exp(-rate * sweeps). Relaxation starts with the first
/// factor, while it wears down many modes, and ends with the second.
struct Decay {
  Check last;
  double power = 0;
  double rate = 0;
  /// It falls ever faster, which these two factors cannot follow.
  bool steepens = false;

  /// From `last` on.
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

/// The decay through the latest checks, if the measure has fallen.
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

/// By what share the checks before the last one would have missed its sweep.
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
  // With nothing to go by, checks take a small share of the time, and so does an overshoot.
  if (!decay) return whole(std::max(done / 2, 4 * costs.check));

  const double left = decay->sweeps_to(tolerance);
  const auto last_chunk = done - static_cast<double>(history[history.size() - 2].sweeps);
  const double error = last_error(history);
  // The further ahead, the less sure. A decay that steepens ends sooner than it seems.
  // And one that is not yet geometric will change its form on the way.
  const double reach = left / done;
  const double unsettled = decay->power > 0.05 * decay->rate * done ? 0.2 * reach : 0;
  const double share =
      std::clamp((error * std::min(left / last_chunk, 4.0)) + unsettled, 0.002, 0.5);
  const double doubt = left * (decay->steepens ? std::max(share, 0.25) : share);
  const bool is_trusted = error < 0.05 && !decay->steepens;
  // A decay can drop off a cliff, so no chunk is longer than it must be to hide its check.
  const double ample = std::max(done / 8, 128 * costs.check);
  const double most = std::max(std::min(done * (is_trusted ? 2 : 0.5), ample), 32 * costs.check);

  // To fall short costs a check. To go too far costs the excess, or the whole chunk again.
  double chunk = left - doubt;
  if (costs.repeats_overshoot) {
    chunk = std::floor(chunk);
  } else if (doubt < 1.5 * costs.check) {
    chunk = std::ceil(left + doubt) + 1;
  }
  // No check is worth less work than it costs, unless the end is that near.
  if (error >= 0.05 && !costs.repeats_overshoot) chunk = std::max(chunk, costs.check);
  return whole(std::min(chunk, most));
}

}  // namespace millrace
