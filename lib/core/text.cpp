// Formats sizes and labels for error messages and reports.
#include <millrace/core/detail/text.hpp>

#include <fmt/core.h>

#include <array>

namespace millrace::detail {

std::string format_bytes(std::size_t bytes) {
  constexpr std::array units{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  auto value = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; value >= 1024; ++unit) value /= 1024;
  return fmt::format("{:.4g} {}", value, units[unit]);
}

std::string named(std::string_view kind, std::string_view label) {
  return label.empty() ? fmt::format("an unlabelled {}", kind)
                       : fmt::format("{} \"{}\"", kind, label);
}

}  // namespace millrace::detail
