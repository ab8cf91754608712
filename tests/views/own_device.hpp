// The size of a page, and a fixture that gives a test's Views a device of their own.
#pragma once

#include "runtime/runtime.hpp"
#include "support/loops.hpp"

namespace millrace::test {

/// The bytes of `count` of the smallest pages, which are 4 KiB on a CPU and 2 MiB on a GPU.
inline Index pages(Index count) {
  const auto device = detail::runtime().device(detail::erase_space(Space{}));
  return count * device->backend().pages().granularity();
}

/// During its lifetime, new Views and executors use a fault-injecting device that starts empty.
class OnOwnDevice {
 public:
  OnOwnDevice()
      : usual_(detail::runtime().replace_device(
            detail::erase_space(Space{}),
            std::shared_ptr<detail::Device>(injector, &injector->device()))) {}
  OnOwnDevice(const OnOwnDevice&) = delete;
  OnOwnDevice& operator=(const OnOwnDevice&) = delete;
  ~OnOwnDevice() { detail::runtime().replace_device(detail::erase_space(Space{}), usual_); }

  [[nodiscard]] FaultState& faults() const { return *injector->operator->(); }

  std::shared_ptr<FaultInjectingDevice> injector =
      std::make_shared<FaultInjectingDevice>(detail::erase_space(Space{}));

 private:
  std::shared_ptr<detail::Device> usual_;
};

}  // namespace millrace::test
