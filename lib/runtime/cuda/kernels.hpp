#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "runtime/backend.hpp"

/// The operations of `Queue` that no copy engine can do. They reach pinned memory over the link.
namespace millrace::detail::cuda {

/// A transfer keeps to the few blocks that fill the link, and leaves the rest to users' kernels.
void launch_copy(cudaStream_t stream, const Copy& copy, QueueRole role);
void launch_copy_runs(cudaStream_t stream, std::span<const Run> runs, std::byte* packed,
                      QueueRole role);
void launch_find_unmarked(cudaStream_t stream, const Copy& copy, std::byte* flag);
void launch_pack_marks(cudaStream_t stream, const Copy& copy, std::uint32_t* bits);
void launch_fingerprint(cudaStream_t stream, const Copy& copy, std::uint64_t* sum);

}  // namespace millrace::detail::cuda
