#pragma once

#include <cstdint>
#include <vector>

#include "runtime/table/expansion.hpp"

namespace millrace::detail {

/// Writes the device's form of a resolved link: `link.bytes` bytes.
void write_form(const Expansion& expansion, const Link& link, std::byte* image);

/// The device forms that a call must send.
struct Images {
  Recycled<std::uint64_t> words;
  /// The blocks with attachments that are `pending`.
  Recycled<Block*> blocks;

  std::byte* of(const Attachment& attachment) {
    return reinterpret_cast<std::byte*>(&words[attachment.pending - 1]);
  }
};

/// A struct in which the host has changed a pointer. Whatever the direction, its lengths must go
/// with its pointers.
struct Reshaped {
  Block* block;
  std::byte* object;
  const Type* type;

  bool operator==(const Reshaped&) const = default;
};

struct Attached {
  Images images;
  std::vector<Reshaped> reshaped;
};

/// Records the links that are new or have changed, in the blocks that hold them.
/// `updates` says that `to` sends a struct's own bytes anyway.
Attached attach(Expansion& expansion, Draft& draft, bool updates);

/// For leaving, which attaches nothing: the links that no block knows of.
std::vector<Interval> unattached(const Expansion& expansion);
/// Adds the structs of `block` whose pointers are not those that were attached.
void find_reshaped(Block& block, std::vector<Reshaped>& found);

}  // namespace millrace::detail
