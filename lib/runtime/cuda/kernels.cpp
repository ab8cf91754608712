#include "runtime/cuda/kernels.hpp"

#include <device_launch_parameters.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "core/arithmetic.hpp"
#include "runtime/cuda/api.hpp"

namespace millrace::detail::cuda {
namespace {

constexpr int block_size = 256;
constexpr Index most_blocks = 4096;
const Index link_blocks = std::getenv("MR_BLOCKS") ? std::atoi(std::getenv("MR_BLOCKS")) : 64;

/// Byte offsets into the three arrays of a copy.
struct Offsets {
  Index to = 0;
  Index from = 0;
  Index mark = 0;
};

/// The items of a copy in order, for device code. An item is an element, or a word of one.
struct Walk {
  Index items = 1;
  int rank = 0;
  // NOLINTBEGIN(modernize-avoid-c-arrays): device code cannot use std::array.
  Index extents[max_rank + 1] = {};
  Offsets steps[max_rank + 1] = {};
  // NOLINTEND(modernize-avoid-c-arrays)

  Walk(const Copy& copy, Index item_bytes) {
    if (item_bytes < copy.element_bytes) {
      add(copy.element_bytes / item_bytes, {item_bytes, item_bytes, 0});
    }
    for (int d = 0; d < copy.rank; ++d) {
      add(copy.extents[d],
          {copy.to_strides[d], copy.from_strides[d], copy.from_strides[d] / copy.element_bytes});
    }
  }

  void add(Index extent, const Offsets& step) {
    items *= extent;
    extents[rank] = extent;
    steps[rank++] = step;
  }

  [[nodiscard]] __device__ Offsets at(Index item) const {
    Offsets offsets;
    for (int d = 0; d < rank; ++d) {
      const Index rest = d + 1 < rank ? item / extents[d] : 0;
      const Index i = item - (rest * extents[d]);
      offsets.to += i * steps[d].to;
      offsets.from += i * steps[d].from;
      offsets.mark += i * steps[d].mark;
      item = rest;
    }
    return offsets;
  }
};

__device__ Index first_item() { return (Index{blockIdx.x} * block_size) + threadIdx.x; }
__device__ Index grid_size() { return Index{gridDim.x} * block_size; }

template <class Word>
__global__ void millrace_copy(const __grid_constant__ Walk walk, std::byte* to,
                              const std::byte* from, const std::byte* marks) {
  for (Index item = first_item(); item < walk.items; item += grid_size()) {
    const Offsets at = walk.at(item);
    if (marks == nullptr || marks[at.mark] != std::byte{0}) {
      *reinterpret_cast<Word*>(to + at.to) = *reinterpret_cast<const Word*>(from + at.from);
    }
  }
}

__global__ void millrace_find_unmarked(const __grid_constant__ Walk walk, const std::byte* marks,
                                       std::byte* flag) {
  int unmarked = 0;
  for (Index item = first_item(); item < walk.items; item += grid_size()) {
    if (marks[walk.at(item).mark] == std::byte{0}) unmarked = 1;
  }
#ifdef __CUDA_ARCH__
  unmarked = __syncthreads_or(unmarked);  // One write over the link for each block.
#endif
  if (unmarked != 0 && threadIdx.x == 0) *flag = std::byte{1};
}

__global__ void millrace_pack_marks(const __grid_constant__ Walk walk, const std::byte* marks,
                                    std::uint32_t* bits) {
  for (Index word = first_item(); word * 32 < walk.items; word += grid_size()) {
    std::uint32_t packed = 0;
    for (unsigned bit = 0; bit < 32 && (word * 32) + bit < walk.items; ++bit) {
      if (marks[walk.at((word * 32) + bit).mark] != std::byte{0}) packed |= 1U << bit;
    }
    bits[word] = packed;
  }
}

template <class... Parameters>
void launch(void (*kernel)(Parameters...), cudaStream_t stream, Index threads, Index blocks,
            std::type_identity_t<Parameters>... arguments) {
  std::array<void*, sizeof...(Parameters)> pointers{static_cast<void*>(&arguments)...};
  const dim3 grid(static_cast<unsigned>(std::min(blocks, ceil_div(threads, block_size))));
  check(cudaLaunchKernel(reinterpret_cast<const void*>(kernel), grid, dim3(block_size),
                         pointers.data(), 0, stream),
        "launching a copy kernel");
}

/// The widest word that every address of a copy is aligned to.
Index word_bytes(const Copy& copy) {
  auto all = reinterpret_cast<std::uintptr_t>(copy.to) |
             reinterpret_cast<std::uintptr_t>(copy.from) |
             static_cast<std::uintptr_t>(copy.element_bytes) | 8U;
  for (int d = 0; d < copy.rank; ++d) {
    all |= static_cast<std::uintptr_t>(copy.to_strides[d] | copy.from_strides[d]);
  }
  return static_cast<Index>(all & -all);
}

}  // namespace

void launch_copy(cudaStream_t stream, const Copy& copy, bool over_link) {
  const Index word = word_bytes(copy);
  auto* kernel = millrace_copy<std::uint8_t>;
  if (word == 2) kernel = millrace_copy<std::uint16_t>;
  if (word == 4) kernel = millrace_copy<std::uint32_t>;
  if (word == 8) kernel = millrace_copy<std::uint64_t>;
  const Walk walk(copy, word);
  launch(kernel, stream, walk.items, over_link ? link_blocks : most_blocks, walk, copy.to,
         copy.from, copy.marks);
}

void launch_find_unmarked(cudaStream_t stream, const Copy& copy, std::byte* flag) {
  const Walk walk(copy, copy.element_bytes);
  launch(millrace_find_unmarked, stream, walk.items, 1024, walk, copy.marks, flag);
}

void launch_pack_marks(cudaStream_t stream, const Copy& copy, std::uint32_t* bits) {
  const Walk walk(copy, copy.element_bytes);
  launch(millrace_pack_marks, stream, ceil_div(walk.items, 32), most_blocks, walk, copy.marks,
         bits);
}

}  // namespace millrace::detail::cuda
