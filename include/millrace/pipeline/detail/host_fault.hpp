#pragma once

#include <millrace/pipeline/detail/binding.hpp>

namespace millrace::detail {

/// Records a bad index, if it is the window's first, and returns the dummy element. Outside a loop,
/// where `fault` is null, it ends the program.
///
/// Declared pure, as it touches nothing that a body can see. Otherwise the mere chance of this call
/// would make the compiler ask again, in each turn of a body's inner loop, whether checks are on.
[[gnu::pure, gnu::cold]] void* record_host_fault(Fault* fault, const Declaration* declaration,
                                                 const Index* index, int rank) noexcept;

}  // namespace millrace::detail
