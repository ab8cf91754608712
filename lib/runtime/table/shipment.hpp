#pragma once

#include <utility>
#include <vector>

#include "runtime/table/manifest.hpp"

namespace millrace::detail {

/// All that moves for a set of pieces: the copies both ways, and the stages of twins around them.
class Shipment {
 public:
  explicit Shipment(Device& device)
      : up(Channel::Way::up, device), down(Channel::Way::down, device) {}

  /// A piece that `moves`, and has a block.
  void add(Channel::Way way, const Expansion& expansion, const Piece& piece, Draft& draft);
  void add_twins(Channel::Way way, const Block& block, Interval host, Draft& draft);
  /// Call it for a block of which something comes back, in case it is a DualView's host side.
  static void mark_modified(const Block& block, DualFlags* named = nullptr);

  [[nodiscard]] bool has_twins() const { return !sent_.empty() || !fetched_.empty(); }

  // The stages that the twins have, in the order of a round trip. The first two launch kernels, and
  // say whether there were any.
  bool unpack_to(const Context& context);
  bool pack_from(const Context& context);
  /// Completes the download, also where there are no twins.
  void unpack_from();

  Manifest up;
  Manifest down;

 private:
  struct Twins {
    /// Twins inside twins have larger ones.
    std::uint64_t serial;
    std::byte* host;
    Index count;
    std::byte* twins;
    std::byte* device;
    const Type* type;
  };

  /// Sorts them outermost first, and merges those that overlap.
  static void tidy(std::vector<Twins>& list);

  std::vector<Twins> sent_;
  std::vector<Twins> fetched_;
  /// These blocks outlive the transfer, as a call that meets twins waits for it.
  std::vector<std::pair<const Block*, Interval>> unpacked_;
};

}  // namespace millrace::detail
