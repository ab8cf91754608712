// The MILLRACE_ environment variables, which tune a program after it is built.
#pragma once

#include <functional>
#include <millrace/runtime/options.hpp>
#include <string>

namespace millrace::detail {

struct Environment {
  std::size_t memory_limit = 0;
  std::size_t device_budget = 0;
  int buffers = 0;
  Staging staging = Staging::automatic;
  /// The name of this process's trace file. It is empty if no trace is wanted.
  std::string trace_file;

  /// Returns `options` with the environment's values for the settings that it leaves open.
  [[nodiscard]] Options apply_defaults(Options options) const;
  /// Whether a loop that could use its data in place needs more than the plain Kokkos call.
  [[nodiscard]] bool affects_loops_in_place() const {
    return staging == Staging::always || !trace_file.empty();
  }
};

/// `value_of` returns the text of a variable, which is empty if the variable is not set.
/// \throws ArgumentError if a value is malformed.
Environment parse_environment(const std::function<std::string(const char*)>& value_of);

}  // namespace millrace::detail
