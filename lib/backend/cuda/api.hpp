// Error checks and RAII wrappers for the CUDA runtime.
#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <millrace/core/error.hpp>
#include <optional>
#include <string>

namespace millrace::detail::cuda {

/// \throws DeviceError, which says what millrace was `doing`, unless `status` is success.
inline void check(cudaError_t status, const char* doing) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Otherwise the next, unrelated caller would see it too.
  throw DeviceError(std::string("CUDA failed while ") + doing + ": " + cudaGetErrorString(status) +
                    " (" + cudaGetErrorName(status) + ")");
}

/// The device whose context is current on this thread. A new thread has none, although
/// `cudaGetDevice` says 0 there.
std::optional<int> current_device() noexcept;

/// Makes a device current for a scope. If that fails, the next CUDA call reports it. A thread that
/// had no device keeps this one, as going back to device 0 would create a context there.
class DeviceScope {
 public:
  explicit DeviceScope(int device) noexcept;
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope() {
    if (previous_) cudaSetDevice(*previous_);
  }

 private:
  std::optional<int> previous_;
};

/// Selects the device first, as CUDA would give a new thread a context on device 0.
struct Deleter {
  int device = 0;

  void operator()(cudaEvent_t event) const noexcept {
    const DeviceScope scope(device);
    cudaEventDestroy(event);
  }
  void operator()(cudaStream_t stream) const noexcept {
    const DeviceScope scope(device);
    cudaStreamDestroy(stream);
  }
};
using UniqueEvent = std::unique_ptr<CUevent_st, Deleter>;
using UniqueStream = std::unique_ptr<CUstream_st, Deleter>;

/// Creates an event on the current device.
UniqueEvent make_event(unsigned flags);

}  // namespace millrace::detail::cuda
