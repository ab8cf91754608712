// The entry points of the CUDA back end, for code that does not include CUDA's headers.
#pragma once

#include <millrace/runtime/detail/instance.hpp>

#include "runtime/backend.hpp"

namespace millrace::detail {

std::unique_ptr<Backend> make_cuda_backend(int device);

/// Makes later work on `second` wait for the work now on `first`, without blocking the host.
void order_cuda_streams(const Instance& first, const Instance& second);

}  // namespace millrace::detail
