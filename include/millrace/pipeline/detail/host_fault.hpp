#pragma once

#include <millrace/pipeline/detail/binding.hpp>
#include <millrace/pipeline/detail/hints.hpp>

namespace millrace::detail {

/// Records a bad index, if it is the window's first, and returns the dummy element. Outside a loop,
/// where `fault` is null, it ends the program.
MILLRACE_HINT_PURE [[gnu::cold]] void* record_host_fault(Fault* fault,
                                                         const Declaration* declaration,
                                                         const Index* index, int rank) noexcept;

}  // namespace millrace::detail
