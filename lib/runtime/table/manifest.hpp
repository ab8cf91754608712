#pragma once

#include <span>
#include <vector>

#include "runtime/channel.hpp"
#include "runtime/device.hpp"
#include "runtime/table/attach.hpp"
#include "runtime/tools.hpp"

namespace millrace::detail {

/// The copies of one call in one direction. Once sealed, it no longer refers to any block.
class Manifest {
 public:
  Manifest(Channel::Way way, Device& device)
      : up_(way == Channel::Way::up),
        device_(&device),
        largest_packed_(device.shape().task_bytes) {}

  void reserve(std::size_t ranges) { ranges_.reserve(ranges); }
  /// Each byte travels once, however often it is added. Of a block with a snapshot, only what the
  /// device has changed comes back.
  void add(Block& block, Interval host);
  void add(Block& block, const StridedArray& host);
  /// For an upload: a piece of a new block that does not travel. Its snapshot is taken even so.
  void add_unsent(const Expansion& expansion, const Piece& piece);
  void add_unsent(const Block& block, Interval host);
  /// A piece that `moves`, and has a block.
  void add(const Expansion& expansion, const Piece& piece);
  /// Device bytes that go elsewhere than to their host bytes.
  [[gnu::always_inline]] void add_detour(const Block& block, const Fragment& fragment) {
    count(block, fragment.bytes);
    if (fragment.bytes > largest_packed_) return add_large(block, fragment);
    Fragment& added = fragments_.emplace_back();
    added.host = fragment.host;
    added.device = fragment.device;
    added.bytes = fragment.bytes;
  }

  /// Seals an upload. It leaves out the attachments, and sends `images` in the place of those that
  /// are pending, to which it adds the unlisted pointers among its bytes.
  /// \throws ArgumentError as `UnlistedPointers::search` does.
  void seal_upload(Images images, Draft& draft);
  /// Seals a download. It leaves out the listed pointers, and the sorted ranges `kept`.
  void seal_download(std::span<const Interval> kept, Draft& draft);

  [[nodiscard]] bool empty() const {
    return fragments_.empty() && copies_.empty() && watched_.empty();
  }
  [[nodiscard]] bool needs_ring() const;
  /// Those of a sealed upload. Their blocks are valid until the call commits.
  [[nodiscard]] const Images& images() const { return images_; }

  /// It must stay until the channel is done.
  void submit(Channel& channel, Tally& tally, Index chunk = 0) const;
  /// Call it when the channel of a download is done.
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
  /// Bytes of a block that has a snapshot. An upload copies them from `bytes` to the snapshot, and
  /// sends that. A download lands at `bytes`, and is then merged.
  struct Watched {
    std::shared_ptr<const StructSnapshot> snapshot;
    Interval host;
    std::byte* bytes;
  };
  /// Where a dense block lies on the device, and how far that is from its host addresses.
  struct Shifted {
    Interval device;
    Index shift = 0;

    /// Empty for a block that is null or not dense.
    static Shifted of(const Block* block);
    [[nodiscard]] bool reaches(Index address) const {
      return device.begin <= address && address <= device.end;
    }
  };
  /// An unlisted pointer that comes back.
  struct Returning {
    std::byte* host;
    std::byte* snapshot;
    const std::byte* landed;
    /// It comes first, as its end may be the start of another block on the device.
    Shifted target;
  };

  /// Sorts the ranges, and removes their overlaps.
  void tidy_ranges();
  void cut_ranges(std::span<const Interval> kept, Draft& draft);
  void add_around(const Range& range, std::span<const Interval> kept, Draft& draft);
  /// `shift` leads from its host addresses to the bytes that the channel reads or writes.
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
  /// The numbers among them that come back whatever the host has made of them.
  Recycled<Watched> overwritten_;
  Recycled<Returning> returning_;
  /// The other blocks that those pointers may lead to, by their device addresses.
  std::vector<Shifted> shifted_;
  Recycled<std::byte> landing_;
  Index landed_ = 0;
  /// The bytes for each label with the addresses of its first block, and the two that were met
  /// last.
  std::map<Label, Crossing> labels_;
  std::array<std::pair<const Label, Crossing>*, 2> recent_ = {};
};

}  // namespace millrace::detail
