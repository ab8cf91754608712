#pragma once

#include <span>

#include "laplace/solving.hpp"

namespace millrace::laplace {

/// Prints the result to standard output, for people or as JSON. `all` is empty, or has an outcome
/// for each schedule, in their order.
void print_report(const Settings& settings, const apps::GridSize& size, const Outcome& chosen,
                  std::span<const Outcome> all);

}  // namespace millrace::laplace
