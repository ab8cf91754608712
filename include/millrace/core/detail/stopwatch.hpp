#pragma once

/// \file
/// A wall-clock timer for code that is compiled without Kokkos.

#include <chrono>

namespace millrace::detail {

/// Measures the time since its construction.
class Stopwatch {
 public:
  [[nodiscard]] double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - began_).count();
  }

 private:
  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
};

}  // namespace millrace::detail
