// Flattens the members of structs into ranges of bytes to copy and pointer fields to attach.
#include <fmt/core.h>

#include <algorithm>
#include <millrace/core/error.hpp>

#include "runtime/host/strided_copy.hpp"
#include "runtime/table/expander.hpp"

namespace millrace::detail {
namespace {

template <class T>
void make_room(Recycled<T>& list, std::size_t more) {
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
void Expander::add_objects(Waiting queued) {
  const Piece allocation = result.pieces[queued.area];
  const Type& type = *queued.type;
  last_struct_bytes_ = no_piece;
  const auto add_at = [&](Index address) {
    add_object(type, pointer_to(address), {queued.area, allocation.flow, allocation.label});
    add_struct_bytes(queued.area, allocation);
  };
  if (allocation.form == Piece::Form::run) {
    const std::size_t fields = result.links.size();
    for (Index at = allocation.host.begin; at < allocation.host.end; at += type.bytes) {
      add_at(at);
      if (at != allocation.host.begin) continue;
      // The other elements probably have as many fields as the first, and each field adds an item.
      const std::size_t expected =
          (result.links.size() - fields) * (allocation.host.size() / type.bytes);
      make_room(result.links, expected);
      make_room(result.pieces, expected);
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

void Expander::add_object(const Type& type, std::byte* object, const Origin& origin, Index bytes) {
  const Interval host{address_of(object), address_of(object) + std::min(bytes, type.bytes)};
  if (type.kind == Type::Kind::handle) {
    return add_field(add_container(type, object, origin), object, origin);
  }
  if (type.kind == Type::Kind::twinned) {
    // On the device, a pointer to the twin takes the place of this member.
    Link field = add_target({.type = &type, .data = object, .section = {.count = 1}}, origin);
    field.bytes = static_cast<std::uint32_t>(host.size());
    return add_field(field, object, origin);
  }
  const std::size_t base = listed_.size();
  for_each_part(type, object, [&](const Part& desc) { add_member(desc, type, host, origin); });
  sort_members(std::span(listed_).subspan(base), [](const Interval& one) { return one.begin; });
  listed_.push_back({host.end, host.end});
  Flow own = origin.flow;
  own.fill = true;
  Index at = host.begin;
  for (const Interval& listed : std::span(listed_).subspan(base)) {
    if (at < listed.begin) add_range(at, listed.begin, own, Stretch::Kind::data);
    at = std::max(at, listed.end);
  }
  listed_.resize(base);
}

void Expander::add_member(const Part& desc, const Type& owner, Interval host, const Origin& outer) {
  const Interval slot{address_of(desc.slot), address_of(desc.slot) + desc.slot_bytes};
  const bool inside = Interval{host.begin, host.begin + owner.bytes}.contains(slot);
  if (inside) listed_.push_back(slot);
  if (desc.kind == Part::Kind::skipped) {
    if (inside) result.gaps.push_back({slot, outer.area, false});
    return;
  }
  if (inside && is_simple(desc, outer)) return add_simple(desc, owner, host, outer);

  const Type& type = *desc.type;
  Origin origin{outer.area, outer.flow.through(desc), outer.label};
  const bool has_target = desc.kind == Part::Kind::pointer || type.kind == Type::Kind::handle ||
                          type.kind == Type::Kind::twinned;
  if (has_target || !desc.label.empty()) {
    origin.label = result.labels.member(outer.label, desc.label, &owner,
                                        inside ? slot.begin - host.begin : -1);
  }
  if (desc.kind == Part::Kind::pointer) {
    Link field = add_target(desc, origin);
    field.object = inside ? pointer_to(host.begin) : nullptr;
    field.type = inside ? &owner : nullptr;
    return add_field(field, desc.slot, outer);
  }
  if (!inside && type.kind != Type::Kind::handle) {
    throw ArgumentError(fmt::format(
        "the mapper of {} lists a {} that is no member of it; list the pointer that leads there",
        name_of(owner), name_of(type)));
  }
  if (type.kind == Type::Kind::plain) {
    origin.flow.fill = Flow{}.through(desc).fill;
    if (desc.direction == Direction::alloc) result.gaps.push_back({slot, outer.area, true});
    if (desc.read_only) origin.flow.from = origin.flow.may_return = false;
    add_range(slot.begin, slot.end, origin.flow, Stretch::Kind::data);
    return;
  }
  for (Index i = 0; i < desc.section.count; ++i) {
    add_object(type, desc.data + (i * type.bytes), origin, desc.slot_bytes);
  }
}

bool Expander::is_simple(const Part& desc, const Origin& outer) {
  constexpr Index limit = Index{1} << 24U;
  const auto& [first, count, stride] = desc.section;
  return desc.kind == Part::Kind::pointer && desc.type->kind == Type::Kind::plain &&
         desc.data != nullptr && first == 0 && stride == 1 && count > 0 && count < limit &&
         desc.type->bytes < limit && !desc.read_only && !outer.flow.shared &&
         !outer.flow.optional && !desc.type->has_pointers && (count > 1 || !desc.type->is_class);
}

void Expander::add_simple(const Part& desc, const Type& owner, Interval host, const Origin& outer) {
  const Index slot = address_of(desc.slot);
  const PieceId id = next_item();
  Piece& item = result.pieces.emplace_back();
  item.host.begin = address_of(desc.data);
  item.host.end = address_of(desc.data) + (desc.section.count * desc.type->bytes);
  item.parent = outer.area;
  item.label = result.labels.member(outer.label, desc.label, &owner, slot - host.begin);
  item.flow = outer.flow.through(desc);
  item.moves = true;
  item.owned = desc.owned;
  item.log_alignment = std::countr_zero(static_cast<std::uint64_t>(desc.type->alignment));
  Link& field = result.links.emplace_back();
  field.slot = desc.slot;
  field.object = pointer_to(host.begin);
  field.type = &owner;
  field.fingerprint = address_of(desc.data);
  field.bytes = sizeof(void*);
  field.area = outer.area;
  field.target = id;
  field.flow = outer.flow;
  add_range(slot, slot + desc.slot_bytes, outer.flow, Stretch::Kind::attachment);
}

void Expander::add_range(Index begin, Index end, Flow flags, Stretch::Kind kind) {
  Stretch& range = member_ranges_.emplace_back();
  range.host.begin = begin;
  range.host.end = end;
  range.flow = flags;
  range.kind = kind;
}

void Expander::add_field(Link field, std::byte* slot, const Origin& origin) {
  const Interval host{address_of(slot), address_of(slot) + field.bytes};
  const Piece& allocation = result.pieces[origin.area];
  const bool inside = allocation.host.contains(host);
  if (inside) add_range(host.begin, host.end, origin.flow, Stretch::Kind::attachment);
  if (origin.flow.optional) return;
  field.slot = slot;
  if (!field.is_handle()) field.fingerprint = fingerprint_of(slot, field.bytes);
  field.area = inside ? origin.area : no_piece;
  field.flow = origin.flow;
  result.links.push_back(field);
}

void Expander::add_struct_bytes(PieceId id, const Piece& allocation) {
  // Sort pointers, because moving structs just written member by member stalls the processor.
  in_order_.clear();
  for (Stretch& range : member_ranges_) in_order_.push_back(&range);
  const auto address = [](const Stretch* range) { return range->host.begin; };
  // A member that is an array of structs can add many ranges.
  constexpr std::size_t few = 16;
  in_order_.size() <= few ? sort_members(std::span(in_order_), address)
                          : static_cast<void>(std::ranges::sort(in_order_, {}, address));
  for (Stretch* const next : in_order_) {
    Stretch& range = *next;
    if (allocation.read_only) range.flow.from = range.flow.may_return = false;
    const bool attachment = range.kind == Stretch::Kind::attachment;
    Piece* const last =
        last_struct_bytes_ != no_piece ? &result.pieces[last_struct_bytes_] : nullptr;
    if (last != nullptr && last->host.end == range.host.begin &&
        (attachment || last->flow.bits() == range.flow.bits())) {
      last->host.end = range.host.end;
    } else if (!attachment) {
      last_struct_bytes_ = push(Piece{.host = range.host,
                                      .parent = id,
                                      .label = allocation.label,
                                      .flow = range.flow,
                                      .role = Piece::Role::span,
                                      .moves = true});
    }
  }
  member_ranges_.clear();
}
// NOLINTEND(misc-no-recursion)

}  // namespace millrace::detail
