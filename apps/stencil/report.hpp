#pragma once

#include <optional>

#include "common/npy.hpp"
#include "stencil/kernels.hpp"
#include "stencil/settings.hpp"

namespace millrace::stencil {

struct Comparison {
  double plain_seconds = 0;
  bool matches = false;
};

/// Prints the result to standard output, for people or as JSON.
void print_report(const Settings& settings, const apps::ArrayFormat& format, const StreamedRun& run,
                  const std::optional<Comparison>& comparison);

}  // namespace millrace::stencil
