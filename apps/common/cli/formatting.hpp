// Formatting helpers for the apps' reports, in text and in JSON.
#pragma once

#include <fmt/format.h>

#include <millrace/core/index.hpp>
#include <nlohmann/json.hpp>
#include <string>

namespace millrace::apps {

/// Keeps its keys in the order of insertion. A NaN or an infinity is written as null.
using Json = nlohmann::ordered_json;

/// Prints `report` as one line. Bytes that are not UTF-8 become U+FFFD, and do not make it throw.
inline void print_json(const Json& report) {
  fmt::print("{}\n", report.dump(-1, ' ', false, Json::error_handler_t::replace));
}

/// Returns a text such as "1 step" or "2 steps".
inline std::string counted(Index count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

inline std::string in_mebibytes(std::size_t bytes) {
  return fmt::format("{:.1f} MiB", static_cast<double>(bytes) / (1U << 20U));
}

}  // namespace millrace::apps
