#pragma once

/// \file
/// The MILLRACE_ variables, through which a program is tuned after it is built.

#include <functional>
#include <millrace/runtime/options.hpp>
#include <string>

namespace millrace::detail {

struct Environment {
  std::size_t memory_limit = 0;
  int buffers = 0;
  Staging staging = Staging::automatic;
  /// The name of this process's trace, or empty.
  std::string trace_file;

  /// `options`, with these values where they leave the choice open.
  [[nodiscard]] Options complete(Options options) const;
  /// Whether a loop whose data is at hand may be more than the Kokkos call.
  [[nodiscard]] bool affects_loops_in_place() const {
    return staging == Staging::always || !trace_file.empty();
  }
};

/// `value_of` gives the text of a variable, which is empty if it is not set.
/// \throws ArgumentError
Environment parse_environment(const std::function<std::string(const char*)>& value_of);

}  // namespace millrace::detail
