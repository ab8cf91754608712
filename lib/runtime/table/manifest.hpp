// The list of copies that one operation makes in one direction.
#pragma once

#include <span>
#include <vector>

#include "runtime/channel.hpp"
#include "runtime/device.hpp"
#include "runtime/table/attach.hpp"
#include "runtime/tools.hpp"

namespace millrace::detail {

/// Add the ranges, finalise the list, and submit it. The copies then no longer refer to any block.
class Manifest {
 public:
  Manifest(Channel::Way direction, Device& device)
      : is_upload_(direction == Channel::Way::up),
        device_(&device),
        largest_packed_(device.shape().task_bytes) {}

  void reserve(std::size_t ranges) { ranges_.reserve(ranges); }
  /// Each byte is copied once, however often it is added. For a block with a snapshot, a download
  /// writes only the members that the device has changed.
  void add(Block& block, Interval host);
  void add(Block& block, const StridedArray& host);
  /// Takes the snapshot of a part of a new block that is not uploaded.
  void add_unsent(const Expansion& flat, const Piece& item);
  void add_unsent(const Block& block, Interval host);
  /// The item must have data and a block.
  void add(const Expansion& flat, const Piece& item);
  /// Adds a copy between any host address and device bytes of `block`.
  [[gnu::always_inline]] void add_detour(const Block& block, const Fragment& small) {
    count(block, small.bytes);
    if (small.bytes > largest_packed_) return add_large(block, small);
    Fragment& added = small_copies_.emplace_back();
    added.host = small.host;
    added.device = small.device;
    added.bytes = small.bytes;
  }

  /// Cuts the attachments out of the ranges, and uploads `values` for those that are pending. It
  /// also finds and translates the unlisted pointers in the ranges.
  /// \throws ArgumentError as `UnlistedPointers::search` does.
  void seal_upload(Images values, Draft& transaction);
  /// Cuts the listed pointers and the sorted host ranges `kept` out of the ranges.
  void seal_download(std::span<const Interval> kept, Draft& transaction);

  [[nodiscard]] bool empty() const {
    return small_copies_.empty() && large_copies_.empty() && snapshot_ranges_.empty();
  }
  [[nodiscard]] bool needs_ring() const;
  /// The pointer values of a finalised upload. Their blocks are valid until the operation commits.
  [[nodiscard]] const Images& images() const { return values_; }

  /// The list must stay alive until the channel has finished.
  void submit(Channel& channel, Tally& stats, Index chunk = 0) const;
  /// Merges downloaded structs into the host's. Call it when the channel has finished.
  void finish() const;

 private:
  struct Range {
    Interval host;
    Block* block;
  };
  struct LargeCopy {
    Copy copy;
    Memory host;
    const std::string* label;
  };
  /// A range of a block that has a snapshot. An upload copies `bytes` into the snapshot and sends
  /// that. A download arrives at `bytes`, and is then merged into the host's structs.
  struct SnapshotRange {
    std::shared_ptr<const StructSnapshot> snapshot;
    Interval host;
    std::byte* bytes;
  };
  /// The device range of a dense block, and its device address minus its host address.
  struct DeviceRange {
    Interval device;
    Index shift = 0;

    /// Returns an empty range for a block that is null or not dense.
    static DeviceRange of(const Block* block);
    [[nodiscard]] bool reaches(Index address) const {
      return device.begin <= address && address <= device.end;
    }
  };
  /// An unlisted pointer in a download, which must be translated back to a host address.
  struct DownloadedPointer {
    std::byte* host;
    std::byte* snapshot;
    const std::byte* downloaded;
    /// The block it pointed into. It is tried first, as its end may be another block's start.
    DeviceRange target;
  };

  void sort_and_trim_ranges();
  void cut_ranges(std::span<const Interval> kept, Draft& transaction);
  void add_around(const Range& range, std::span<const Interval> kept, Draft& transaction);
  /// The channel reads or writes the bytes at the addresses of `host` plus `shift`.
  void add_data(const Block& block, Interval host, Index shift);
  [[nodiscard]] Index host_address_of(const DownloadedPointer& pointer) const;
  void add_pointer_value(const Block& block, Attachment& attachment);
  void add_large(const Block& block, Fragment small);
  void count(const Block& block, Index bytes) {
    if (recent_[0] == nullptr || recent_[0]->first != block.label()) select_label(block);
    recent_[0]->second.bytes += bytes;
  }
  void select_label(const Block& block);

  bool is_upload_;
  Device* device_;
  Index largest_packed_;
  Recycled<Range> ranges_;
  StridedArray last_strided_;

  Recycled<Fragment> small_copies_;
  std::vector<LargeCopy> large_copies_;
  Images values_;
  Recycled<SnapshotRange> snapshot_ranges_;
  /// The numbers among those ranges that a download overwrites even if the host has changed them.
  Recycled<SnapshotRange> overwritten_;
  Recycled<DownloadedPointer> pointers_;
  /// The other blocks that the downloaded pointers may point into, sorted by device address.
  std::vector<DeviceRange> device_ranges_;
  Recycled<std::byte> download_buffer_;
  Index buffer_used_ = 0;
  /// The byte count and the first block's addresses for each label, and the last two labels used.
  std::map<Label, Crossing> labels_;
  std::array<std::pair<const Label, Crossing>*, 2> recent_ = {};
};

}  // namespace millrace::detail
