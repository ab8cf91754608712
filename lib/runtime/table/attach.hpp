// Attaches pointers: gives each pointer or container in mapped data its value for the device.
#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "runtime/table/expansion.hpp"

namespace millrace::detail {

/// Writes the `field.bytes` bytes that a pointer or container has on the device. Resolve first.
void write_form(const Expansion& flat, const Link& field, std::byte* form);

/// Writes the device form of a clause for the case that memory is shared and nothing is mapped.
void write_host_form(const Clause& clause, std::byte* form);

/// Makes a clause for the single object at `object`, usually a container.
Clause handle_clause(const Type& type, std::byte* object);

/// The device values of the pointers and containers that one operation must upload.
struct Images {
  Recycled<std::uint64_t> words;
  /// The blocks that have `pending` attachments.
  Recycled<Block*> blocks;
  /// The stamp that marks the blocks in `blocks`.
  std::uint64_t stamp = 0;
  /// Whether some pending attachment is a pointer that no mapper lists.
  bool has_unlisted = false;

  /// Lists `block` and saves its attachments for a rollback. Call it before changing them.
  void open(Block& block, Draft& transaction) {
    if (stamp == 0) stamp = transaction.new_stamp();
    if (std::exchange(block.stamp, stamp) == stamp) return;
    transaction.save_attachments(block);
    blocks.push_back(&block);
  }
  /// Makes `value` the pending device value of a raw pointer.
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

/// A struct in which the host has changed a pointer. The struct's length members must follow the
/// pointer to the device, whatever the direction of the clause.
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

/// Records each new or changed pointer field as an attachment of the block that contains it. With
/// `updates`, a `to` clause uploads the struct's other members, and so its lengths, anyway.
Attached attach(Expansion& flat, Draft& transaction, bool updates);

/// Resets a pointer whose array leaves the device to the array's host address, so that it cannot
/// point into whatever is allocated there next.
void detach(Attachment& attachment, Images& values);

/// Returns the host ranges of the pointer fields that have no attachment, for a download to skip.
std::vector<Interval> unattached(const Expansion& flat);
/// Adds to `found` the structs of `block` whose pointers have changed since they were attached.
void find_reshaped(Block& block, std::vector<Reshaped>& found);

/// Returns the 4-byte words of a struct that its mapper computes lengths from, and in which the
/// struct's device bytes, `on_device`, differ from the host's. A length may be any expression, so
/// each differing word is tried on a copy of the struct.
std::vector<Interval> stale_lengths(const Reshaped& repointed,
                                    std::span<const std::byte> on_device);

}  // namespace millrace::detail
