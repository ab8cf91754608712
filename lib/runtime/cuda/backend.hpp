#pragma once

#include <memory>
#include <millrace/runtime/detail/instance.hpp>

#include "runtime/backend.hpp"

namespace millrace::detail {

std::unique_ptr<Backend> make_cuda_backend(int device);

/// `order` for two CUDA instances.
void order_cuda_streams(const Instance& first, const Instance& second);

}  // namespace millrace::detail
