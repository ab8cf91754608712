#pragma once

/// \file
/// Finds the back end of a Kokkos execution space, and erases the space's type.

#include <millrace/core/concepts.hpp>
#include <millrace/runtime/detail/any_execution_space.hpp>

namespace millrace::detail {

template <execution_space Space>
inline constexpr bool runs_on_host =
    Kokkos::SpaceAccessibility<Space, Kokkos::HostSpace>::accessible != 0;

/// The back end that streams for `Space`. The host back end launches kernels from a thread of its
/// own, which only OpenMP and Serial allow.
template <execution_space Space>
inline constexpr BackendKind backend_of = BackendKind::none;
#ifdef KOKKOS_ENABLE_SERIAL
template <>
inline constexpr BackendKind backend_of<Kokkos::Serial> = BackendKind::host;
#endif
#ifdef KOKKOS_ENABLE_OPENMP
template <>
inline constexpr BackendKind backend_of<Kokkos::OpenMP> = BackendKind::host;
#endif
#ifdef KOKKOS_ENABLE_CUDA
template <>
inline constexpr BackendKind backend_of<Kokkos::Cuda> = BackendKind::cuda;
#endif

template <execution_space Space>
AnyExecutionSpace erase_space(const Space& space) {
  AnyExecutionSpace instance{.space = space,
                             .fence_space =
                                 [](const std::any& erased) {
                                   std::any_cast<const Space&>(erased).fence("millrace::fence");
                                 },
                             .name = Space::name(),
                             .backend = backend_of<Space>,
                             .on_host = runs_on_host<Space>,
                             .concurrency = space.concurrency()};
  if constexpr (backend_of<Space> == BackendKind::cuda) {
    instance.device = space.cuda_device();
    instance.stream = space.cuda_stream();
  }
  return instance;
}

}  // namespace millrace::detail
