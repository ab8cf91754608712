// The interface to address ranges whose pages can move between the device and the host.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "core/arithmetic.hpp"

namespace millrace::detail {

enum class MemoryKind : std::uint8_t { pageable, pinned, device };

/// A request to put new memory behind some addresses.
struct PageMove {
  Interval addresses;
  /// Device or pinned memory.
  MemoryKind to = MemoryKind::device;
  /// The new memory comes in blocks of this size, from the first address on. A later move must take
  /// whole blocks.
  Index block_bytes = 0;
  /// Whether the addresses have memory now, which is then freed.
  bool replaces = true;
  /// The parts whose values are copied to the new memory.
  std::span<const Interval> kept;
};

/// Whole blocks of an `AliasableMemory`, and their offset in a second address range.
struct AliasedPart {
  Interval addresses;
  Index offset = 0;
};

/// Memory in blocks of one size, to which kernels can be given further addresses.
class AliasableMemory {
 public:
  /// A second address range, which is freed with the last copy of this.
  using Alias = std::shared_ptr<const Interval>;

  virtual ~AliasableMemory() = default;
  [[nodiscard]] virtual Interval addresses() const = 0;
  /// Reserves a range of `bytes`, of which only `parts` are mapped. Returns null if that fails.
  virtual Alias alias(Index bytes, std::span<const AliasedPart> parts) = 0;
};

/// Kernels reach a page at the same address, on whichever side it lies. All addresses and sizes are
/// multiples of `granularity`. But for `wait_for_device`, one thread at a time may call it.
class VirtualMemory {
 public:
  virtual ~VirtualMemory() = default;

  [[nodiscard]] virtual Index granularity() const = 0;
  /// Returns addresses that have no memory yet, or an empty interval if there are none.
  virtual Interval reserve(Index bytes) = 0;
  /// Frees a reservation, of which the first `backed_bytes` have memory. No kernel may be using it.
  virtual void release(Interval addresses, Index backed_bytes) noexcept = 0;
  /// Returns false, and changes nothing, if there is not enough memory. No kernel may be using the
  /// addresses.
  virtual bool move(const PageMove& move) = 0;
  /// Allocates device memory, or pinned memory that the host can access too. Returns null if there
  /// is not enough. Any thread may call this too.
  virtual std::unique_ptr<AliasableMemory> allocate_aliasable(MemoryKind kind, Index bytes,
                                                              Index block_bytes) = 0;
  /// Frees the host memory that is kept for later moves.
  virtual void trim() noexcept = 0;
  /// Waits for all work on the device, on every stream.
  virtual void wait_for_device() = 0;
};

}  // namespace millrace::detail
