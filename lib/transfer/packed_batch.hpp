// Packs many small copies into one transfer between host and device.
#pragma once

#include <vector>

#include "transfer/staging_area.hpp"

namespace millrace::detail {

/// A few bytes on the host, and their place on the device.
struct SmallCopy {
  std::byte* host = nullptr;
  std::byte* device = nullptr;
  Index bytes = 0;
};

/// Neighbours on the device are neighbours in the pinned ring. If all form one range, a plain
/// transfer moves it. Otherwise a list of the ranges follows the data, and a kernel copies them.
class PackedBatch {
 public:
  /// Takes as many leading `copies` as fit in `piece_bytes`. None may exceed `task_bytes`.
  PackedBatch(std::span<const SmallCopy> copies, bool to_device, const StagingArea& staging);

  [[nodiscard]] std::size_t size() const { return offsets_.size(); }
  /// The bytes of the copies, without gaps and without the list of ranges.
  [[nodiscard]] Index bytes() const { return bytes_; }
  [[nodiscard]] Index ring_bytes() const { return list_offset_ + list_bytes_; }

  [[nodiscard]] Index tasks() const { return std::ssize(task_starts_) - 1; }
  /// Packs or unpacks one task's share of the copies. `ring` is this batch's place in the ring.
  void copy_on_host(Index task, std::byte* ring) const;
  void enqueue(Queue& queue, std::byte* ring) const;

 private:
  const SmallCopy* copies_;
  bool to_device_;
  std::pmr::vector<std::uint32_t> offsets_;
  std::vector<std::size_t> task_starts_;
  std::vector<PackedRange> ranges_;
  Index bytes_ = 0;
  Index list_offset_ = 0;
  Index list_bytes_ = 0;
};

}  // namespace millrace::detail
