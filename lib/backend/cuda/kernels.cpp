// CUDA kernels for strided and masked copies, write masks, comparisons and checksums.
#include "backend/cuda/kernels.hpp"

#include <device_launch_parameters.h>

#include <algorithm>
#include <array>

#include "backend/cuda/api.hpp"
#include "core/arithmetic.hpp"

namespace millrace::detail::cuda {
namespace {

constexpr int block_size = 256;
constexpr Index most_blocks = 4096;
constexpr int warp_size = 32;
/// The words of a row that one warp copies at a time.
constexpr Index segment_words = 512;

__device__ OwnersTable millrace_owners_table;

/// Byte offsets into the destination, the source and the write mask of a copy.
struct Offsets {
  Index to = 0;
  Index from = 0;
  Index mask = 0;
};

/// Maps an item's position in a copy to its offsets. An item is an element, or a word of one.
struct CopyIndexer {
  Index items = 1;
  int rank = 0;
  // NOLINTBEGIN(modernize-avoid-c-arrays): device code cannot use std::array.
  Index extents[max_rank + 1] = {};
  Offsets steps[max_rank + 1] = {};
  // NOLINTEND(modernize-avoid-c-arrays)

  /// If `first` is 1, the first dimension is left out, so that the items are the rows.
  CopyIndexer(const Copy& copy, Index item_bytes, int first = 0) {
    if (item_bytes < copy.element_bytes) {
      add(copy.element_bytes / item_bytes, {item_bytes, item_bytes, 0});
    }
    for (int d = first; d < copy.rank; ++d) {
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
      offsets.mask += i * steps[d].mask;
      item = rest;
    }
    return offsets;
  }
};

__device__ Index first_item() { return (Index{blockIdx.x} * block_size) + threadIdx.x; }
__device__ Index grid_size() { return Index{gridDim.x} * block_size; }

template <class Word>
__global__ void millrace_copy(const __grid_constant__ CopyIndexer indexer, std::byte* to,
                              const std::byte* from, const std::byte* mask) {
  for (Index item = first_item(); item < indexer.items; item += grid_size()) {
    const Offsets at = indexer.at(item);
    if (mask == nullptr || mask[at.mask] != std::byte{0}) {
      *reinterpret_cast<Word*>(to + at.to) = *reinterpret_cast<const Word*>(from + at.from);
    }
  }
}

/// Copies long rows. Each warp writes whole, aligned cache lines, which the link carries best.
template <class Word>
__global__ void millrace_copy_rows(const __grid_constant__ CopyIndexer rows, Index row_words,
                                   Index element_words, std::byte* to, const std::byte* from,
                                   const std::byte* mask) {
  const Index segments = (row_words + warp_size + segment_words - 2) / segment_words;
  for (Index n = first_item() / warp_size; n < rows.items * segments;
       n += grid_size() / warp_size) {
    const Offsets at = rows.at(n / segments);
    Word* const out = reinterpret_cast<Word*>(to + at.to);
    const Word* const in = reinterpret_cast<const Word*>(from + at.from);
    const Index misalignment = reinterpret_cast<std::uintptr_t>(out) / sizeof(Word) % warp_size;
    const Index begin = (n % segments * segment_words) - misalignment;
    const Index end = begin + segment_words < row_words ? begin + segment_words : row_words;
    for (Index w = begin + (threadIdx.x % warp_size); w < end; w += warp_size) {
      if (w < 0) continue;
      const Index element = element_words == 1 ? w : w / element_words;
      if (mask == nullptr || mask[at.mask + element] != std::byte{0}) out[w] = in[w];
    }
  }
}

/// Contiguous copies, each of which has `blocks` consecutive blocks.
struct CopyBatch {
  static constexpr std::size_t most = 32;
  struct Item {
    uint4* to;
    const uint4* from;
    Index words;
  };
  Index blocks = 0;
  Item items[most] = {};  // NOLINT(modernize-avoid-c-arrays): device code cannot use std::array.
};

__global__ void millrace_copy_batch(const __grid_constant__ CopyBatch batch) {
  const CopyBatch::Item& item = batch.items[blockIdx.x / batch.blocks];
  const Index threads = batch.blocks * block_size;
  for (Index w = first_item() % threads; w < item.words; w += threads) item.to[w] = item.from[w];
}

template <class Word>
__device__ void copy_words(std::byte* to, const std::byte* from, std::uint32_t bytes) {
  for (auto w = threadIdx.x % warp_size; w < bytes / sizeof(Word); w += warp_size) {
    reinterpret_cast<Word*>(to)[w] = reinterpret_cast<const Word*>(from)[w];
  }
}

/// One warp copies each range.
__global__ void millrace_copy_runs(const PackedRange* runs, Index count, std::byte* packed,
                                   bool up) {
  for (Index n = first_item() / warp_size; n < count; n += grid_size() / warp_size) {
    const PackedRange run = runs[n];
    std::byte* const to = up ? run.device : packed + run.offset;
    const std::byte* const from = up ? packed + run.offset : run.device;
    const auto all = reinterpret_cast<std::uintptr_t>(run.device) | run.offset | run.bytes;
    if (all % 8 == 0) {
      copy_words<std::uint64_t>(to, from, run.bytes);
    } else if (all % 4 == 0) {
      copy_words<std::uint32_t>(to, from, run.bytes);
    } else {
      copy_words<std::uint8_t>(to, from, run.bytes);
    }
  }
}

__global__ void millrace_find_unmarked(const __grid_constant__ CopyIndexer indexer,
                                       const std::byte* mask, std::byte* flag) {
  int unmarked = 0;
  for (Index item = first_item(); item < indexer.items; item += grid_size()) {
    if (mask[indexer.at(item).mask] == std::byte{0}) unmarked = 1;
  }
#ifdef __CUDA_ARCH__
  unmarked = __syncthreads_or(unmarked);  // One write over the link for each block.
#endif
  if (unmarked != 0 && threadIdx.x == 0) *flag = std::byte{1};
}

__global__ void millrace_pack_marks(const __grid_constant__ CopyIndexer indexer,
                                    const std::byte* mask, std::uint32_t* bits) {
  for (Index word = first_item(); word * 32 < indexer.items; word += grid_size()) {
    std::uint32_t packed = 0;
    const Index first = word * 32;
    if ((first % indexer.extents[0]) + 32 <= indexer.extents[0]) {
      // Within one row the loads need no arithmetic between them, and are all in flight at once.
      const std::byte* const row = mask + indexer.at(first).mask;
      for (unsigned bit = 0; bit < 32; ++bit) {
        packed |= static_cast<std::uint32_t>(row[bit * indexer.steps[0].mask] != std::byte{0})
                  << bit;
      }
    } else {
      for (unsigned bit = 0; bit < 32 && first + bit < indexer.items; ++bit) {
        if (mask[indexer.at(first + bit).mask] != std::byte{0}) packed |= 1U << bit;
      }
    }
    bits[word] = packed;
  }
}

__global__ void millrace_find_changes(const __grid_constant__ CopyBatch batch, std::byte* flags,
                                      bool copies) {
  const Index number = blockIdx.x / batch.blocks;
  const CopyBatch::Item& item = batch.items[number];
  const Index threads = batch.blocks * block_size;
  int changed = 0;
  // A thread that has found a change, and need not copy it, has nothing more to find.
  for (Index w = first_item() % threads; w < item.words && (copies || changed == 0); w += threads) {
    const uint4 was = item.to[w];
    const uint4 is = item.from[w];
    if (((was.x ^ is.x) | (was.y ^ is.y) | (was.z ^ is.z) | (was.w ^ is.w)) == 0) continue;
    changed = 1;
    if (copies) item.to[w] = is;
  }
#ifdef __CUDA_ARCH__
  changed = __syncthreads_or(changed);
#endif
  if (changed != 0 && threadIdx.x == 0) flags[number] = std::byte{1};
}

template <class Word>
__global__ void millrace_fingerprint(const __grid_constant__ CopyIndexer indexer,
                                     const std::byte* from, std::uint64_t* sum) {
  unsigned long long own = 0;
  for (Index item = first_item(); item < indexer.items; item += grid_size()) {
    unsigned long long hash = *reinterpret_cast<const Word*>(from + indexer.at(item).from);
    // Each step is one to one, so a change of one word always shows.
    constexpr unsigned long long odd = 0x9E3779B97F4A7C15ULL;
    hash += odd * item;
    for (int round = 0; round < 2; ++round) hash = (hash ^ (hash >> 32U)) * odd;
    own ^= hash;
  }
#ifdef __CUDA_ARCH__
  for (int lane = 1; lane < warp_size; lane *= 2) own ^= __shfl_xor_sync(~0U, own, lane);
  if (threadIdx.x % warp_size == 0) atomicXor(reinterpret_cast<unsigned long long*>(sum), own);
#else
  *sum ^= own;
#endif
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

/// Reads of host memory need many threads to hide their latency. Writes need few: more only fill
/// the link's queue, where they delay the read requests of the uploads.
Index blocks_for(QueueRole role, Index word) {
  if (role == QueueRole::compute) return most_blocks;
  return (role == QueueRole::upload ? 64 : 24) * 8 / word;
}

template <class Word>
void launch_copy_of(cudaStream_t stream, const Copy& copy, QueueRole role) {
  constexpr Index word = sizeof(Word);
  const Index row_words = copy.extents[0] * copy.element_bytes / word;
  if (role != QueueRole::compute && copy.has_contiguous_rows() && row_words >= 2 * warp_size) {
    launch(millrace_copy_rows<Word>, stream, copy.bytes() / word, blocks_for(role, word),
           CopyIndexer(copy, copy.element_bytes, 1), row_words, copy.element_bytes / word, copy.to,
           copy.from, copy.write_mask);
  } else {
    launch(millrace_copy<Word>, stream, copy.bytes() / word, blocks_for(role, word),
           CopyIndexer(copy, word), copy.to, copy.from, copy.write_mask);
  }
}

/// Calls `enqueue` with each batch of the copies, its number of blocks, and the index of its first.
template <class Enqueue>
void for_each_batch(std::span<const Copy> copies, const Enqueue& enqueue) {
  for (std::size_t first = 0; first < copies.size(); first += CopyBatch::most) {
    const auto some = copies.subspan(first, std::min(copies.size() - first, CopyBatch::most));
    CopyBatch batch;
    for (CopyBatch::Item* item = batch.items; const Copy& copy : some) {
      const Index words = copy.bytes() / Index{sizeof(uint4)};
      *item++ = {reinterpret_cast<uint4*>(copy.to), reinterpret_cast<const uint4*>(copy.from),
                 words};
      batch.blocks = std::max(batch.blocks, ceil_div(words + 1, block_size));
    }
    batch.blocks = std::min(batch.blocks, most_blocks / 2 / std::ssize(some));
    enqueue(batch, batch.blocks * std::ssize(some), first);
  }
}

}  // namespace

void launch_copy(cudaStream_t stream, const Copy& copy, QueueRole role) {
  switch (word_bytes(copy)) {
    case 8:
      return launch_copy_of<std::uint64_t>(stream, copy, role);
    case 4:
      return launch_copy_of<std::uint32_t>(stream, copy, role);
    case 2:
      return launch_copy_of<std::uint16_t>(stream, copy, role);
    default:
      return launch_copy_of<std::uint8_t>(stream, copy, role);
  }
}

void launch_copies(cudaStream_t stream, std::span<const Copy> copies) {
  for_each_batch(copies, [&](const CopyBatch& batch, Index blocks, std::size_t /*first*/) {
    launch(millrace_copy_batch, stream, blocks * block_size, blocks, batch);
  });
}

void launch_copy_ranges(cudaStream_t stream, std::span<const PackedRange> ranges, std::byte* packed,
                        QueueRole role) {
  // Each warp first reads its PackedRange from the host, so downloads too have a latency to hide.
  const auto count = static_cast<Index>(ranges.size());
  launch(millrace_copy_runs, stream, count * warp_size, 128, ranges.data(), count, packed,
         role == QueueRole::upload);
}

void launch_find_unwritten(cudaStream_t stream, const Copy& copy, std::byte* flag) {
  const CopyIndexer indexer(copy, copy.element_bytes);
  launch(millrace_find_unmarked, stream, indexer.items, 1024, indexer, copy.write_mask, flag);
}

void launch_pack_write_mask(cudaStream_t stream, const Copy& copy, std::uint32_t* bits) {
  const CopyIndexer indexer(copy, copy.element_bytes);
  launch(millrace_pack_marks, stream, ceil_div(indexer.items, 32), most_blocks, indexer,
         copy.write_mask, bits);
}

void launch_find_changes(cudaStream_t stream, std::span<const Copy> pairs, std::byte* flags,
                         bool copies) {
  for_each_batch(pairs, [&](const CopyBatch& batch, Index blocks, std::size_t first) {
    launch(millrace_find_changes, stream, blocks * block_size, blocks, batch, flags + first,
           copies);
  });
}

OwnersTable* current_owners_table() {
  void* table = nullptr;
  check(cudaGetSymbolAddress(&table, static_cast<const void*>(&millrace_owners_table)),
        "looking up a table");
  return static_cast<OwnersTable*>(table);
}

void launch_checksum(cudaStream_t stream, const Copy& copy, std::uint64_t* sum) {
  const Index word = word_bytes(copy) == 2 ? 1 : word_bytes(copy);
  auto* kernel = millrace_fingerprint<std::uint8_t>;
  if (word == 4) kernel = millrace_fingerprint<std::uint32_t>;
  if (word == 8) kernel = millrace_fingerprint<std::uint64_t>;
  const CopyIndexer indexer(copy, word);
  launch(kernel, stream, indexer.items, 512, indexer, copy.from, sum);
}

}  // namespace millrace::detail::cuda
