// Finds or creates the block for each flattened item, and gives new blocks their device memory.
#pragma once

#include <cstdint>

#include "mapping/flatten/flatten.hpp"

namespace millrace::detail {

/// What `resolve` does with data that is not in any block.
enum class IfAbsent : std::uint8_t {
  /// The data gets a new block, which it shares with all items that overlap it.
  create,
  fail,
  /// The item keeps a null block, as does an item that is only partly present.
  ignore,
};

/// Sets the block of each item, and sorts the items by address into `flat.order`.
/// \throws OverlapError, AbsentError
void resolve(FlattenedClauses& flat, IfAbsent if_absent, Transaction& transaction,
             Backend& backend);

/// Gives a snapshot to each new block that has structs. Call it once the blocks are known to fit.
void add_snapshots(FlattenedClauses& flat);

/// Gives `blocks` consecutive device addresses from `start`, and returns the end address.
Index lay_out(std::span<MappedBlock* const> blocks, Index start);

/// Allocates device memory for new blocks. Small blocks share a range, and large ones get their
/// own.
/// \throws AllocationError
void allocate_blocks(std::span<MappedBlock* const> blocks, DeviceHeap& heap);

}  // namespace millrace::detail
