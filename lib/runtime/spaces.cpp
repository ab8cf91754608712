// Ties Kokkos's execution spaces to back ends and devices.

#include <Kokkos_Core.hpp>
#include <map>
#include <millrace/core/error.hpp>
#include <millrace/runtime/executor.hpp>
#include <mutex>

#include "runtime/device.hpp"
#include "runtime/finalize.hpp"
#include "runtime/table/table.hpp"
#ifdef KOKKOS_ENABLE_CUDA
#include "runtime/cuda/backend.hpp"
#endif

namespace millrace {
namespace detail {
namespace {

struct Registry {
  std::mutex mutex;
  std::map<std::pair<BackendKind, int>, std::shared_ptr<Device>> devices;
};

Registry& registry() {
  // Never destroyed: Kokkos may be finalised after the destructors of statics have run.
  static auto* const the_registry = new Registry;  // NOLINT(cppcoreguidelines-owning-memory)
  return *the_registry;
}

}  // namespace

void at_finalize(std::function<void()> hook) {
  static std::mutex mutex;  // Kokkos has none for its hooks.
  const std::scoped_lock lock(mutex);
  Kokkos::push_finalize_hook(std::move(hook));
}

std::unique_ptr<Backend> make_backend(const Instance& instance) {
  if (instance.backend == BackendKind::host) return make_host_backend();
#ifdef KOKKOS_ENABLE_CUDA
  if (instance.backend == BackendKind::cuda) return make_cuda_backend(instance.device);
#endif
  throw ArgumentError(std::string("cannot stream on ") + instance.name +
                      "; it can on Cuda, OpenMP and Serial");
}

std::shared_ptr<Device> device_of(const Instance& instance) {
  const std::scoped_lock lock(registry().mutex);
  auto& devices = registry().devices;
  const std::pair key(instance.backend, instance.device);
  if (!devices.contains(key)) {
    devices.emplace(key, std::make_shared<Device>(make_backend(instance)));
    at_finalize([key] {
      registry().devices.at(key)->table().close();
      registry().devices.erase(key);
      free_recycled();
    });
  }
  return devices.at(key);
}

void order(const Instance& first, [[maybe_unused]] const Instance& second) {
#ifdef KOKKOS_ENABLE_CUDA
  if (first.backend == BackendKind::cuda && second.backend == BackendKind::cuda) {
    order_cuda_streams(first, second);
    return;
  }
#endif
  first.fence();
}

}  // namespace detail

void release_cached_memory() {
  const std::scoped_lock lock(detail::registry().mutex);
  for (const auto& entry : detail::registry().devices) entry.second->trim();
  detail::free_recycled();
}

}  // namespace millrace
