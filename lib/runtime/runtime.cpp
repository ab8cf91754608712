// Creates and tears down the process-wide state, and picks the back end for an execution space.
#include "runtime/runtime.hpp"

#include <Kokkos_Core.hpp>
#include <cstdlib>
#include <millrace/core/error.hpp>
#include <millrace/runtime/detail/map_operations.hpp>

#include "profiling/kokkos_tools.hpp"
#include "runtime/caching_allocator.hpp"
#ifdef KOKKOS_ENABLE_CUDA
#include "backend/cuda/backend.hpp"
#endif

namespace millrace::detail {

void Runtime::read_environment() {
  const std::scoped_lock lock(environment_mutex_);
  if (has_environment_) return;
  environment_ = parse_environment([](const char* name) -> std::string {
    const char* const value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): we set none.
    return value != nullptr ? value : "";
  });
  if (!environment_.trace_file.empty()) {
    trace.start(environment_.trace_file);
    at_finalize([this] { trace.finish(); });
  }
  has_environment_ = true;
}

std::shared_ptr<Device> Runtime::device(const AnyExecutionSpace& instance) {
  const std::scoped_lock lock(devices_mutex_);
  const std::pair key(instance.backend, instance.device);
  if (!devices_.contains(key)) {
    devices_.emplace(key, std::make_shared<Device>(make_backend(instance)));
    at_finalize([this, key] {
      close_table(devices_.at(key)->table());
      devices_.erase(key);
      block_cache.trim();
    });
  }
  return devices_.at(key);
}

void Runtime::trim() {
  const std::scoped_lock lock(devices_mutex_);
  for (const auto& entry : devices_) entry.second->trim();
  block_cache.trim();
}

void Runtime::at_finalize(std::function<void()> hook) {
  const std::scoped_lock lock(hooks_mutex_);
  Kokkos::push_finalize_hook(std::move(hook));
}

void* allocate_cached(std::size_t bytes) { return runtime().block_cache.allocate(bytes); }

void deallocate_cached(void* data, std::size_t bytes) noexcept {
  runtime().block_cache.deallocate(data, bytes);
}

void wait_for_chains() {
  runtime().pending_chains.wait_for({.reads = {}, .writes = {}, .everything = true});
}

std::unique_ptr<Backend> make_backend(const AnyExecutionSpace& instance) {
  if (instance.backend == BackendKind::host) return make_host_backend(profiling_enabled);
#ifdef KOKKOS_ENABLE_CUDA
  if (instance.backend == BackendKind::cuda) return make_cuda_backend(instance.device);
#endif
  throw ArgumentError(std::string("cannot stream on ") + instance.name +
                      "; it can on Cuda, OpenMP and Serial");
}

void order_instances(const AnyExecutionSpace& first,
                     [[maybe_unused]] const AnyExecutionSpace& second) {
#ifdef KOKKOS_ENABLE_CUDA
  if (first.backend == BackendKind::cuda && second.backend == BackendKind::cuda) {
    return order_cuda_streams(first, second);
  }
#endif
  first.fence();
}

}  // namespace millrace::detail
