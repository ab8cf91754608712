#pragma once

#include <cstdint>

#include "runtime/table/expansion.hpp"

namespace millrace::detail {

/// What becomes of data that no block holds.
enum class IfAbsent : std::uint8_t {
  /// It gets a new block, together with all that overlaps it.
  create,
  fail,
  /// It keeps a null block, as does data that is only partly held.
  ignore,
};

/// Gives each piece its block, and sorts them into `expansion.order`.
/// \throws OverlapError, AbsentError
void resolve(Expansion& expansion, IfAbsent if_absent, Draft& draft, Backend& backend);

/// Gives a snapshot to each new block that has structs. Call it once those are known to fit.
void add_snapshots(Expansion& expansion);

/// Lays `blocks` out one after another from `start`, and returns the end.
Index lay_out(std::span<Block* const> blocks, Index start);

/// Gives new blocks their memory: small ones together, large ones apart.
/// \throws AllocationError
void allocate(std::span<Block* const> blocks, Heap& heap);

}  // namespace millrace::detail
