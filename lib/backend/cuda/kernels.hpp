// Launches the CUDA kernels for the operations of a Queue that no copy engine can do.
#pragma once

#include <cuda_runtime_api.h>

#include "backend/backend.hpp"

namespace millrace::detail::cuda {

/// These kernels access pinned host memory directly. An upload or download uses only the few thread
/// blocks that saturate the link, and leaves the rest of the GPU to users' kernels.
void launch_copy(cudaStream_t stream, const Copy& copy, QueueRole role);
void launch_copies(cudaStream_t stream, std::span<const Copy> copies);
void launch_copy_ranges(cudaStream_t stream, std::span<const PackedRange> ranges, std::byte* packed,
                        QueueRole role);
void launch_find_unwritten(cudaStream_t stream, const Copy& copy, std::byte* flag);
void launch_pack_write_mask(cudaStream_t stream, const Copy& copy, std::uint32_t* bits);
void launch_find_changes(cudaStream_t stream, std::span<const Copy> pairs, std::byte* flags,
                         bool copies);
void launch_checksum(cudaStream_t stream, const Copy& copy, std::uint64_t* sum);

/// The table of the current device.
OwnersTable* current_owners_table();

}  // namespace millrace::detail::cuda
