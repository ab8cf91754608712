#pragma once

#include <millrace/runtime/host_memory.hpp>
#include <string_view>
#include "common/reject.hpp"

namespace millrace::apps {

/// Refuses what the kernel would promise at first, and then answer by ending the process.
///
/// The message starts with `who_needs`, such as "the volumes need". `bytes` is in floating point,
/// as an absurd size overflows an integer.
inline void require_memory(double bytes, std::string_view who_needs, std::string_view advice = {}) {
  const auto memory = static_cast<double>(host_memory_bytes());
  if (bytes <= memory) return;
  reject("{} {:.4g} GiB of memory, but this process may use {:.4g} GiB{}{}", who_needs,
         bytes / (1U << 30U), memory / (1U << 30U), advice.empty() ? "" : "; ", advice);
}

}  // namespace millrace::apps
