#pragma once

#include <array>
#include <cstddef>
#include <millrace/pipeline/plan.hpp>
#include <millrace/runtime/options.hpp>
#include <millrace/runtime/statistics.hpp>
#include <string>

#include "common/npy.hpp"

namespace millrace::stencil {

/// Steps of the stencil on volumes in host memory.
struct Problem {
  apps::Scalar scalar = apps::Scalar::float64;
  /// In the order of memory, the fastest first. The stencil gives the same bits either way round.
  std::array<Index, 3> extents = {};
  int steps = 1;
  const std::byte* input = nullptr;
  std::byte* result = nullptr;
  /// Needed for more than one step.
  std::byte* scratch = nullptr;
};

struct StreamedRun {
  Plan plan;
  double seconds = 0;
  Statistics statistics;
  /// Empty unless the options ask for it.
  std::string trace;
};

/// A smooth wave with some noise, the same on every run.
void make_field(double* field, const std::array<Index, 3>& extents);

/// Each step is one chunked loop.
StreamedRun run_streamed(const Problem& problem, const Options& options);

/// Copies the input to the device, runs all steps, and copies the result back. Returns the seconds.
double run_plain(const Problem& problem);

/// Whether two results are equal, where one NaN is as good as another.
bool same_results(const Problem& a, const Problem& b);

}  // namespace millrace::stencil
