// Attaches pointers: gives each pointer or container in mapped data its value for the device.
#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "mapping/flatten/flatten.hpp"

namespace millrace::detail {

/// Writes the `field.bytes` bytes that a pointer or container has on the device. Resolve first.
void write_device_form(const FlattenedClauses& flat, const PointerField& field, std::byte* form);

/// Writes the device form of a clause for the case that memory is shared and nothing is mapped.
void write_host_form(const Clause& clause, std::byte* form);

/// Makes a clause for the single object at `object`, usually a container.
Clause handle_clause(const TypeDescriptor& type, std::byte* object);

/// The device values of the pointers and containers that one operation must upload.
struct DevicePointerValues {
  PooledVector<std::uint64_t> words;
  /// The blocks that have `pending` attachments.
  PooledVector<MappedBlock*> blocks;
  /// The stamp that marks the blocks in `blocks`.
  std::uint64_t stamp = 0;
  /// Whether some pending attachment is a pointer that no mapper lists.
  bool has_unlisted = false;

  /// Lists `block` and saves its attachments for a rollback. Call it before changing them.
  void begin_change(MappedBlock& block, Transaction& transaction) {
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
  std::byte* value_of(const Attachment& attachment) {
    return reinterpret_cast<std::byte*>(&words[attachment.pending - 1]);
  }
};

/// A struct in which the host has changed a pointer. The struct's length members must follow the
/// pointer to the device, whatever the direction of the clause.
struct RepointedStruct {
  MappedBlock* block;
  std::byte* object;
  const TypeDescriptor* type;

  bool operator==(const RepointedStruct&) const = default;
};

struct AttachResult {
  DevicePointerValues values;
  std::vector<RepointedStruct> repointed;
};

/// Records each new or changed pointer field as an attachment of the block that contains it. With
/// `updates`, a `to` clause uploads the struct's other members, and so its lengths, anyway.
AttachResult attach(FlattenedClauses& flat, Transaction& transaction, bool updates);

/// Resets a pointer whose array leaves the device to the array's host address, so that it cannot
/// point into whatever is allocated there next.
void detach(Attachment& attachment, DevicePointerValues& values);

/// Returns the host ranges of the pointer fields that have no attachment, for a download to skip.
std::vector<Interval> unattached_fields(const FlattenedClauses& flat);
/// Adds to `found` the structs of `block` whose pointers have changed since they were attached.
void find_repointed(MappedBlock& block, std::vector<RepointedStruct>& found);

/// Returns the 4-byte words of a struct that its mapper computes lengths from, and in which the
/// struct's device bytes, `on_device`, differ from the host's. A length may be any expression, so
/// each differing word is tried on a copy of the struct.
std::vector<Interval> stale_lengths(const RepointedStruct& repointed,
                                    std::span<const std::byte> on_device);

}  // namespace millrace::detail
