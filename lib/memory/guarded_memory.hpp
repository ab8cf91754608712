// Memory that kernels reach between guards, so that an access beyond it meets no other data.
#pragma once

#include <list>
#include <vector>

#include "backend/virtual_memory.hpp"

namespace millrace::detail {

/// Device memory whose parts can be given further addresses, each between unmapped guards.
class SlotMemory {
 public:
  explicit SlotMemory(std::unique_ptr<AliasableMemory> memory) : memory_(std::move(memory)) {}

  [[nodiscard]] Interval addresses() const { return memory_->addresses(); }
  /// Returns a second address for each of `parts`, which are whole pages. A kernel faults on any
  /// access that is up to `reach` bytes outside such a part. The addresses last until the next
  /// call.
  /// \throws AllocationError
  std::vector<Index> isolate(std::span<const Interval> parts, Index reach);

  /// Returns a second address range in which `parts` are mapped. It lasts as those addresses do.
  /// \throws AllocationError
  Interval alias(Index bytes, std::span<const AliasedPart> parts);

 private:
  std::unique_ptr<AliasableMemory> memory_;
  /// Mapping is slow, so aliases are kept. The key is the size, and the numbers of the parts. The
  /// one that was used last comes first.
  std::list<std::pair<std::vector<Index>, AliasableMemory::Alias>> aliases_;
};

/// Host memory for both kernels and the host. At the kernels' addresses, a guard of `reach` bytes
/// lies on each side, in which one block repeats. So an access at any such distance is harmless,
/// and can be told from the block.
struct MemoryBetweenBlocks {
  /// Returns null if there is not enough memory.
  static std::shared_ptr<const MemoryBetweenBlocks> make(VirtualMemory& pages, Index bytes,
                                                         Index reach);

  /// These two are the host's addresses.
  Interval inner;
  Interval guard_block;
  /// Added to an address in `inner`, it gives the address for kernels.
  Index shift = 0;
  Index reach = 0;

  std::unique_ptr<AliasableMemory> memory;
  AliasableMemory::Alias alias;
};

}  // namespace millrace::detail
