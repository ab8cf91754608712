#pragma once

#include <span>

#include "laplace/relaxation.hpp"
#include "laplace/settings.hpp"

namespace millrace::laplace {

/// A solve under one schedule.
struct Outcome : Relaxed {
  Schedule schedule = Schedule::tiled;
  double mean = 0;
  double residual = 0;
};

/// Prints the result to standard output, for people or as JSON. `all` is empty, or has an outcome
/// for each schedule, in their order.
void print_report(const Settings& settings, const apps::Plane& field, const Outcome& chosen,
                  std::span<const Outcome> all);

}  // namespace millrace::laplace
