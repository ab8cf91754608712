#pragma once

/// \file
/// The pieces of text that several reports have.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <millrace/core/index.hpp>
#include <string>
#include <vector>

namespace millrace::apps {

/// JSON has no NaN and no infinity, so these become null.
inline std::string json_number(double number) {
  return std::isfinite(number) ? fmt::to_string(number) : "null";
}

/// A list with an object for each item, whose inside is what `members` returns.
template <class Items, class Members>
std::string json_objects(const Items& items, const Members& members) {
  std::vector<std::string> objects(items.size());
  std::ranges::transform(items, objects.begin(), members);
  return fmt::format("[{{{}}}]", fmt::join(objects, "}, {"));
}

/// Such as "1 step" or "2 steps".
inline std::string counted(Index count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

inline std::string in_mebibytes(std::size_t bytes) {
  return fmt::format("{:.1f} MiB", static_cast<double>(bytes) / (1U << 20U));
}

}  // namespace millrace::apps
