#pragma once

/// \file
/// Work on arrays in a CPU's cache, by the threads that run its kernels. Each thread takes about
/// the columns that it works on there.

#include <cstdint>
#include <millrace/core/detail/strided_array.hpp>

namespace millrace::detail {

void copy_in_strips(const StridedArray& to, const StridedArray& from, Index threads);

std::uint64_t hash_in_strips(const StridedArray& array, Index threads);

}  // namespace millrace::detail
