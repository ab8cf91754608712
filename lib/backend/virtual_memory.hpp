// The interface to address ranges whose pages can move between the device and the host.
#pragma once

#include <array>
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

/// Host memory for both kernels and the host. On each side lies a guard of `reach` bytes, in which
/// one block repeats. So an access at any such distance is harmless, and can be told from the
/// block.
struct GuardedMemory {
  Interval inner;
  Interval guard_block;
  Index reach = 0;

  /// The bytes of the inner part, of the block and of one guard, as multiples of `unit`.
  static std::array<Index, 3> sizes(Index bytes, Index reach, Index unit) {
    const Index block = round_up(ceil_div(reach + 1, 256), unit);
    return {round_up(bytes + 1, unit), block, round_up(reach + 1, block)};
  }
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
  /// Returns null if there is not enough memory. Any thread may call this too.
  virtual std::shared_ptr<const GuardedMemory> allocate_guarded(Index bytes, Index reach) = 0;
  /// Frees the host memory that is kept for later moves.
  virtual void trim() noexcept = 0;
  /// Waits for all work on the device, on every stream.
  virtual void wait_for_device() = 0;
};

}  // namespace millrace::detail
