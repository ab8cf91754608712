// Everything that one operation transfers: uploads, downloads, and the conversions of twins.
#pragma once

#include <utility>
#include <vector>

#include "runtime/table/manifest.hpp"

namespace millrace::detail {

class Shipment {
 public:
  explicit Shipment(Device& device)
      : up(Channel::Way::up, device), down(Channel::Way::down, device) {}

  /// The item must have data and a block.
  void add(Channel::Way direction, const Expansion& flat, const Piece& item, Draft& transaction);
  void add_twins(Channel::Way direction, const Block& block, Interval host, Draft& transaction);
  /// If a block that is copied back is the host side of a DualView, marks that side as modified.
  static void mark_modified(const Block& block, DualFlags* named = nullptr);

  [[nodiscard]] bool has_twins() const { return !uploaded_.empty() || !downloaded_.empty(); }

  // These run the mappers' hooks of the same names, in this order. The first two may launch
  // kernels, and return whether any hook ran.
  bool unpack_to(const Context& context);
  bool pack_from(const Context& context);
  /// It also completes the download, so call it even if there are no twins.
  void unpack_from();

  Manifest up;
  Manifest down;

 private:
  struct Twins {
    /// The twins of a twin's members have a larger number than that twin.
    std::uint64_t serial;
    std::byte* host;
    Index count;
    std::byte* twins;
    std::byte* device;
    const Type* type;
  };

  /// Sorts the arrays of twins outermost first, and merges those that overlap.
  static void sort_and_merge(std::vector<Twins>& list);

  std::vector<Twins> uploaded_;
  std::vector<Twins> downloaded_;
  /// These blocks outlive the transfer, because an operation on twins always waits for it.
  std::vector<std::pair<const Block*, Interval>> unpacked_;
};

}  // namespace millrace::detail
