#pragma once

/// \file
/// Detects a plain Kokkos loop that captures a window whose array is mapped to a device.

#include <millrace/loops/detail/window/window_spec.hpp>

namespace millrace::detail {

/// Adds a reference to `spec` for a copy of a window that is made outside a chunked loop.
/// \throws ArgumentError if Kokkos makes the copy to launch a loop while the array is mapped,
/// because that loop would use the stale host data.
void retain_for_plain_copy(const WindowSpec& spec);

}  // namespace millrace::detail
