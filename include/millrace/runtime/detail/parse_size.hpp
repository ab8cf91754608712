#pragma once

/// \file
/// Parses sizes with units, as in MILLRACE_MEMORY_LIMIT.

#include <cctype>
#include <cmath>
#include <cstddef>
#include <cstdlib>
#include <optional>
#include <string>

namespace millrace::detail {

/// The bytes in a text such as "64MiB", "1.5 GB", "2g" or "4096". The result is empty if the text
/// is malformed, or the size is below one byte or absurdly large.
inline std::optional<std::size_t> parse_size(const std::string& text) {
  char* rest = nullptr;
  const double number = std::strtod(text.c_str(), &rest);
  std::string unit;
  for (; *rest != '\0'; ++rest) {
    if (*rest != ' ') unit += static_cast<char>(std::tolower(static_cast<unsigned char>(*rest)));
  }
  double bytes = unit.empty() || unit == "b" ? number : 0;
  int power = 0;
  for (const std::string prefix : {"k", "m", "g", "t"}) {
    ++power;
    if (unit == prefix || unit == prefix + "ib") bytes = number * std::pow(1024, power);
    if (unit == prefix + "b") bytes = number * std::pow(1000, power);
  }
  if (bytes >= 1 && bytes < 1e18) return static_cast<std::size_t>(bytes);
  return std::nullopt;
}

}  // namespace millrace::detail
