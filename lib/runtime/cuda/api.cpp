// Finds the current CUDA device without creating a context, and creates events.
#include "runtime/cuda/api.hpp"

#include <cuda.h>

namespace millrace::detail::cuda {

std::optional<int> current_device() noexcept {
  CUcontext context = nullptr;
  int device = 0;
  if (cuCtxGetCurrent(&context) != CUDA_SUCCESS || context == nullptr) return std::nullopt;
  cudaGetDevice(&device);
  return device;
}

UniqueEvent make_event(unsigned flags) {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, flags), "creating an event");
  return {event, Deleter{current_device().value_or(0)}};
}

}  // namespace millrace::detail::cuda
