// Launches the CUDA kernels for the operations of a Queue that no copy engine can do.
#pragma once

#include <cuda_runtime_api.h>

#include "runtime/backend.hpp"

namespace millrace::detail::cuda {

/// These kernels access pinned host memory directly. An upload or download uses only the few thread
/// blocks that saturate the link, and leaves the rest of the GPU to users' kernels.
void launch_copy(cudaStream_t stream, const Copy& copy, QueueRole role);
void launch_copy_runs(cudaStream_t stream, std::span<const Run> ranges, std::byte* packed,
                      QueueRole role);
void launch_find_unmarked(cudaStream_t stream, const Copy& copy, std::byte* flag);
void launch_pack_marks(cudaStream_t stream, const Copy& copy, std::uint32_t* bits);
void launch_fingerprint(cudaStream_t stream, const Copy& copy, std::uint64_t* sum);

}  // namespace millrace::detail::cuda
