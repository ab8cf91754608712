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
    // Swaps would load two new entries at once, which stalls the processor.
    const T moved = members[next];
    std::size_t at = next;
    for (; at > 0 && address(moved) < address(members[at - 1]); --at) members[at] = members[at - 1];
    members[at] = moved;
  }
}

}  // namespace

// NOLINTBEGIN(misc-no-recursion): as deep as types nest by value.
void Expander::look_into(Waiting waiting) {
  const Piece area = result.pieces[waiting.area];
  const Type& type = *waiting.type;
  last_span_ = no_piece;
  const auto look_at = [&](Index address) {
    add_object(type, pointer_to(address), {waiting.area, area.flow, area.label});
    add_spans(waiting.area, area);
  };
  if (area.form == Piece::Form::run) {
    const std::size_t links = result.links.size();
    for (Index at = area.host.begin; at < area.host.end; at += type.bytes) {
      look_at(at);
      if (at != area.host.begin) continue;
      // The other elements probably have as many fields as the first, and each field adds an item.
      const std::size_t to_come = (result.links.size() - links) * (area.host.size() / type.bytes);
      make_room(result.links, to_come);
      make_room(result.pieces, to_come);
    }
    return;
  }
  const StridedArray array = result.host_array(area);
  const Copy walk = Copy::between(array, array);
  for_each_row(walk, {0, walk.elements()}, [&](Index row, Index, Index, Index length) {
    for (Index i = 0; i < length; ++i) look_at(area.host.begin + row + (i * walk.to_strides[0]));
  });
}

void Expander::add_object(const Type& type, std::byte* object, const Origin& origin, Index bytes) {
  const Interval host{address_of(object), address_of(object) + std::min(bytes, type.bytes)};
  if (type.kind == Type::Kind::handle) {
    return add_link(open_handle(type, object, origin), object, origin);
  }
  if (type.kind == Type::Kind::twinned) {
    // On the device, a pointer to the twin takes the place of this member.
    Link link = point({.type = &type, .data = object, .section = {.count = 1}}, origin);
    link.bytes = static_cast<std::uint32_t>(host.size());
    return add_link(link, object, origin);
  }
  const std::size_t base = listed_.size();
  for_each_part(type, object, [&](const Part& part) { add_part(part, type, host, origin); });
  sort_members(std::span(listed_).subspan(base), [](const Interval& one) { return one.begin; });
  listed_.push_back({host.end, host.end});
  Flow own = origin.flow;
  own.fill = true;
  Index at = host.begin;
  for (const Interval& listed : std::span(listed_).subspan(base)) {
    if (at < listed.begin) add_stretch(at, listed.begin, own, Stretch::Kind::data);
    at = std::max(at, listed.end);
  }
  listed_.resize(base);
}

void Expander::add_part(const Part& part, const Type& owner, Interval host, const Origin& outer) {
  const Interval slot{address_of(part.slot), address_of(part.slot) + part.slot_bytes};
  const bool inside = Interval{host.begin, host.begin + owner.bytes}.contains(slot);
  if (inside) listed_.push_back(slot);
  if (part.kind == Part::Kind::skipped) {
    if (inside) result.gaps.push_back({slot, outer.area, false});
    return;
  }
  if (inside && is_simple(part, outer)) return add_simple(part, owner, host, outer);

  const Type& type = *part.type;
  Origin origin{outer.area, outer.flow.through(part), outer.label};
  const bool leads_on = part.kind == Part::Kind::pointer || type.kind == Type::Kind::handle ||
                        type.kind == Type::Kind::twinned;
  if (leads_on || !part.label.empty()) {
    origin.label = result.labels.member(outer.label, part.label, &owner,
                                        inside ? slot.begin - host.begin : -1);
  }
  if (part.kind == Part::Kind::pointer) {
    Link link = point(part, origin);
    link.object = inside ? pointer_to(host.begin) : nullptr;
    link.type = inside ? &owner : nullptr;
    return add_link(link, part.slot, outer);
  }
  if (!inside && type.kind != Type::Kind::handle) {
    throw ArgumentError(fmt::format(
        "the mapper of {} lists a {} that is no member of it; list the pointer that leads there",
        name_of(owner), name_of(type)));
  }
  if (type.kind == Type::Kind::plain) {
    origin.flow.fill = Flow{}.through(part).fill;
    if (part.direction == Direction::alloc) result.gaps.push_back({slot, outer.area, true});
    if (part.read_only) origin.flow.from = origin.flow.may_return = false;
    add_stretch(slot.begin, slot.end, origin.flow, Stretch::Kind::data);
    return;
  }
  for (Index i = 0; i < part.section.count; ++i) {
    add_object(type, part.data + (i * type.bytes), origin, part.slot_bytes);
  }
}

bool Expander::is_simple(const Part& part, const Origin& outer) {
  constexpr Index sound = Index{1} << 24U;
  const auto& [first, count, stride] = part.section;
  return part.kind == Part::Kind::pointer && part.type->kind == Type::Kind::plain &&
         part.data != nullptr && first == 0 && stride == 1 && count > 0 && count < sound &&
         part.type->bytes < sound && !part.read_only && !outer.flow.shared &&
         !outer.flow.optional && !part.type->has_pointers && (count > 1 || !part.type->is_class);
}

void Expander::add_simple(const Part& part, const Type& owner, Interval host, const Origin& outer) {
  const Index slot = address_of(part.slot);
  const PieceId id = next_piece();
  Piece& piece = result.pieces.emplace_back();
  piece.host.begin = address_of(part.data);
  piece.host.end = address_of(part.data) + (part.section.count * part.type->bytes);
  piece.parent = outer.area;
  piece.label = result.labels.member(outer.label, part.label, &owner, slot - host.begin);
  piece.flow = outer.flow.through(part);
  piece.moves = true;
  piece.owned = part.owned;
  piece.log_alignment = std::countr_zero(static_cast<std::uint64_t>(part.type->alignment));
  Link& link = result.links.emplace_back();
  link.slot = part.slot;
  link.object = pointer_to(host.begin);
  link.type = &owner;
  link.fingerprint = address_of(part.data);
  link.bytes = sizeof(void*);
  link.area = outer.area;
  link.target = id;
  link.flow = outer.flow;
  add_stretch(slot, slot + part.slot_bytes, outer.flow, Stretch::Kind::attachment);
}

void Expander::add_stretch(Index begin, Index end, Flow flow, Stretch::Kind kind) {
  Stretch& stretch = stretches_.emplace_back();
  stretch.host.begin = begin;
  stretch.host.end = end;
  stretch.flow = flow;
  stretch.kind = kind;
}

void Expander::add_link(Link link, std::byte* slot, const Origin& origin) {
  const Interval host{address_of(slot), address_of(slot) + link.bytes};
  const Piece& area = result.pieces[origin.area];
  const bool inside = area.host.contains(host);
  if (inside) add_stretch(host.begin, host.end, origin.flow, Stretch::Kind::attachment);
  if (origin.flow.optional) return;
  link.slot = slot;
  if (!link.is_handle()) link.fingerprint = fingerprint_of(slot, link.bytes);
  link.area = inside ? origin.area : no_piece;
  link.flow = origin.flow;
  result.links.push_back(link);
}

void Expander::add_spans(PieceId id, const Piece& area) {
  // Sort pointers, because moving structs just written member by member stalls the processor.
  in_order_.clear();
  for (Stretch& stretch : stretches_) in_order_.push_back(&stretch);
  const auto address = [](const Stretch* stretch) { return stretch->host.begin; };
  // A member that is an array of structs can add many ranges.
  constexpr std::size_t few = 16;
  in_order_.size() <= few ? sort_members(std::span(in_order_), address)
                          : static_cast<void>(std::ranges::sort(in_order_, {}, address));
  for (Stretch* const next : in_order_) {
    Stretch& stretch = *next;
    if (area.read_only) stretch.flow.from = stretch.flow.may_return = false;
    const bool attachment = stretch.kind == Stretch::Kind::attachment;
    Piece* const last = last_span_ != no_piece ? &result.pieces[last_span_] : nullptr;
    if (last != nullptr && last->host.end == stretch.host.begin &&
        (attachment || last->flow.bits() == stretch.flow.bits())) {
      last->host.end = stretch.host.end;
    } else if (!attachment) {
      last_span_ = push(Piece{.host = stretch.host,
                              .parent = id,
                              .label = area.label,
                              .flow = stretch.flow,
                              .role = Piece::Role::span,
                              .moves = true});
    }
  }
  stretches_.clear();
}
// NOLINTEND(misc-no-recursion)

}  // namespace millrace::detail
