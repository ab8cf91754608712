#pragma once

/// \file
/// What Kokkos has no public interface for: queues with events, strided copies, and pinned memory.

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include "runtime/copy.hpp"

namespace millrace::detail {

using Clock = std::chrono::steady_clock;

enum class Memory : std::uint8_t { pageable, pinned, device };

enum class QueueRole : std::uint8_t { upload, compute, download };

/// Bytes on the device, and their place in a packed buffer.
struct alignas(16) Run {
  std::byte* device = nullptr;
  std::uint32_t offset = 0;
  std::uint32_t bytes = 0;
};

/// Waits for the work that was on a stream when it was made. Null if there was none.
using Checkpoint = std::function<void()>;

/// Operations that run in order, while the caller goes on. They touch device and pinned memory
/// only. Queues never wait for each other: the host does the waiting, so it can stop at any point.
class Queue {
 public:
  /// A point in a queue. Later points are larger.
  using Mark = std::uint64_t;

  virtual ~Queue() = default;

  /// Makes a compute queue stand for the stream of an execution space instance, until it is
  /// drained.
  virtual void attach(void* stream) = 0;

  virtual void copy(const Copy& copy) = 0;
  /// Copies runs from `packed` on an upload queue, and to it on a download queue. Both are pinned.
  virtual void copy_runs(std::span<const Run> runs, std::byte* packed) = 0;
  virtual void fill(std::byte* data, Index bytes, std::byte value) = 0;
  /// Sets `*flag` if any element of `copy` is unmarked.
  virtual void find_unmarked(const Copy& copy, std::byte* flag) = 0;
  /// Writes the marks of `copy`, in order, as bits, with the lowest first.
  virtual void pack_marks(const Copy& copy, std::uint32_t* bits) = 0;
  /// Combines a hash of the source of `copy`, which depends on its addresses too, into `*sum` by
  /// exclusive or.
  virtual void fingerprint(const Copy& copy, std::uint64_t* sum) = 0;
  /// Calls a function that launches kernels on the attached instance.
  virtual void launch(std::function<void()> kernels) = 0;

  /// Notes when the queue gets here. `*time` is valid after `drain`.
  virtual void stamp(Clock::time_point* time) = 0;
  virtual Mark mark() = 0;
  /// Whether all before `mark` is done. Throws if an operation failed.
  virtual bool reached(Mark mark) = 0;
  /// Waits until nothing is in flight, and forgets any failure.
  virtual void drain() noexcept = 0;
};

/// One device.
class Backend {
 public:
  virtual ~Backend() = default;

  [[nodiscard]] virtual std::size_t memory_bytes() const = 0;
  /// What is not allocated now.
  [[nodiscard]] virtual std::size_t free_bytes() const = 0;
  /// Whether kernels can use ordinary host memory.
  [[nodiscard]] virtual bool reaches_pageable() const = 0;
  /// What Kokkos calls the space that has such memory.
  [[nodiscard]] virtual const char* space_name(Memory kind) const = 0;
  /// Whether fresh buffers are filled with garbage, so that a missing copy shows.
  [[nodiscard]] virtual bool poisons_buffers() const = 0;
  /// Pinned or device memory, aligned to `allocation_alignment`; null if there is not enough.
  virtual std::byte* allocate(Memory kind, std::size_t bytes) = 0;
  virtual void release(Memory kind, std::byte* data, std::size_t bytes) noexcept = 0;
  /// What kind of memory holds all of a user's array.
  virtual Memory locate(const StridedArray& array) = 0;
  virtual std::unique_ptr<Queue> make_queue(QueueRole role) = 0;
  virtual Checkpoint checkpoint(void* stream) = 0;

  /// Whether kernels can use an array where it is.
  [[nodiscard]] bool reaches(const StridedArray& array) {
    return reaches_pageable() || locate(array) != Memory::pageable;
  }
};

/// A NaN as a float or a double, and a large number as an integer.
inline constexpr std::byte poison{0xFF};

inline constexpr Index allocation_alignment = 256;

/// While `launch_on_caller` returns true, its queues launch kernels on the thread that asks.
std::unique_ptr<Backend> make_host_backend(bool (*launch_on_caller)() = nullptr);

}  // namespace millrace::detail
