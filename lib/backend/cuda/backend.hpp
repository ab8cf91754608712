// The entry points of the CUDA back end, for code that does not include CUDA's headers.
#pragma once

#include <millrace/runtime/detail/any_execution_space.hpp>

#include "backend/backend.hpp"

namespace millrace::detail {

std::unique_ptr<Backend> make_cuda_backend(int device);

/// Makes later work on `second` wait for the work now on `first`, without blocking the host.
void order_cuda_streams(const AnyExecutionSpace& first, const AnyExecutionSpace& second);

}  // namespace millrace::detail
