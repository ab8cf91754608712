// The loops of millrace-stencil, behind an interface that does not include Kokkos.
#pragma once

#include <array>
#include <cstddef>
#include <millrace/loops/plan.hpp>
#include <millrace/runtime/options.hpp>
#include <millrace/runtime/statistics.hpp>
#include <string>

#include "common/io/npy.hpp"

namespace millrace::stencil {

/// A number of stencil steps, and the volumes in host memory that they work on.
struct Problem {
  apps::Scalar scalar = apps::Scalar::float64;
  /// The extents, with the contiguous one first. The stencil gives the same bits in either order.
  std::array<Index, 3> extents = {};
  int steps = 1;
  const std::byte* input = nullptr;
  std::byte* result = nullptr;
  /// This volume is needed only for more than one step.
  std::byte* scratch = nullptr;
};

struct StreamedRun {
  Plan plan;
  double seconds = 0;
  Statistics statistics;
  /// The timeline, which is empty unless the options ask for it.
  std::string trace;
};

/// Fills `field` with a smooth wave and some noise, which are the same on every run.
void make_field(double* field, const std::array<Index, 3>& extents);

/// Runs each step as one `parallel_for_chunked`.
StreamedRun run_streamed(const Problem& problem, const Options& options);

/// Copies the input to the device, runs all steps, and copies the result back. Returns the seconds.
double run_plain(const Problem& problem);

/// Returns whether two results are equal, where any NaN equals any other.
bool same_results(const Problem& a, const Problem& b);

}  // namespace millrace::stencil
