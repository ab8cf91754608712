#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace millrace::detail {

/// "12 B" or "1.5 MiB".
std::string format_bytes(std::size_t bytes);

/// `loop "smooth"`, or `an unlabelled loop`.
std::string named(std::string_view kind, std::string_view label);

}  // namespace millrace::detail
