#pragma once

#include <memory>

#include "runtime/backend.hpp"

namespace millrace::detail::cuda {

/// A queue on a CUDA stream: its own for transfers, and the attached one for kernels.
std::unique_ptr<Queue> make_queue(int device, QueueRole role);

}  // namespace millrace::detail::cuda
