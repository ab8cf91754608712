#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "runtime/table/expansion.hpp"

namespace millrace::detail {

/// Writes the device's form of a resolved link: `link.bytes` bytes.
void write_form(const Expansion& expansion, const Link& link, std::byte* image);

/// Writes the device form that a clause has where memory is shared and nothing is mapped.
void write_host_form(const Clause& clause, std::byte* image);

/// The handle at `object`, as a clause.
Clause handle_clause(const Type& type, std::byte* object);

/// The device forms that a call must send.
struct Images {
  Recycled<std::uint64_t> words;
  /// The blocks with attachments that are `pending`.
  Recycled<Block*> blocks;
  /// The stamp of those blocks.
  std::uint64_t stamp = 0;
  /// Whether some attachment is unlisted.
  bool has_unlisted = false;

  /// Call it before any change to the attachments of `block`.
  void open(Block& block, Draft& draft) {
    if (stamp == 0) stamp = draft.new_stamp();
    if (std::exchange(block.stamp, stamp) == stamp) return;
    draft.save_attachments(block);
    blocks.push_back(&block);
  }
  /// Makes `value` the pending device form of a raw pointer.
  void set(Attachment& attachment, Index value) {
    words.push_back(value);
    attachment.pending = static_cast<std::uint32_t>(words.size());
    attachment.fingerprint = value;
    has_unlisted = has_unlisted || attachment.unlisted;
  }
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

/// Gives an attachment whose array leaves the device the host's address of that array, so that it
/// cannot lead into whatever takes the array's place.
void detach(Attachment& attachment, Images& images);

/// For leaving, which attaches nothing: the links that no block knows of.
std::vector<Interval> unattached(const Expansion& expansion);
/// Adds the structs of `block` whose pointers are not those that were attached.
void find_reshaped(Block& block, std::vector<Reshaped>& found);

}  // namespace millrace::detail
