#pragma once

#include <benchmark/benchmark.h>

#include <functional>
#include <string>
#include <vector>

namespace millrace::perf {

struct Contender {
  std::string name;
  std::function<void()> run;
};

/// Runs the contenders in turn, once for each iteration of `state`, so that all meet the same
/// machine, and returns their median seconds. The first is millrace: its time is the benchmark's.
/// Each of the others gets two counters: `NAME_ms`, and `vs_NAME`, millrace's time over its time.
std::vector<double> race(benchmark::State& state, const std::vector<Contender>& contenders);

/// The median seconds of a few runs, for tuning a baseline.
double seconds_of(const std::function<void()>& run);

/// The settings of a benchmark that uses `race`.
template <int Rounds>
void rounds(benchmark::internal::Benchmark* benchmark) {
  benchmark->Iterations(Rounds)->UseManualTime()->Unit(benchmark::kMillisecond);
}

}  // namespace millrace::perf
