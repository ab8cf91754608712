#pragma once

#include <millrace/pipeline/detail/declaration.hpp>

namespace millrace::detail {

/// Counts one more owner of `declaration`, for a copy of a window that no chunked loop makes.
/// \throws ArgumentError if Kokkos makes the copy to launch a loop while a device holds the array,
/// as that loop would work on the host's stale copy.
void share(const Declaration& declaration);

}  // namespace millrace::detail
