#pragma once

/// \file
/// The CUDA kernel that runs one time tile in each block, and its launch.

#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <algorithm>
#include <array>
#include <limits>
#include <millrace/core/error.hpp>
#include <millrace/solvers/grid/detail/cuda/block_tile.hpp>

namespace millrace::detail::grid {

template <class S>
__global__ void __launch_bounds__(32 * CudaShape<S>::warps, CudaShape<S>::blocks)
    time_tiles(const __grid_constant__ S stencil, const __grid_constant__ KernelArgs args) {
  using Form = CudaShape<S>;
  extern __shared__ __align__(16) char tile_memory[];  // NOLINT(modernize-avoid-c-arrays)
  auto* const shared = reinterpret_cast<typename Form::Shared*>(tile_memory);
  const Domain& domain = args.domain;
  const Box3D tile = args.tiling.cells(blockIdx.x);
  const Box3D own = intersection(tile, args.tiling.region);
  if (is_empty(own)) return;
  const PerAxis<int>& overlap = args.tiling.overlap;
  const Box3D updated{domain.z.updated(own.z, overlap.z), domain.y.updated(own.y, overlap.y),
                      domain.x.updated(own.x, overlap.x)};
  const PerAxis<int> corner{(updated.z.begin - S::radius_z) & (S::has_colours ? ~1 : ~0),
                            tile.y.begin - block_margin(overlap.y, S::radius_y, S::has_colours),
                            tile.x.begin - block_margin(overlap.x, S::radius_x, S::has_colours)};
  // While its registers fill, a block computes planes before its first. It also runs past its last,
  // to the end of the unrolled loop.
  const Box3D loaded{{corner.z - Form::lag(Form::substeps - 1), updated.z.end + (3 * S::radius_z)},
                     {corner.y, corner.y + (Form::launched() * Form::rows)},
                     {corner.x, corner.x + Form::width}};
  bool is_interior = args.exact && args.substeps == Form::substeps;
  bool reflects = false;
#pragma unroll
  for (int a = 0; a < 3; ++a) {
    const bool is_inside = domain[a].unknowns().contains(loaded[a]);
    is_interior = is_interior && is_inside;
    reflects = reflects || (domain[a].reflects() && !is_inside);
  }
  if (reflects) {
    CudaTile<S, BorderHandling::mirrors>(stencil, args, shared, own, updated, corner).run();
  } else if (is_interior) {
    CudaTile<S, BorderHandling::none>(stencil, args, shared, own, updated, corner).run();
  } else {
    CudaTile<S, BorderHandling::general>(stencil, args, shared, own, updated, corner).run();
  }
}

inline void check_cuda(cudaError_t status) {
  if (status == cudaSuccess) return;
  throw DeviceError(std::string("CUDA failed to launch a solver's kernel: ") +
                    cudaGetErrorString(status));
}

/// The most shared memory that a block may use. Tests lower it, to get the tiles of a smaller card.
inline std::size_t shared_memory_cap = std::numeric_limits<std::size_t>::max();

/// The block has as many warps as fit in shared memory. If those are too few, it has no substeps.
template <class S, class Cuda>
BlockShape cuda_block_shape(const Cuda& space) {
  using Form = CudaShape<S>;
  constexpr std::size_t warp_bytes = sizeof(typename Form::Shared);
  const cudaDeviceProp& device = space.cuda_device_prop();
  const std::size_t room = std::min(device.sharedMemPerBlockOptin, shared_memory_cap);
  const int warps = static_cast<int>(std::min<std::size_t>(Form::warps, room / warp_bytes));
  const int height = warps * Form::rows;
  // A tile that stored less than half of its rows would hardly be faster than plain sweeps.
  if (warps == 0 || height < 4 * Form::substeps * S::radius_y) return {};
  const std::size_t bytes = warps * warp_bytes;
  check_cuda(cudaSetDevice(space.cuda_device()));
  check_cuda(
      cudaFuncSetAttribute(time_tiles<S>, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes));
  int blocks = 0;
  check_cuda(
      cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, time_tiles<S>, 32 * warps, bytes));
  return {Form::substeps, Form::width, height, blocks * device.multiProcessorCount, S::rank == 3};
}

template <class S, class Cuda>
void launch_cuda_tiles(const Cuda& space, const S& stencil, KernelArgs args) {
  using Form = CudaShape<S>;
  const Kokkos::Profiling::ScopedRegion region("millrace::tiles");
  const Tiling& tiling = args.tiling;
  const int height =
      tiling.tile.y + (2 * block_margin(tiling.overlap.y, S::radius_y, S::has_colours));
  const int warps = (height + Form::rows - 1) / Form::rows;
  check_cuda(cudaSetDevice(space.cuda_device()));
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): CUDA only copies it.
  std::array<void*, 2> arguments{const_cast<S*>(&stencil), &args};
  check_cuda(cudaLaunchKernel(time_tiles<S>, tiling.size(), dim3(32, warps), arguments.data(),
                              warps * sizeof(typename Form::Shared), space.cuda_stream()));
}

}  // namespace millrace::detail::grid
