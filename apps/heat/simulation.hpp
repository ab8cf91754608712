#pragma once

#include <functional>
#include <millrace/runtime/options.hpp>
#include <millrace/runtime/statistics.hpp>
#include <string>

#include "common/plane.hpp"

namespace millrace::heat {

/// How long a run is, and who watches it.
struct Course {
  Index steps = 0;
  /// The steps between two calls of `frame`.
  Index every = 1;
  /// If set, it is called with the plate up to date: at the start, at each interval, and at the
  /// end.
  std::function<void(Index step)> frame;
  /// If set, it is told now and then what share of the steps is done.
  std::function<void(double)> progress;
};

struct Simulated {
  std::string space;
  /// Of the steps alone.
  double seconds = 0;
  Statistics statistics;
};

/// Takes forward Euler steps on `plate`, whose border is fixed. Kokkos must be running.
Simulated simulate(apps::Plane& plate, const Course& course, const Options& options);

}  // namespace millrace::heat
