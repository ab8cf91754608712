// Creates and tears down the process-wide state, and picks the back end for an execution space.
#include "runtime/runtime.hpp"

#include <Kokkos_Core.hpp>
#include <cstdlib>
#include <millrace/core/error.hpp>
#include <millrace/runtime/detail/erase_space.hpp>
#include <millrace/runtime/detail/map_operations.hpp>

#include "core/arithmetic.hpp"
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
    auto made = std::make_shared<Device>(make_backend(instance));
    if (instance.backend == backend_of<Kokkos::DefaultExecutionSpace> &&
        environment().device_budget != 0) {
      made->memory().set_budget(as_index(environment().device_budget));
    }
    devices_.emplace(key, std::move(made));
    at_finalize([this, key] {
      close_table(devices_.at(key)->table());
      devices_.erase(key);
      block_cache.trim();
    });
  }
  return devices_.at(key);
}

std::shared_ptr<Device> Runtime::replace_device(const AnyExecutionSpace& instance,
                                                std::shared_ptr<Device> device) {
  std::ignore = this->device(instance);
  const std::scoped_lock lock(devices_mutex_);
  return std::exchange(devices_.at({instance.backend, instance.device}), std::move(device));
}

void Runtime::trim() {
  // A device may have to wait for other threads, which may be looking one up.
  const auto all = [&] {
    const std::scoped_lock lock(devices_mutex_);
    return devices_;
  }();
  for (const auto& entry : all) entry.second->trim();
  block_cache.trim();
}

void Runtime::at_finalize(std::function<void()> hook) {
  const std::scoped_lock lock(hooks_mutex_);
  Kokkos::push_finalize_hook(std::move(hook));
}

void* allocate_cached(std::size_t bytes) {
  // A small call makes dozens of small lists, for which even the way to the cache counts.
  return bytes < smallest_cached_block ? ::operator new(bytes)
                                       : runtime().block_cache.allocate(bytes);
}

void deallocate_cached(void* data, std::size_t bytes) noexcept {
  bytes < smallest_cached_block ? ::operator delete(data)
                                : runtime().block_cache.deallocate(data, bytes);
}

void wait_for_chains() {
  runtime().pending_chains.wait_for({.reads = {}, .writes = {}, .everything = true});
}

bool kokkos_copies_a_body() {
  if (runtime().launch_probes.are_gone.load(std::memory_order_relaxed)) return false;
  using Counted = Kokkos::View<char, Kokkos::HostSpace>;
  const auto take = [] {
    auto& probes = runtime().launch_probes;
    const std::scoped_lock lock(probes.mutex);
    if (probes.all.empty()) {
      runtime().at_finalize([] {
        runtime().launch_probes.are_gone = true;
        runtime().launch_probes.all.clear();
      });
    }
    if (probes.idle.empty()) {
      probes.all.push_back(std::make_shared<Counted>(
          Kokkos::view_alloc("millrace::probe", Kokkos::WithoutInitializing)));
      probes.idle.push_back(probes.all.back().get());
    }
    auto* const probe = static_cast<Counted*>(probes.idle.back());
    probes.idle.pop_back();
    return probe;
  };
  const auto leave = [](Counted* probe) {
    const std::scoped_lock lock(runtime().launch_probes.mutex);
    runtime().launch_probes.idle.push_back(probe);
  };
  thread_local const std::unique_ptr<Counted, decltype(leave)> probe(take(), leave);
  // Kokkos turns reference counting off on a thread while it copies a body for a launch.
  return Counted(*probe).use_count() < 2;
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
