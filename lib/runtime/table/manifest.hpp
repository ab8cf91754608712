#pragma once

#include <span>
#include <vector>

#include "runtime/channel.hpp"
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
  /// Each byte travels once, however often it is added. With `guarded`, a word comes back only if
  /// the device has changed it.
  void add(Block& block, Interval host, bool guarded = false);
  void add(Block& block, const StridedArray& host, bool guarded = false);
  /// A piece that `moves`, and has a block.
  void add(const Expansion& expansion, const Piece& piece);
  /// Device bytes that go elsewhere than to their host bytes.
  void add_detour(const Block& block, const Fragment& fragment) {
    count(block, fragment.bytes);
    if (fragment.bytes > largest_packed_) return add_large(block, fragment);
    Fragment& added = fragments_.emplace_back();
    added.host = fragment.host;
    added.device = fragment.device;
    added.bytes = fragment.bytes;
  }

  /// Leaves out the attachments and the sorted ranges `kept`. An upload sends `images` in the place
  /// of the attachments that are pending.
  void seal(std::span<const Interval> kept = {}, Images images = {});

  [[nodiscard]] bool empty() const { return fragments_.empty() && copies_.empty(); }
  [[nodiscard]] bool needs_ring() const;

  /// It must stay until the channel is done.
  void submit(Channel& channel, Tally& tally, Index chunk = 0) const;
  /// Call it when the channel is done.
  void finish() const;

 private:
  struct Range {
    Interval host;
    Block* block;
    bool guarded;
  };
  struct Large {
    Copy copy;
    Memory host;
    const std::string* label;
  };
  /// Bytes of a block that has a snapshot. Guarded ones arrive at `landing`.
  struct Watched {
    std::byte* host;
    std::byte* snapshot;
    const std::byte* landing;
    Index bytes;
  };

  void add_around(const Range& range, std::span<const Interval> kept);
  void add_data(const Range& range, Interval host);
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
  std::vector<std::shared_ptr<std::byte>> snapshots_;
  Recycled<std::byte> landing_;
  Index guarded_bytes_ = 0;
  Index landed_ = 0;
  /// The bytes for each label with the addresses of its first block, and the two that were met
  /// last.
  std::map<Label, Crossing> labels_;
  std::array<std::pair<const Label, Crossing>*, 2> recent_ = {};
};

}  // namespace millrace::detail
