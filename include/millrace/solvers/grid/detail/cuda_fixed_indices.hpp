#pragma once

/// \file
/// Asks the device's optimiser what `fixed_indices.hpp` asks the host's, which cannot see into a
/// `KOKKOS_LAMBDA` under nvcc.

#include <millrace/solvers/grid/detail/cuda_tiles.hpp>

namespace millrace::detail::grid {

/// It is never launched. It uses shared memory only if the notes for two Points that differ in
/// their values differ too, so it is compiled with none if the optimiser can rule that out.
template <class S>
__global__ void compare_notes(const S stencil, const typename S::Point one, typename S::Point other,
                              int* sink) {
  assume_unchecked<Indexing::watched>();
  other.i = one.i;
  other.j = one.j;
  other.k = one.k;
  const auto notes_of = [&](const typename S::Point& point) {
    watch_notes() = {};
    static_cast<void>(stencil.update(point));
    return watch_notes();
  };
  if (indexing() == Indexing::watched && notes_of(one) == notes_of(other)) return;
  __shared__ volatile int witness[2];  // NOLINT(modernize-avoid-c-arrays)
  witness[threadIdx.x] = 1;
  *sink = witness[threadIdx.y];
}

template <class S, class Cuda>
bool has_fixed_indices_on(const Cuda& space) {
  cudaFuncAttributes attributes{};
  check_cuda(cudaSetDevice(space.cuda_device()));
  check_cuda(cudaFuncGetAttributes(&attributes, compare_notes<S>));
  return attributes.sharedSizeBytes == 0;
}

}  // namespace millrace::detail::grid
