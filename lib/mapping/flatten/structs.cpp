// Flattens the members of structs into ranges of bytes to copy and pointer fields to attach.
#include <fmt/core.h>

#include <algorithm>
#include <millrace/core/error.hpp>

#include "backend/host/strided_copy.hpp"
#include "mapping/flatten/flattener.hpp"

namespace millrace::detail {
namespace {

template <class T>
void make_room(PooledVector<T>& list, std::size_t more) {
  if (list.size() + more > list.capacity()) list.reserve((2 * list.size()) + more);
}

/// Sorts by insertion, because a struct has few members and its mapper usually lists them in order.
template <class T, class Address>
void sort_members(std::span<T> members, const Address& address) {
  for (std::size_t next = 1; next < members.size(); ++next) {
    if (address(members[next - 1]) <= address(members[next])) continue;
    // Swapping would load two just-written entries at once, which stalls the processor.
    const T moved = members[next];
    std::size_t at = next;
    for (; at > 0 && address(moved) < address(members[at - 1]); --at) members[at] = members[at - 1];
    members[at] = moved;
  }
}

}  // namespace

// NOLINTBEGIN(misc-no-recursion): as deep as types nest by value.
void Flattener::add_objects(QueuedArray queued) {
  const MapItem allocation = result.items[queued.allocation];
  const TypeDescriptor& type = *queued.type;
  last_struct_bytes_ = no_item;
  const auto add_at = [&](Index address) {
    add_object(type, pointer_to(address), {queued.allocation, allocation.flags, allocation.label});
    add_struct_bytes(queued.allocation, allocation);
  };
  if (allocation.form == MapItem::Form::contiguous) {
    const std::size_t fields = result.fields.size();
    for (Index at = allocation.host.begin; at < allocation.host.end; at += type.bytes) {
      add_at(at);
      if (at != allocation.host.begin) continue;
      // The other elements probably have as many fields as the first, and each field adds an item.
      const std::size_t expected =
          (result.fields.size() - fields) * (allocation.host.size() / type.bytes);
      make_room(result.fields, expected);
      make_room(result.items, expected);
    }
    return;
  }
  const StridedArray array = result.host_array(allocation);
  const Copy walk = Copy::between(array, array);
  for_each_row(walk, {0, walk.elements()}, [&](Index row, Index, Index, Index length) {
    for (Index i = 0; i < length; ++i)
      add_at(allocation.host.begin + row + (i * walk.to_strides[0]));
  });
}

void Flattener::add_object(const TypeDescriptor& type, std::byte* object, const Origin& origin,
                           Index bytes) {
  const Interval host{address_of(object), address_of(object) + std::min(bytes, type.bytes)};
  if (type.kind == TypeDescriptor::Kind::handle) {
    return add_field(add_container(type, object, origin), object, origin);
  }
  if (type.kind == TypeDescriptor::Kind::twinned) {
    // On the device, a pointer to the twin takes the place of this member.
    PointerField field =
        add_target({.type = &type, .data = object, .section = {.count = 1}}, origin);
    field.bytes = static_cast<std::uint32_t>(host.size());
    return add_field(field, object, origin);
  }
  const std::size_t base = listed_.size();
  for_each_clause(type, object,
                  [&](const ClauseDescriptor& desc) { add_member(desc, type, host, origin); });
  sort_members(std::span(listed_).subspan(base), [](const Interval& one) { return one.begin; });
  listed_.push_back({host.end, host.end});
  MapFlags own = origin.flags;
  own.upload_if_new = true;
  Index at = host.begin;
  for (const Interval& listed : std::span(listed_).subspan(base)) {
    if (at < listed.begin) add_range(at, listed.begin, own, MemberRange::Kind::data);
    at = std::max(at, listed.end);
  }
  listed_.resize(base);
}

void Flattener::add_member(const ClauseDescriptor& desc, const TypeDescriptor& owner, Interval host,
                           const Origin& outer) {
  const Interval slot{address_of(desc.slot), address_of(desc.slot) + desc.slot_bytes};
  const bool inside = Interval{host.begin, host.begin + owner.bytes}.contains(slot);
  if (inside) listed_.push_back(slot);
  if (desc.kind == ClauseDescriptor::Kind::skipped) {
    if (inside) result.skipped.push_back({slot, outer.allocation, false});
    return;
  }
  if (inside && is_simple(desc, outer)) return add_simple(desc, owner, host, outer);

  const TypeDescriptor& type = *desc.type;
  Origin origin{outer.allocation, outer.flags.combined_with(desc), outer.label};
  const bool has_target = desc.kind == ClauseDescriptor::Kind::pointer ||
                          type.kind == TypeDescriptor::Kind::handle ||
                          type.kind == TypeDescriptor::Kind::twinned;
  if (has_target || !desc.label.empty()) {
    origin.label = result.labels.member(outer.label, desc.label, &owner,
                                        inside ? slot.begin - host.begin : -1);
  }
  if (desc.kind == ClauseDescriptor::Kind::pointer) {
    PointerField field = add_target(desc, origin);
    field.object = inside ? pointer_to(host.begin) : nullptr;
    field.type = inside ? &owner : nullptr;
    return add_field(field, desc.slot, outer);
  }
  if (!inside && type.kind != TypeDescriptor::Kind::handle) {
    throw ArgumentError(fmt::format(
        "the mapper of {} lists a {} that is no member of it; list the pointer that leads there",
        name_of(owner), name_of(type)));
  }
  if (type.kind == TypeDescriptor::Kind::plain) {
    origin.flags.upload_if_new = MapFlags{}.combined_with(desc).upload_if_new;
    if (desc.direction == Direction::alloc)
      result.skipped.push_back({slot, outer.allocation, true});
    if (desc.read_only) origin.flags.from = origin.flags.may_return = false;
    add_range(slot.begin, slot.end, origin.flags, MemberRange::Kind::data);
    return;
  }
  for (Index i = 0; i < desc.section.count; ++i) {
    add_object(type, desc.data + (i * type.bytes), origin, desc.slot_bytes);
  }
}

bool Flattener::is_simple(const ClauseDescriptor& desc, const Origin& outer) {
  constexpr Index limit = Index{1} << 24U;
  const auto& [first, count, stride] = desc.section;
  return desc.kind == ClauseDescriptor::Kind::pointer &&
         desc.type->kind == TypeDescriptor::Kind::plain && desc.data != nullptr && first == 0 &&
         stride == 1 && count > 0 && count < limit && desc.type->bytes < limit && !desc.read_only &&
         !outer.flags.shared && !outer.flags.optional && !desc.type->has_pointers &&
         (count > 1 || !desc.type->is_class);
}

void Flattener::add_simple(const ClauseDescriptor& desc, const TypeDescriptor& owner, Interval host,
                           const Origin& outer) {
  const Index slot = address_of(desc.slot);
  const ItemId id = next_item();
  MapItem& item = result.items.emplace_back();
  item.host.begin = address_of(desc.data);
  item.host.end = address_of(desc.data) + (desc.section.count * desc.type->bytes);
  item.parent = outer.allocation;
  item.label = result.labels.member(outer.label, desc.label, &owner, slot - host.begin);
  item.flags = outer.flags.combined_with(desc);
  item.has_data = true;
  item.owned = desc.owned;
  item.log_alignment = std::countr_zero(static_cast<std::uint64_t>(desc.type->alignment));
  PointerField& field = result.fields.emplace_back();
  field.slot = desc.slot;
  field.object = pointer_to(host.begin);
  field.type = &owner;
  field.fingerprint = address_of(desc.data);
  field.bytes = sizeof(void*);
  field.allocation = outer.allocation;
  field.target = id;
  field.flags = outer.flags;
  add_range(slot, slot + desc.slot_bytes, outer.flags, MemberRange::Kind::attachment);
}

void Flattener::add_range(Index begin, Index end, MapFlags flags, MemberRange::Kind kind) {
  MemberRange& range = member_ranges_.emplace_back();
  range.host.begin = begin;
  range.host.end = end;
  range.flags = flags;
  range.kind = kind;
}

void Flattener::add_field(PointerField field, std::byte* slot, const Origin& origin) {
  const Interval host{address_of(slot), address_of(slot) + field.bytes};
  const MapItem& allocation = result.items[origin.allocation];
  const bool inside = allocation.host.contains(host);
  if (inside) add_range(host.begin, host.end, origin.flags, MemberRange::Kind::attachment);
  if (origin.flags.optional) return;
  field.slot = slot;
  if (!field.is_handle()) field.fingerprint = fingerprint_of(slot, field.bytes);
  field.allocation = inside ? origin.allocation : no_item;
  field.flags = origin.flags;
  result.fields.push_back(field);
}

void Flattener::add_struct_bytes(ItemId id, const MapItem& allocation) {
  // Sort pointers, because moving structs just written member by member stalls the processor.
  in_order_.clear();
  for (MemberRange& range : member_ranges_) in_order_.push_back(&range);
  const auto address = [](const MemberRange* range) { return range->host.begin; };
  // A member that is an array of structs can add many ranges.
  constexpr std::size_t few = 16;
  in_order_.size() <= few ? sort_members(std::span(in_order_), address)
                          : static_cast<void>(std::ranges::sort(in_order_, {}, address));
  for (MemberRange* const next : in_order_) {
    MemberRange& range = *next;
    if (allocation.read_only) range.flags.from = range.flags.may_return = false;
    const bool attachment = range.kind == MemberRange::Kind::attachment;
    MapItem* const last =
        last_struct_bytes_ != no_item ? &result.items[last_struct_bytes_] : nullptr;
    if (last != nullptr && last->host.end == range.host.begin &&
        (attachment || last->flags.bits() == range.flags.bits())) {
      last->host.end = range.host.end;
    } else if (!attachment) {
      last_struct_bytes_ = push(MapItem{.host = range.host,
                                        .parent = id,
                                        .label = allocation.label,
                                        .flags = range.flags,
                                        .role = MapItem::Role::struct_bytes,
                                        .has_data = true});
    }
  }
  member_ranges_.clear();
}
// NOLINTEND(misc-no-recursion)

}  // namespace millrace::detail
