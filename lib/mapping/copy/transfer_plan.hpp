// Everything that one operation transfers: uploads, downloads, and the conversions of twins.
#pragma once

#include <utility>
#include <vector>

#include "mapping/copy/copy_list.hpp"

namespace millrace::detail {

class TransferPlan {
 public:
  explicit TransferPlan(Device& device)
      : upload(TransferChannel::CopyDirection::to_device, device),
        download(TransferChannel::CopyDirection::to_host, device) {}

  /// The item must have data and a block.
  void add(TransferChannel::CopyDirection direction, const FlattenedClauses& flat,
           const MapItem& item, Transaction& transaction);
  void add_twins(TransferChannel::CopyDirection direction, const MappedBlock& block, Interval host,
                 Transaction& transaction);
  /// If a block that is copied back is the host side of a DualView, marks that side as modified.
  static void mark_modified(const MappedBlock& block, DualFlags* named = nullptr);

  [[nodiscard]] bool has_twins() const { return !uploaded_.empty() || !downloaded_.empty(); }

  // These run the mappers' hooks of the same names, in this order. The first two may launch
  // kernels, and return whether any hook ran.
  bool unpack_to(const ExecutorContext& context);
  bool pack_from(const ExecutorContext& context);
  /// It also completes the download, so call it even if there are no twins.
  /// \throws MergeConflict after all other data has reached the host.
  void unpack_from();

  CopyList upload;
  CopyList download;

 private:
  struct Twins {
    /// The twins of a twin's members have a larger number than that twin.
    std::uint64_t serial;
    std::byte* host;
    Index count;
    std::byte* twins;
    std::byte* device;
    const TypeDescriptor* type;
  };

  /// Sorts the arrays of twins outermost first, and merges those that overlap.
  static void sort_and_merge(std::vector<Twins>& list);

  std::vector<Twins> uploaded_;
  std::vector<Twins> downloaded_;
  /// These blocks outlive the transfer, because an operation on twins always waits for it.
  std::vector<std::pair<const MappedBlock*, Interval>> unpacked_;
};

}  // namespace millrace::detail
