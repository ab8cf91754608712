#pragma once

/// \file
/// The CUDA kernel that runs one time tile in each block, and its launch.

#include <Kokkos_Profiling_ScopedRegion.hpp>
#include <algorithm>
#include <array>
#include <limits>
#include <millrace/core/error.hpp>
#include <millrace/solvers/grid/detail/cuda_block.hpp>

namespace millrace::detail::grid {

template <class S>
__global__ void __launch_bounds__(32 * CudaShape<S>::warps, CudaShape<S>::blocks)
    time_tiles(const __grid_constant__ S stencil, const __grid_constant__ Pass args) {
  using Form = CudaShape<S>;
  extern __shared__ __align__(16) char tile_memory[];  // NOLINT(modernize-avoid-c-arrays)
  auto* const shared = reinterpret_cast<typename Form::Shared*>(tile_memory);
  const Domain& domain = args.domain;
  const Cells tile = args.tiling.cells(blockIdx.x);
  const Cells own = common(tile, args.tiling.part);
  if (is_empty(own)) return;
  const PerAxis<int>& overlap = args.tiling.overlap;
  const Cells live{domain.z.live(own.z, overlap.z), domain.y.live(own.y, overlap.y),
                   domain.x.live(own.x, overlap.x)};
  const PerAxis<int> corner{(live.z.begin - S::reach_z) & (S::has_colours ? ~1 : ~0),
                            tile.y.begin - block_margin(overlap.y, S::reach_y, S::has_colours),
                            tile.x.begin - block_margin(overlap.x, S::reach_x, S::has_colours)};
  // While its registers fill, a block computes planes before its first. It also runs past its last,
  // to the end of the unrolled loop.
  const Cells loaded{{corner.z - Form::lag(Form::levels - 1), live.z.end + (3 * S::reach_z)},
                     {corner.y, corner.y + (Form::launched() * Form::rows)},
                     {corner.x, corner.x + Form::width}};
  bool is_interior = args.exact && args.levels == Form::levels;
  bool reflects = false;
#pragma unroll
  for (int a = 0; a < 3; ++a) {
    const bool is_inside = domain[a].unknowns().contains(loaded[a]);
    is_interior = is_interior && is_inside;
    reflects = reflects || (domain[a].reflects() && !is_inside);
  }
  if (reflects) {
    CudaTile<S, Rim::mirrors>(stencil, args, shared, own, live, corner).run();
  } else if (is_interior) {
    CudaTile<S, Rim::none>(stencil, args, shared, own, live, corner).run();
  } else {
    CudaTile<S, Rim::walls>(stencil, args, shared, own, live, corner).run();
  }
}

inline void check_cuda(cudaError_t status) {
  if (status == cudaSuccess) return;
  throw DeviceError(std::string("CUDA failed to launch time tiles: ") + cudaGetErrorString(status));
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
  if (warps == 0 || height < 4 * Form::levels * S::reach_y) return {};
  const std::size_t bytes = warps * warp_bytes;
  check_cuda(cudaSetDevice(space.cuda_device()));
  check_cuda(
      cudaFuncSetAttribute(time_tiles<S>, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes));
  int blocks = 0;
  check_cuda(
      cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, time_tiles<S>, 32 * warps, bytes));
  return {Form::levels, Form::width, height, blocks * device.multiProcessorCount};
}

template <class S, class Cuda>
void launch_cuda_tiles(const Cuda& space, const S& stencil, Pass args) {
  using Form = CudaShape<S>;
  const Kokkos::Profiling::ScopedRegion region("millrace::tiles");
  const Tiling& tiling = args.tiling;
  const int height =
      tiling.tile.y + (2 * block_margin(tiling.overlap.y, S::reach_y, S::has_colours));
  const int warps = (height + Form::rows - 1) / Form::rows;
  check_cuda(cudaSetDevice(space.cuda_device()));
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): CUDA only copies it.
  std::array<void*, 2> arguments{const_cast<S*>(&stencil), &args};
  check_cuda(cudaLaunchKernel(time_tiles<S>, tiling.size(), dim3(32, warps), arguments.data(),
                              warps * sizeof(typename Form::Shared), space.cuda_stream()));
}

}  // namespace millrace::detail::grid
