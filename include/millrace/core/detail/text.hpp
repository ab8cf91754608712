#pragma once

/// \file
/// Formats sizes and labels for error messages and reports.

#include <cstddef>
#include <string>
#include <string_view>

namespace millrace::detail {

/// Returns text such as "12 B" or "1.5 MiB".
std::string format_bytes(std::size_t bytes);

/// Returns text such as `loop "smooth"`, or `an unlabelled loop` if `label` is empty.
std::string named(std::string_view kind, std::string_view label);

}  // namespace millrace::detail
