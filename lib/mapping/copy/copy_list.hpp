// The list of copies that one operation makes in one direction.
#pragma once

#include <span>
#include <vector>

#include "mapping/pointers/attach.hpp"
#include "profiling/kokkos_tools.hpp"
#include "runtime/device.hpp"
#include "transfer/transfer_channel.hpp"

namespace millrace::detail {

/// Add the ranges, finalise the list, and submit it. The copies then no longer refer to any block.
class CopyList {
 public:
  CopyList(TransferChannel::CopyDirection direction, Device& device)
      : is_upload_(direction == TransferChannel::CopyDirection::to_device),
        device_(&device),
        largest_packed_(device.staging().config.task_bytes) {}

  void reserve(std::size_t ranges) { ranges_.reserve(ranges); }
  /// Each byte is copied once, however often it is added. For a block with a snapshot, a download
  /// writes only the members that the device has changed.
  void add(MappedBlock& block, Interval host);
  void add(MappedBlock& block, const StridedArray& host);
  /// Takes the snapshot of a part of a new block that is not uploaded.
  void add_snapshot_only(const FlattenedClauses& flat, const MapItem& item);
  void add_snapshot_only(const MappedBlock& block, Interval host);
  /// The item must have data and a block.
  void add(const FlattenedClauses& flat, const MapItem& item);
  /// Adds a copy between any host address and device bytes of `block`.
  [[gnu::always_inline]] void add_copy(const MappedBlock& block, const SmallCopy& small) {
    count(block, small.bytes);
    if (small.bytes > largest_packed_) return add_large(block, small);
    SmallCopy& added = small_copies_.emplace_back();
    added.host = small.host;
    added.device = small.device;
    added.bytes = small.bytes;
  }

  /// Cuts the attachments out of the ranges, and uploads `values` for those that are pending. It
  /// also finds and translates the unlisted pointers in the ranges.
  /// \throws ArgumentError as `UnlistedPointers::search` does.
  void finalize_upload(DevicePointerValues values, Transaction& transaction);
  /// Cuts the listed pointers and the sorted host ranges `kept` out of the ranges.
  void finalize_download(std::span<const Interval> kept, Transaction& transaction);

  [[nodiscard]] bool empty() const {
    return small_copies_.empty() && large_copies_.empty() && snapshot_ranges_.empty();
  }
  [[nodiscard]] bool needs_ring() const;
  [[nodiscard]] bool has_structs() const { return !snapshot_ranges_.empty(); }
  /// The pointer values of a finalised upload. Their blocks are valid until the operation commits.
  [[nodiscard]] const DevicePointerValues& pointer_values() const { return values_; }

  /// The list must stay alive until the channel has finished.
  void submit(TransferChannel& channel, CallTransferStats& stats, Index chunk = 0) const;
  /// Merges downloaded structs into the host's. Call it when the channel has finished.
  [[nodiscard]] std::optional<MergeConflict> finish() const;

 private:
  struct Range {
    Interval host;
    MappedBlock* block;
  };
  struct LargeCopy {
    Copy copy;
    MemoryKind host;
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
    static DeviceRange of(const MappedBlock* block);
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
  void cut_ranges(std::span<const Interval> kept, Transaction& transaction);
  void add_around(const Range& range, std::span<const Interval> kept, Transaction& transaction);
  /// The channel reads or writes the bytes at the addresses of `host` plus `shift`.
  void add_data(const MappedBlock& block, Interval host, Index shift);
  [[nodiscard]] Index host_address_of(const DownloadedPointer& pointer) const;
  void add_pointer_value(const MappedBlock& block, Attachment& attachment);
  void add_large(const MappedBlock& block, SmallCopy small);
  void count(const MappedBlock& block, Index bytes) {
    if (recent_[0] == nullptr || recent_[0]->first != block.label()) select_label(block);
    recent_[0]->second.bytes += bytes;
  }
  void select_label(const MappedBlock& block);

  bool is_upload_;
  Device* device_;
  Index largest_packed_;
  PooledVector<Range> ranges_;
  StridedArray last_strided_;

  PooledVector<SmallCopy> small_copies_;
  std::vector<LargeCopy> large_copies_;
  DevicePointerValues values_;
  PooledVector<SnapshotRange> snapshot_ranges_;
  /// The numbers among those ranges that a download overwrites even if the host has changed them.
  PooledVector<SnapshotRange> overwritten_;
  PooledVector<DownloadedPointer> pointers_;
  /// The other blocks that the downloaded pointers may point into, sorted by device address.
  std::vector<DeviceRange> device_ranges_;
  PooledVector<std::byte> download_buffer_;
  Index buffer_used_ = 0;
  /// The byte count and the first block's addresses for each label, and the last two labels used.
  std::map<Label, TransferEvent> labels_;
  std::array<std::pair<const Label, TransferEvent>*, 2> recent_ = {};
};

}  // namespace millrace::detail
