#include "runtime/parcel.hpp"

#include <cstring>

#include "core/arithmetic.hpp"

namespace millrace::detail {
namespace {

/// One warp copies this much of a run.
constexpr std::uint32_t longest_run = 4096;
/// A download reads through gaps up to this size, which is cheaper than to start another run.
constexpr Index widest_gap = 64;
/// What a fragment costs a host thread besides its bytes, in bytes.
constexpr Index fragment_cost = 64;

}  // namespace

Parcel::Parcel(std::span<const Fragment> fragments, bool up, const StagingShape& shape)
    : fragments_(fragments.data()), up_(up), task_starts_{0} {
  constexpr Index entry = sizeof(Run);
  Index end = 0;
  Index device_end = 0;
  Index in_task = 0;
  Index bytes = 0;
  Index runs = 0;
  const Index piece_bytes = shape.piece_bytes;
  const Index task_bytes = shape.task_bytes;
  const auto end_run = [&] {
    if (runs > 0) runs_.back().bytes = static_cast<std::uint32_t>(end - runs_.back().offset);
  };
  for (const Fragment& fragment : fragments) {
    const Index device = address_of(fragment.device);
    const Index gap = device - device_end;
    const bool continues = gap >= 0 && gap <= (up ? 0 : widest_gap);
    const Index offset = end + (continues ? gap : (device - end) % entry);
    const Index listed = runs + 1 + ((offset + fragment.bytes) / longest_run);
    if (end > 0 && offset + fragment.bytes + (listed * entry) > piece_bytes) break;

    if (in_task >= task_bytes) {
      task_starts_.push_back(offsets_.size());
      in_task = 0;
    }
    in_task += fragment.bytes + fragment_cost;
    offsets_.push_back(static_cast<std::uint32_t>(offset));
    if (!continues) {
      end_run();
      runs_.push_back({.device = fragment.device, .offset = static_cast<std::uint32_t>(offset)});
      ++runs;
    }
    end = offset + fragment.bytes;
    device_end = device + fragment.bytes;
    bytes += fragment.bytes;
  }
  end_run();
  bytes_ = bytes;
  task_starts_.push_back(offsets_.size());
  list_offset_ = round_up(end, entry);
  list_bytes_ = (std::ssize(runs_) + (end / longest_run)) * entry;
}

void Parcel::copy_on_host(Index task, std::byte* ring) const {
  for (std::size_t f = task_starts_[task]; f < task_starts_[task + 1]; ++f) {
    std::byte* const packed = ring + offsets_[f];
    std::byte* const host = fragments_[f].host;
    std::memcpy(up_ ? packed : host, up_ ? host : packed, fragments_[f].bytes);
  }
}

void Parcel::cross(Queue& queue, std::byte* ring) const {
  if (runs_.size() == 1) {
    const StridedArray device = bytes_at(runs_.front().device, runs_.front().bytes);
    const StridedArray packed = bytes_at(ring + runs_.front().offset, runs_.front().bytes);
    queue.copy(up_ ? Copy::between(device, packed) : Copy::between(packed, device));
    return;
  }
  auto* const list = reinterpret_cast<Run*>(ring + list_offset_);
  std::size_t listed = 0;
  for (const Run& run : runs_) {
    for (std::uint32_t done = 0; done < run.bytes; done += longest_run) {
      list[listed++] = {run.device + done, run.offset + done,
                        std::min(longest_run, run.bytes - done)};
    }
  }
  queue.copy_runs({list, listed}, ring);
}

}  // namespace millrace::detail
