// Throws a formatted message as a `std::runtime_error`.
#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

namespace millrace::apps {

template <class... Arguments>
[[noreturn]] void throw_error(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw std::runtime_error(fmt::format(format, std::forward<Arguments>(arguments)...));
}

}  // namespace millrace::apps
