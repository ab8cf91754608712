// Finds the current CUDA device without creating a context, and creates events.
#include "backend/cuda/api.hpp"

#include <cuda.h>

namespace millrace::detail::cuda {
namespace {

/// The device that this thread has last selected, and its context.
thread_local std::pair<int, CUcontext> selected{-1, nullptr};

CUcontext current_context() noexcept {
  CUcontext context = nullptr;
  return cuCtxGetCurrent(&context) == CUDA_SUCCESS ? context : nullptr;
}

}  // namespace

std::optional<int> current_device() noexcept {
  if (current_context() == nullptr) return std::nullopt;
  int device = 0;
  cudaGetDevice(&device);
  return device;
}

DeviceScope::DeviceScope(int device) noexcept {
  // A small call opens several scopes, so one that changes nothing makes a single CUDA call.
  if (selected == std::pair(device, current_context())) return;
  if (const std::optional<int> current = current_device(); current != device) previous_ = current;
  if (cudaSetDevice(device) == cudaSuccess) selected = {device, current_context()};
}

UniqueEvent make_event(unsigned flags) {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, flags), "creating an event");
  return {event, Deleter{current_device().value_or(0)}};
}

}  // namespace millrace::detail::cuda
