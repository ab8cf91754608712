// Computes the device values of pointers and containers, and records them in their blocks.
#include "mapping/pointers/attach.hpp"

#include <algorithm>
#include <cstring>
#include <millrace/core/error.hpp>

namespace millrace::detail {
namespace {

Index device_address(const FlattenedClauses& flat, const PointerField& field) {
  if (field.target == no_item) return 0;
  const MapItem& target = flat.items[field.target];
  const MappedBlock* const block = target.block;
  Index address = target.host.begin;
  if (block != nullptr && block->kind == MappedBlock::Kind::dense) {
    address += block->shift();
  } else if (block != nullptr) {
    const StridedArray array = flat.device_array(target);
    if (array.strides != flat.host_array(target).strides && array.bounds().volume() > 1) {
      throw OverlapError("a pointer cannot lead into \"" + *block->label() +
                         "\", whose elements lie otherwise on the device");
    }
    address = address_of(array.data);
  } else if (target.host.empty() && !target.flags.shared) {
    return 0;
  }
  return address - field.offset;
}

void append_unless_last(std::vector<RepointedStruct>& list, const RepointedStruct& repointed) {
  if (list.empty() || list.back() != repointed) list.push_back(repointed);
}

void prefetch_target(const FlattenedClauses& flat, const PointerField& now) {
  if (std::to_address(flat.fields.end()) - &now <= prefetch_distance) return;
  const ItemId target = (&now)[prefetch_distance].target;
  if (target != no_item) __builtin_prefetch(flat.items[target].block);
}

/// Returns how many consecutive fields, from `first` on, lie in the same allocation.
std::size_t consecutive_fields(const FlattenedClauses& flat, const PointerField& first) {
  const PointerField* const end = std::to_address(flat.fields.end());
  if (first.allocation == no_item) return 1;
  return std::find_if(
             &first, end,
             [&](const PointerField& field) { return field.allocation != first.allocation; }) -
         &first;
}

/// Sorts the attachments of a block. Where several have one address, the newest is kept.
void sort_attachments(MappedBlock& block) {
  auto& list = block.extra->attachments;
  if (std::ranges::adjacent_find(list, std::greater_equal{}, &Attachment::host) == list.end())
    return;
  std::ranges::sort(list, {},
                    [](const Attachment& one) { return std::pair(one.host, one.pending); });
  std::size_t last = 0;
  for (const Attachment& next : std::span(list).subspan(1)) {
    const Attachment& old = list[last];
    if (old.host == next.host && old.pending != 0 && old.bytes == sizeof(void*) &&
        old.fingerprint != next.fingerprint) {
      throw ArgumentError("a pointer in \"" + *block.label() +
                          "\" is mapped with two sections that lie apart; give one around both");
    }
    if (old.host != next.host) {
      list[++last] = next;
    } else if (next.type != nullptr) {
      list[last] = next;
    } else {
      // The pointer was attached without its struct, so the struct's lengths were not uploaded.
      list[last].pending = next.pending;
      list[last].fingerprint = next.fingerprint;
      list[last].target = next.target;
      list[last].unlisted = false;
    }
  }
  list.resize(last + 1);
}

}  // namespace

void write_device_form(const FlattenedClauses& flat, const PointerField& field, std::byte* form) {
  if (!field.is_handle()) {
    const Index address = device_address(flat, field);
    std::memcpy(form, &address, sizeof(address));
    return;
  }
  const bool has_shape = field.target != no_item && flat.items[field.target].shape != 0;
  const StridedArray array = has_shape ? flat.device_array(flat.items[field.target])
                                       : bytes_at(pointer_to(device_address(flat, field)), 0);
  field.type->attach(field.object, array, form);
}

Clause handle_clause(const TypeDescriptor& type, std::byte* object) {
  return {.descriptor = {.type = &type, .data = object, .section = {.count = 1}, .label = {}},
          .label = {},
          .keep = nullptr};
}

void write_host_form(const Clause& clause, std::byte* form) {
  // With no blocks, every pointer keeps its host address.
  BlockMap none;
  Transaction transaction(none, nullptr);
  const FlattenedClauses named =
      flatten({&clause, 1}, {.deep = false, .shared = true}, transaction);
  write_device_form(named, named.roots.front().field, form);
}

AttachResult attach(FlattenedClauses& flat, Transaction& transaction, bool updates) {
  AttachResult result;
  auto& words = result.values.words;
  words.reserve(flat.fields.size());
  const auto add_to = [&](MappedBlock& block) -> Attachment& {
    result.values.begin_change(block, transaction);
    return block.get_extra().attachments.emplace_back();
  };
  // Changes to existing blocks are deferred, as their attachments must stay sorted for the search.
  std::vector<std::pair<MappedBlock*, Attachment>> deferred_changes;

  for (PointerField& field : flat.fields) {
    prefetch_target(flat, field);
    const Interval slot{address_of(field.slot), address_of(field.slot) + field.bytes};
    const BlockMap::Match match = field.allocation != no_item
                                      ? BlockMap::Match{flat.items[field.allocation].block, true}
                                      : transaction.find(slot);
    if (match.block == nullptr || !match.contains || !transaction.may_change(*match.block))
      continue;
    MappedBlock& block = *match.block;

    const std::size_t first = words.size();
    for (std::size_t at = 0; at < field.bytes; at += sizeof(words[0])) words.push_back(0);
    Attachment* const old = block.fresh ? nullptr : block.attachment_at(slot.begin);
    // A member that is named on its own keeps the device form that its struct's mapper gave it.
    if (field.allocation == no_item && field.is_handle() && old != nullptr &&
        old->object == nullptr && old->type != nullptr)
      field.type = old->type;
    write_device_form(flat, field, reinterpret_cast<std::byte*>(&words[first]));
    if (block.fresh && block.attachments().empty())
      block.get_extra().attachments.reserve(consecutive_fields(flat, field));
    // Fill the attachment in place, because copying what was just written stalls the processor.
    Attachment& now =
        block.fresh ? add_to(block) : deferred_changes.emplace_back(&block, Attachment{}).second;
    now.host = slot.begin;
    now.bytes = field.bytes;
    now.pending = static_cast<std::uint32_t>(first + 1);
    now.fingerprint = fingerprint_of(reinterpret_cast<std::byte*>(&words[first]), field.bytes);
    if (field.type != nullptr) now.pointee = field.fingerprint;
    if (field.type != nullptr && !field.is_handle()) now.object = field.object;
    now.type = field.type;
    if (MappedBlock* const target =
            field.target != no_item ? flat.items[field.target].block : nullptr) {
      now.target = target->host.begin;
      target->pointed_at = true;
    }
    if (block.fresh) continue;
    const bool repointed = now.object != nullptr && (old == nullptr || old->object == nullptr ||
                                                     old->pointee != now.pointee);
    const bool sent = field.flags.to && (updates || field.flags.always);
    if (repointed && !sent)
      append_unless_last(result.repointed, {&block, field.object, field.type});
    if (old == nullptr || repointed || old->unlisted || old->fingerprint != now.fingerprint)
      continue;
    words.resize(first);
    // A container may change on the host and still have the same device form.
    if (field.is_handle() && old->object == nullptr) old->pointee = now.pointee;
    deferred_changes.pop_back();
  }
  for (const auto& [block, attachment] : deferred_changes) add_to(*block) = attachment;
  for (MappedBlock* const block : result.values.blocks) sort_attachments(*block);
  return result;
}

void detach(Attachment& attachment, DevicePointerValues& values) {
  std::byte* const slot = pointer_to(attachment.host);
  if (attachment.unlisted) return values.set(attachment, attachment.target);
  attachment.target = 0;
  const TypeDescriptor* const type = attachment.object == nullptr ? attachment.type : nullptr;
  if (type == nullptr && attachment.bytes == sizeof(void*))
    return values.set(attachment, word_at(slot));

  attachment.pending = static_cast<std::uint32_t>(values.words.size() + 1);
  values.words.resize(values.words.size() + ceil_div(attachment.bytes, sizeof(values.words[0])));
  // A container that needs conversion has no valid host form, so it is zeroed on the device.
  if (type != nullptr && !type->needs_conversion())
    write_host_form(handle_clause(*type, slot), values.value_of(attachment));
  attachment.fingerprint = fingerprint_of(values.value_of(attachment), attachment.bytes);
}

std::vector<Interval> unattached_fields(const FlattenedClauses& flat) {
  std::vector<Interval> found;
  std::size_t next = 0;
  for (const PointerField& field : flat.fields) {
    const MappedBlock* const block =
        field.allocation != no_item ? flat.items[field.allocation].block : nullptr;
    if (block == nullptr) continue;
    // In an array of structs, the fields come in the same order as the attachments.
    const Index slot = address_of(field.slot);
    const std::span list = block->attachments();
    const Attachment* const old =
        next < list.size() && list[next].host == slot ? &list[next] : block->attachment_at(slot);
    if (old == nullptr) found.push_back({slot, slot + field.bytes});
    next = old != nullptr ? old + 1 - list.data() : 0;
  }
  return found;
}

void find_repointed(MappedBlock& block, std::vector<RepointedStruct>& found) {
  for (const Attachment& one : block.attachments()) {
    if (one.object != nullptr && one.pointee != fingerprint_of(pointer_to(one.host), one.bytes))
      append_unless_last(found, {&block, one.object, one.type});
  }
}

}  // namespace millrace::detail
