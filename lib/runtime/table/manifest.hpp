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
  Manifest(Channel::Way way, Device& device)
      : up_(way == Channel::Way::up),
        device_(&device),
        largest_packed_(device.shape().task_bytes) {}

  void reserve(std::size_t ranges) { ranges_.reserve(ranges); }
  /// Each byte is copied once, however often it is added. For a block with a snapshot, a download
  /// writes only the members that the device has changed.
  void add(Block& block, Interval host);
  void add(Block& block, const StridedArray& host);
  /// Takes the snapshot of a part of a new block that is not uploaded.
  void add_unsent(const Expansion& expansion, const Piece& piece);
  void add_unsent(const Block& block, Interval host);
  /// The item must have data and a block.
  void add(const Expansion& expansion, const Piece& piece);
  /// Adds a copy between any host address and device bytes of `block`.
  [[gnu::always_inline]] void add_detour(const Block& block, const Fragment& fragment) {
    count(block, fragment.bytes);
    if (fragment.bytes > largest_packed_) return add_large(block, fragment);
    Fragment& added = fragments_.emplace_back();
    added.host = fragment.host;
    added.device = fragment.device;
    added.bytes = fragment.bytes;
  }

  /// Cuts the attachments out of the ranges, and uploads `values` for those that are pending. It
  /// also finds and translates the unlisted pointers in the ranges.
  /// \throws ArgumentError as `UnlistedPointers::search` does.
  void seal_upload(Images images, Draft& draft);
  /// Cuts the listed pointers and the sorted host ranges `kept` out of the ranges.
  void seal_download(std::span<const Interval> kept, Draft& draft);

  [[nodiscard]] bool empty() const {
    return fragments_.empty() && copies_.empty() && watched_.empty();
  }
  [[nodiscard]] bool needs_ring() const;
  /// The pointer values of a finalised upload. Their blocks are valid until the operation commits.
  [[nodiscard]] const Images& images() const { return images_; }

  /// The list must stay alive until the channel has finished.
  void submit(Channel& channel, Tally& tally, Index chunk = 0) const;
  /// Merges downloaded structs into the host's. Call it when the channel has finished.
  void finish() const;

 private:
  struct Range {
    Interval host;
    Block* block;
  };
  struct Large {
    Copy copy;
    Memory host;
    const std::string* label;
  };
  /// A range of a block that has a snapshot. An upload copies `bytes` into the snapshot and sends
  /// that. A download arrives at `bytes`, and is then merged into the host's structs.
  struct Watched {
    std::shared_ptr<const StructSnapshot> snapshot;
    Interval host;
    std::byte* bytes;
  };
  /// The device range of a dense block, and its device address minus its host address.
  struct Shifted {
    Interval device;
    Index shift = 0;

    /// Returns an empty range for a block that is null or not dense.
    static Shifted of(const Block* block);
    [[nodiscard]] bool reaches(Index address) const {
      return device.begin <= address && address <= device.end;
    }
  };
  /// An unlisted pointer in a download, which must be translated back to a host address.
  struct Returning {
    std::byte* host;
    std::byte* snapshot;
    const std::byte* landed;
    /// The block it pointed into. It is tried first, as its end may be another block's start.
    Shifted target;
  };

  void tidy_ranges();
  void cut_ranges(std::span<const Interval> kept, Draft& draft);
  void add_around(const Range& range, std::span<const Interval> kept, Draft& draft);
  /// The channel reads or writes the bytes at the addresses of `host` plus `shift`.
  void add_data(const Block& block, Interval host, Index shift);
  [[nodiscard]] Index host_address_of(const Returning& pointer) const;
  void add_image(const Block& block, Attachment& attachment);
  void add_large(const Block& block, Fragment fragment);
  void count(const Block& block, Index bytes) {
    if (recent_[0] == nullptr || recent_[0]->first != block.label()) recall(block);
    recent_[0]->second.bytes += bytes;
  }
  void recall(const Block& block);

  bool up_;
  Device* device_;
  Index largest_packed_;
  Recycled<Range> ranges_;
  StridedArray last_strided_;

  Recycled<Fragment> fragments_;
  std::vector<Large> copies_;
  Images images_;
  Recycled<Watched> watched_;
  /// The numbers among those ranges that a download overwrites even if the host has changed them.
  Recycled<Watched> overwritten_;
  Recycled<Returning> returning_;
  /// The other blocks that the downloaded pointers may point into, sorted by device address.
  std::vector<Shifted> shifted_;
  Recycled<std::byte> landing_;
  Index landed_ = 0;
  /// The byte count and the first block's addresses for each label, and the last two labels used.
  std::map<Label, Crossing> labels_;
  std::array<std::pair<const Label, Crossing>*, 2> recent_ = {};
};

}  // namespace millrace::detail
