// Prints the result of millrace-laplace to standard output, as text or as JSON.
#pragma once

#include <span>

#include "laplace/solve.hpp"

namespace millrace::laplace {

/// `all` is empty, or has one outcome for each schedule, in the order of `Schedule`.
void print_report(const Settings& settings, const apps::GridSize& size, const Outcome& chosen,
                  std::span<const Outcome> all);

}  // namespace millrace::laplace
