// The cooperative kernel that runs the loops of a `LoopBatch`, and its launch.
#pragma once

#ifdef __CUDACC__
#include <cooperative_groups.h>
#endif

#include <millrace/solvers/grid/detail/cuda/time_tiles.hpp>

namespace millrace::detail::grid {

/// Each block first copies the list, of at most `Bytes`, to its shared memory.
template <Index Bytes, class Loop>
__global__ void __launch_bounds__(Loop::threads) run_batch(const Loop* loops, int count) {
  __shared__ int4 copy[Bytes / sizeof(int4)];  // NOLINT(modernize-avoid-c-arrays)
  const auto thread = static_cast<int>(threadIdx.x);
  for (int i = thread; i < count * static_cast<int>(sizeof(Loop) / sizeof(int4));
       i += Loop::threads)
    copy[i] = reinterpret_cast<const int4*>(loops)[i];
  __syncthreads();
  for (int n = 0; n < count; ++n) {
    const Loop& loop = reinterpret_cast<const Loop*>(copy)[n];
    // The blocks take turns with 128 cells each, so that a short loop occupies all of them too.
    const int spread = (((thread / 128 * gridDim.x) + blockIdx.x) * 128) + (thread % 128);
    if (loop.is_wide || blockIdx.x == 0)
      loop.run(loop.is_wide ? spread : thread, Loop::threads * (loop.is_wide ? gridDim.x : 1));
    loop.ends_wide ? cooperative_groups::this_grid().sync() : __syncthreads();
  }
}

/// `memory` is on the device, and `stored` is a copy of what it holds.
template <Index Bytes, class Cuda, class Loop>
void launch_batch(const Cuda& space, const std::vector<Loop>& loops, std::byte* memory,
                  std::vector<std::byte>& stored) {
  const Kokkos::Profiling::ScopedRegion region("millrace::small_levels");
  check_cuda(cudaSetDevice(space.cuda_device()));
  // One cycle usually has the list of the last. A difference in padding only costs the copy.
  const auto bytes = std::as_bytes(std::span(loops));
  if (!std::equal(bytes.begin(), bytes.end(), stored.begin(), stored.end())) {
    // The last copy may still be reading `stored`.
    if (!stored.empty()) space.fence("millrace::small_levels");
    stored.assign(bytes.begin(), bytes.end());
    const cudaError_t status = cudaMemcpyAsync(memory, stored.data(), stored.size(),
                                               cudaMemcpyHostToDevice, space.cuda_stream());
    if (status != cudaSuccess) stored.clear();
    check_cuda(status);
  }
  const bool is_wide = std::ranges::any_of(loops, &Loop::is_wide);
  auto count = static_cast<int>(loops.size());
  std::array<void*, 2> arguments{static_cast<void*>(&memory), &count};
  // A stream may own only a part of the card. Any number of blocks gives the same result.
  for (int blocks = is_wide ? space.cuda_device_prop().multiProcessorCount : 1;; blocks /= 2) {
    const cudaError_t status = cudaLaunchCooperativeKernel(
        run_batch<Bytes, Loop>, blocks, Loop::threads, arguments.data(), 0, space.cuda_stream());
    if (status != cudaErrorCooperativeLaunchTooLarge || blocks == 1) return check_cuda(status);
    std::ignore = cudaGetLastError();
  }
}

}  // namespace millrace::detail::grid
