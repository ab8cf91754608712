// Checks that a problem fits into host memory before it is allocated.
#pragma once

#include <millrace/runtime/host_memory.hpp>
#include <string_view>

#include "common/io/throw_error.hpp"

namespace millrace::apps {

/// Throws if `bytes` exceeds the memory that this process may use. Linux would grant the
/// allocation, and kill the process later. The message starts with `who_needs`, such as "the
/// volumes need". `bytes` is a double, because an absurd size overflows an integer.
inline void require_memory(double bytes, std::string_view who_needs, std::string_view advice = {}) {
  const auto memory = static_cast<double>(host_memory_bytes());
  if (bytes <= memory) return;
  throw_error("{} {:.4g} GiB of memory, but this process may use {:.4g} GiB{}{}", who_needs,
              bytes / (1U << 30U), memory / (1U << 30U), advice.empty() ? "" : "; ", advice);
}

}  // namespace millrace::apps
