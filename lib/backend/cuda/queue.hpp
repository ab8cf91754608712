// The Queue of the CUDA back end.
#pragma once

#include "backend/backend.hpp"

namespace millrace::detail::cuda {

/// A transfer queue owns a stream. A compute queue uses the stream that is attached to it.
std::unique_ptr<Queue> make_queue(int device, QueueRole role);

}  // namespace millrace::detail::cuda
