#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <millrace/core/error.hpp>
#include <string>

namespace millrace::detail::cuda {

/// \throws DeviceError, which says what millrace was `doing`, unless `status` is success.
inline void check(cudaError_t status, const char* doing) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Otherwise the next, innocent caller would see it too.
  throw DeviceError(std::string("CUDA failed while ") + doing + ": " + cudaGetErrorString(status) +
                    " (" + cudaGetErrorName(status) + ")");
}

/// Makes a device current for a scope. A failure shows in the next call.
class DeviceScope {
 public:
  explicit DeviceScope(int device) noexcept {
    cudaGetDevice(&previous_);
    cudaSetDevice(device);
    switched_ = previous_ != device;
  }
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope() {
    if (switched_) cudaSetDevice(previous_);
  }

 private:
  int previous_ = 0;
  bool switched_ = false;
};

struct Destroy {
  void operator()(cudaEvent_t event) const noexcept { cudaEventDestroy(event); }
  void operator()(cudaStream_t stream) const noexcept { cudaStreamDestroy(stream); }
};
using Event = std::unique_ptr<CUevent_st, Destroy>;
using Stream = std::unique_ptr<CUstream_st, Destroy>;

/// On the current device.
inline Event make_event(unsigned flags) {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, flags), "creating an event");
  return Event(event);
}

}  // namespace millrace::detail::cuda
