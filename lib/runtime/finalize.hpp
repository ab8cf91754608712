#pragma once

#include <functional>

namespace millrace::detail {

/// Has `Kokkos::finalize` call `hook`, before those that were added earlier. Any thread may ask.
void at_finalize(std::function<void()> hook);

}  // namespace millrace::detail
