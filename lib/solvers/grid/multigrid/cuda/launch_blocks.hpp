// Launches a CUDA kernel of multigrid on the stream of an execution space.
#pragma once

#include <millrace/solvers/grid/detail/cuda/time_tiles.hpp>

namespace millrace::detail::grid {

template <class Cuda, class Args>
void launch_blocks(const Cuda& space, const char* label, void (*kernel)(Args), dim3 blocks,
                   int threads, std::size_t shared_bytes, Args args) {
  const Kokkos::Profiling::ScopedRegion region(label);
  check_cuda(cudaSetDevice(space.cuda_device()));
  if (shared_bytes > std::size_t{32} * 1024) {
    check_cuda(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                    static_cast<int>(shared_bytes)));
  }
  std::array<void*, 1> arguments{&args};
  check_cuda(cudaLaunchKernel(kernel, blocks, threads, arguments.data(), shared_bytes,
                              space.cuda_stream()));
}

}  // namespace millrace::detail::grid
