// Times millrace against baselines within one Google Benchmark case.
#pragma once

#include <benchmark/benchmark.h>

#include <functional>
#include <string>
#include <vector>

namespace millrace::perf {

/// One implementation to time. Its name becomes part of the names of its counters.
struct Variant {
  std::string name;
  std::function<void()> run;
  /// It follows each run, and is not timed.
  std::function<void()> afterwards = [] {};
};

/// Runs each variant once in each iteration of `state`, so that all see the same machine load, and
/// returns their median seconds. The first variant is millrace, and its time is the benchmark's.
/// Each variant gets the counter `NAME_ms`. Each but the first also gets `vs_NAME`, which is the
/// first one's time divided by its own.
std::vector<double> time_variants(benchmark::State& state, const std::vector<Variant>& variants);

/// The median seconds of a few runs, for tuning a baseline.
double seconds_of(const std::function<void()>& run);

/// The settings of a benchmark that uses `time_variants`.
template <int Rounds>
void rounds(benchmark::internal::Benchmark* benchmark) {
  benchmark->Iterations(Rounds)->UseManualTime()->Unit(benchmark::kMillisecond);
}

}  // namespace millrace::perf
