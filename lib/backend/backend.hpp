// The interface to a device for what Kokkos lacks: queues, events, strided copies, pinned memory.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <millrace/runtime/detail/redirect.hpp>
#include <span>

#include "backend/copy.hpp"
#include "backend/virtual_memory.hpp"

namespace millrace::detail {

using Clock = std::chrono::steady_clock;

enum class QueueRole : std::uint8_t { upload, compute, download };

/// A range of device memory, and its offset in a packed buffer.
struct alignas(16) PackedRange {
  std::byte* device = nullptr;
  std::uint32_t offset = 0;
  std::uint32_t bytes = 0;
};

/// Calling it waits for the work that was on a stream when it was recorded. It is null on the host.
using StreamEvent = std::function<void()>;

/// Runs operations asynchronously and in order, like a CUDA stream. They touch only device and
/// pinned memory. Only the host waits, never one queue for another, so a job can stop at any point.
class Queue {
 public:
  /// A position in the queue. Later events have larger numbers.
  using Event = std::uint64_t;

  virtual ~Queue() = default;

  /// Makes a compute queue use the stream of an execution space instance, until it is drained.
  virtual void attach(void* stream) = 0;

  virtual void copy(const Copy& copy) = 0;
  /// Makes contiguous copies on a compute queue, in any order. Their addresses and sizes are
  /// multiples of 16.
  virtual void copy_together(std::span<const Copy> copies) = 0;
  /// Copies from `packed` on an upload queue, and to it on a download queue. Both are pinned.
  virtual void copy_ranges(std::span<const PackedRange> ranges, std::byte* packed) = 0;
  virtual void fill(std::byte* data, Index bytes, std::byte value) = 0;
  /// Sets `*flag` if the write mask of `copy` shows an element that was not written.
  virtual void find_unwritten(const Copy& copy, std::byte* flag) = 0;
  /// Writes the write mask of `copy` as one bit for each element, in order, lowest bit first.
  virtual void pack_write_mask(const Copy& copy, std::uint32_t* bits) = 0;
  /// Sets a flag for each of `pairs` whose two sides differ, and if it `copies`, makes them equal.
  /// They are as for `copy_together`.
  virtual void find_changes(std::span<const Copy> pairs, std::byte* flags, bool copies) = 0;
  /// Combines a hash of the source of `copy` into `*sum` by XOR. It depends on the positions too.
  virtual void checksum(const Copy& copy, std::uint64_t* sum) = 0;
  /// Calls a function that launches kernels on the attached instance.
  virtual void launch(std::function<void()> kernels) = 0;

  /// Records when the queue reaches this point. `*time` is valid after `drain`.
  virtual void record_time(Clock::time_point* time) = 0;
  virtual Event record_event() = 0;
  /// Whether all operations before the event are complete. It throws if one has failed.
  virtual bool is_complete(Event event) = 0;
  /// Waits until nothing is in flight, and forgets any failure.
  virtual void drain() noexcept = 0;
};

/// The table of redirects that a View has until it is copied for a launch. It changes no address.
struct OwnersTable {
  Redirect entry;
  AccessTally tally = {};
};

/// The memory and the queues of one device. There is one for CUDA, and one for the host.
class Backend {
 public:
  virtual ~Backend() = default;

  [[nodiscard]] virtual std::size_t memory_bytes() const = 0;
  /// The device memory that is not allocated now.
  [[nodiscard]] virtual std::size_t free_bytes() const = 0;
  /// Whether kernels can use ordinary host memory.
  [[nodiscard]] virtual bool can_access_pageable() const = 0;
  /// The name of the Kokkos memory space for this kind of memory.
  [[nodiscard]] virtual const char* space_name(MemoryKind kind) const = 0;
  /// Whether new buffers are to be filled with `poison`, so that a missing copy shows in results.
  [[nodiscard]] virtual bool poisons_buffers() const = 0;
  /// Returns pinned or device memory, aligned to `allocation_alignment`, or null if it runs out.
  virtual std::byte* allocate(MemoryKind kind, std::size_t bytes) = 0;
  virtual void deallocate(MemoryKind kind, std::byte* data, std::size_t bytes) noexcept = 0;
  /// The kind of memory that holds a user's array. One that is pinned only in part is pageable.
  virtual MemoryKind memory_kind_of(const StridedArray& array) = 0;
  virtual VirtualMemory& pages() = 0;
  /// It is in device memory, and lasts as long as the process. It is null on the host.
  virtual OwnersTable* owners_table() = 0;
  virtual std::unique_ptr<Queue> make_queue(QueueRole role) = 0;
  virtual StreamEvent record_stream_event(void* stream) = 0;

  /// Whether kernels can use an array where it is.
  [[nodiscard]] bool can_access(const StridedArray& array) {
    return can_access_pageable() || memory_kind_of(array) != MemoryKind::pageable;
  }
};

/// Repeated, this byte is a NaN as a float or a double, and has all bits set as an integer.
inline constexpr std::byte poison{0xFF};

inline constexpr Index allocation_alignment = 256;

/// While `launch_on_caller` returns true, its queues launch kernels on the thread that asks.
std::unique_ptr<Backend> make_host_backend(bool (*launch_on_caller)() = nullptr);

}  // namespace millrace::detail
