// Times several implementations in alternation, and reports their medians and ratios.
#include "timing.hpp"

#include <Kokkos_Timer.hpp>
#include <algorithm>
#include <millrace/views/budget.hpp>

namespace millrace::perf {
namespace {

double time_once(const std::function<void()>& run) {
  fence();
  const Kokkos::Timer timer;
  run();
  fence();
  return timer.seconds();
}

double time_variant(const Variant& variant) {
  const double seconds = time_once(variant.run);
  variant.afterwards();
  return seconds;
}

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

}  // namespace

std::vector<double> time_variants(benchmark::State& state, const std::vector<Variant>& variants) {
  for (const Variant& variant : variants) time_variant(variant);
  std::vector<std::vector<double>> times(variants.size());
  for ([[maybe_unused]] auto round : state) {
    for (std::size_t c = 0; c < variants.size(); ++c) {
      times[c].push_back(time_variant(variants[c]));
    }
    state.SetIterationTime(times.front().back());
  }
  std::vector<double> medians(times.size());
  std::transform(times.begin(), times.end(), medians.begin(), median);
  for (std::size_t c = 0; c < variants.size(); ++c) {
    state.counters[variants[c].name + "_ms"] = 1e3 * medians[c];
    if (c == 0) continue;
    // Taking the ratio within each round cancels slow changes in the machine's speed.
    std::vector<double> ratios(times[c].size());
    std::transform(times[0].begin(), times[0].end(), times[c].begin(), ratios.begin(),
                   std::divides{});
    state.counters["vs_" + variants[c].name] = median(ratios);
  }
  return medians;
}

double seconds_of(const std::function<void()>& run) {
  time_once(run);
  return median({time_once(run), time_once(run), time_once(run)});
}

}  // namespace millrace::perf
