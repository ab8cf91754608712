// Prints the result of millrace-stencil to standard output, as text or as JSON.
#pragma once

#include <optional>

#include "common/io/npy.hpp"
#include "stencil/kernels.hpp"
#include "stencil/settings.hpp"

namespace millrace::stencil {

struct Comparison {
  double plain_seconds = 0;
  bool matches = false;
};

void print_report(const Settings& settings, const apps::ArrayFormat& format, const StreamedRun& run,
                  const std::optional<Comparison>& comparison);

}  // namespace millrace::stencil
