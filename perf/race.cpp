#include "race.hpp"

#include <Kokkos_Core.hpp>
#include <algorithm>

namespace millrace::perf {
namespace {

double time_once(const std::function<void()>& run) {
  Kokkos::fence();
  const Kokkos::Timer timer;
  run();
  Kokkos::fence();
  return timer.seconds();
}

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

}  // namespace

std::vector<double> race(benchmark::State& state, const std::vector<Contender>& contenders) {
  for (const Contender& contender : contenders) time_once(contender.run);
  std::vector<std::vector<double>> times(contenders.size());
  for ([[maybe_unused]] auto round : state) {
    for (std::size_t c = 0; c < contenders.size(); ++c) {
      times[c].push_back(time_once(contenders[c].run));
    }
    state.SetIterationTime(times.front().back());
  }
  std::vector<double> medians(times.size());
  std::transform(times.begin(), times.end(), medians.begin(), median);
  for (std::size_t c = 0; c < contenders.size(); ++c) {
    state.counters[contenders[c].name + "_ms"] = 1e3 * medians[c];
    if (c == 0) continue;
    // The ratio within a round cancels the machine's drift.
    std::vector<double> ratios(times[c].size());
    std::transform(times[0].begin(), times[0].end(), times[c].begin(), ratios.begin(),
                   std::divides{});
    state.counters["vs_" + contenders[c].name] = median(ratios);
  }
  return medians;
}

double seconds_of(const std::function<void()>& run) {
  time_once(run);
  return median({time_once(run), time_once(run), time_once(run)});
}

}  // namespace millrace::perf
