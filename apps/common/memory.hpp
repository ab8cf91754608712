#pragma once

#include <string_view>

namespace millrace::apps {

/// Refuses what the kernel would promise at first, and then answer by ending the process.
///
/// The message starts with `who_needs`, such as "the volumes need". `bytes` is in floating point,
/// as an absurd size overflows an integer.
void require_memory(double bytes, std::string_view who_needs, std::string_view advice = {});

}  // namespace millrace::apps
