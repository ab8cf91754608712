// Lays out a batch of small copies in the pinned ring, and moves it.
#include "transfer/packed_batch.hpp"

#include <cstring>

#include "core/arithmetic.hpp"

namespace millrace::detail {

/// One warp copies this much of a range.
constexpr std::uint32_t longest_range = 4096;
/// A download includes gaps up to this size, which is cheaper than starting another range.
constexpr Index widest_gap = 64;
/// A host thread's overhead for each copy, as the bytes that it could copy in that time.
constexpr Index small_copy_cost = 64;

PackedBatch::PackedBatch(std::span<const SmallCopy> copies, bool to_device,
                         const StagingArea& staging)
    : copies_(copies.data()),
      to_device_(to_device),
      offsets_(staging.host_memory),
      task_starts_{0} {
  constexpr Index entry = sizeof(PackedRange);
  Index end = 0;
  Index device_end = 0;
  Index in_task = 0;
  Index bytes = 0;
  Index ranges = 0;
  const Index piece_bytes = staging.config.piece_bytes;
  const Index task_bytes = staging.config.task_bytes;
  const auto end_range = [&] {
    if (ranges > 0) ranges_.back().bytes = static_cast<std::uint32_t>(end - ranges_.back().offset);
  };
  for (const SmallCopy& copy : copies) {
    const Index device = address_of(copy.device);
    const Index gap = device - device_end;
    const bool continues = gap >= 0 && gap <= (to_device ? 0 : widest_gap);
    const Index offset = end + (continues ? gap : (device - end) % entry);
    const Index listed = ranges + 1 + ((offset + copy.bytes) / longest_range);
    if (end > 0 && offset + copy.bytes + (listed * entry) > piece_bytes) break;

    if (in_task >= task_bytes) {
      task_starts_.push_back(offsets_.size());
      in_task = 0;
    }
    in_task += copy.bytes + small_copy_cost;
    offsets_.push_back(static_cast<std::uint32_t>(offset));
    if (!continues) {
      end_range();
      ranges_.push_back({.device = copy.device, .offset = static_cast<std::uint32_t>(offset)});
      ++ranges;
    }
    end = offset + copy.bytes;
    device_end = device + copy.bytes;
    bytes += copy.bytes;
  }
  end_range();
  bytes_ = bytes;
  task_starts_.push_back(offsets_.size());
  list_offset_ = round_up(end, entry);
  list_bytes_ = (std::ssize(ranges_) + (end / longest_range)) * entry;
}

void PackedBatch::copy_on_host(Index task, std::byte* ring) const {
  for (std::size_t f = task_starts_[task]; f < task_starts_[task + 1]; ++f) {
    std::byte* const packed = ring + offsets_[f];
    std::byte* const host = copies_[f].host;
    std::memcpy(to_device_ ? packed : host, to_device_ ? host : packed, copies_[f].bytes);
  }
}

void PackedBatch::enqueue(Queue& queue, std::byte* ring) const {
  if (ranges_.size() == 1) {
    const StridedArray device = bytes_at(ranges_.front().device, ranges_.front().bytes);
    const StridedArray packed = bytes_at(ring + ranges_.front().offset, ranges_.front().bytes);
    queue.copy(to_device_ ? Copy::between(device, packed) : Copy::between(packed, device));
    return;
  }
  auto* const list = reinterpret_cast<PackedRange*>(ring + list_offset_);
  std::size_t listed = 0;
  for (const PackedRange& range : ranges_) {
    for (std::uint32_t done = 0; done < range.bytes; done += longest_range) {
      list[listed++] = {range.device + done, range.offset + done,
                        std::min(longest_range, range.bytes - done)};
    }
  }
  queue.copy_ranges({list, listed}, ring);
}

}  // namespace millrace::detail
