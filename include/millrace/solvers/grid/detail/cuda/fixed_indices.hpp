#pragma once

/// \file
/// Asks nvcc's device optimiser whether an update's indices into windows can depend on the field.
/// The host's optimiser cannot answer that for a `KOKKOS_LAMBDA`, which nvcc wraps.

#include <millrace/solvers/grid/detail/cuda/time_tiles.hpp>

namespace millrace::detail::grid {

/// This kernel is never launched. It uses shared memory only if two Points that differ only in
/// their values give different bounds-check records. So the compiled kernel has no shared memory if
/// the optimiser has proved that the records are equal.
template <class S>
__global__ void compare_records(const S stencil, const typename S::Point one,
                                typename S::Point other, int* sink) {
  assume_unchecked<Indexing::deferred_check>();
  other.i = one.i;
  other.j = one.j;
  other.k = one.k;
  const auto record_of = [&](const typename S::Point& point) {
    out_of_bounds_flag() = {};
    static_cast<void>(stencil.update(point));
    return out_of_bounds_flag();
  };
  if (indexing() == Indexing::deferred_check && record_of(one) == record_of(other)) return;
  __shared__ volatile int witness[2];  // NOLINT(modernize-avoid-c-arrays)
  witness[threadIdx.x] = 1;
  *sink = witness[threadIdx.y];
}

template <class S, class Cuda>
bool has_fixed_indices_on(const Cuda& space) {
  cudaFuncAttributes attributes{};
  check_cuda(cudaSetDevice(space.cuda_device()));
  check_cuda(cudaFuncGetAttributes(&attributes, compare_records<S>));
  return attributes.sharedSizeBytes == 0;
}

}  // namespace millrace::detail::grid
