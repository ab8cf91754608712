#pragma once

#include <vector>

#include "runtime/staging_area.hpp"

namespace millrace::detail {

/// A few bytes on the host, and their place on the device.
struct Fragment {
  std::byte* host = nullptr;
  std::byte* device = nullptr;
  Index bytes = 0;
};

/// Fragments that cross the link in one transfer, through one stretch of a pinned ring.
///
/// They lie in the ring as they do on the device. If that makes one run, a copy engine takes it.
/// Otherwise a list of the runs follows them, for a kernel.
class Parcel {
 public:
  /// Takes the leading fragments that fit in a piece. None may be larger than a task.
  Parcel(std::span<const Fragment> copies, bool up, const StagingArea& staging);

  [[nodiscard]] std::size_t size() const { return offsets_.size(); }
  /// Those of the fragments.
  [[nodiscard]] Index bytes() const { return bytes_; }
  [[nodiscard]] Index ring_bytes() const { return list_offset_ + list_bytes_; }

  [[nodiscard]] Index tasks() const { return std::ssize(task_starts_) - 1; }
  /// Packs or unpacks a share of the fragments.
  void copy_on_host(Index task, std::byte* ring) const;
  void enqueue(Queue& queue, std::byte* ring) const;

 private:
  const Fragment* copies_;
  bool up_;
  std::pmr::vector<std::uint32_t> offsets_;
  std::vector<std::size_t> task_starts_;
  std::vector<Run> ranges_;
  Index bytes_ = 0;
  Index list_offset_ = 0;
  Index list_bytes_ = 0;
};

}  // namespace millrace::detail
