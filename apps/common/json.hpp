#pragma once

#include <fmt/format.h>

#include <cmath>
#include <string>

namespace millrace::apps {

/// JSON has no NaN and no infinity, so these become null.
inline std::string json_number(double number) {
  return std::isfinite(number) ? fmt::to_string(number) : "null";
}

}  // namespace millrace::apps
