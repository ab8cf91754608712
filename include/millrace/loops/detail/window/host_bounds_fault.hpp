#pragma once

/// \file
/// Records a window access that is out of bounds on the host. This header does not need Kokkos.

#include <millrace/loops/detail/window/binding.hpp>
#include <millrace/loops/detail/window/compiler_hints.hpp>

namespace millrace::detail {

/// Records `index`, if it is the window's first fault, and returns the dummy element. Outside a
/// chunked loop `fault` is null, and the function prints a message and aborts.
MILLRACE_HINT_PURE [[gnu::cold]] void* record_host_fault(BoundsFault* fault, const WindowSpec* spec,
                                                         const Index* index, int rank) noexcept;

}  // namespace millrace::detail
