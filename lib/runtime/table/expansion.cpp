// Flattens the top-level clauses, and the arrays and containers that any clause names.
#include "runtime/table/expansion.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <millrace/core/detail/text.hpp>
#include <millrace/core/error.hpp>

#include "runtime/copy.hpp"
#include "runtime/table/expander.hpp"

namespace millrace::detail {
namespace {

/// No real array is as long as the 48-bit address space.
constexpr Index longest_array = Index{1} << 48U;

/// Returns what is wrong with the array of a clause, or an empty string.
std::string fault_of(const Part& part) {
  if (part.storage != nullptr) {
    const StridedArray& array = part.storage->array;
    if (array.bounds().empty()) return {};
    if (array.data == nullptr) return "has elements at a null pointer";
    return std::ranges::min(array.strides) < 0 ? "has a negative stride" : "";
  }
  const auto [first, count, stride] = part.section;
  if (count < 0) return fmt::format("has the length {}", count);
  if (stride < 1) return fmt::format("has the stride {}; it must be 1 or more", stride);
  if (count == 0) return {};
  if (part.data == nullptr) {
    return fmt::format("is a null pointer with the length {}; give it the length 0", count);
  }
  const Index reach = std::abs(saturate(first)) + saturating_product(count, stride);
  if (saturating_product(reach, part.type->bytes) < longest_array) return {};
  return fmt::format("has {} elements of {} bytes from index {}, which overflows", count,
                     part.type->bytes, first);
}

}  // namespace

// NOLINTBEGIN(misc-no-recursion): as deep as types nest by value.
void Expander::add(const Clause& clause) {
  const Part& part = clause.part;
  clause_ = &clause;
  root_ = {.clause = result.roots.size(), .first = next_piece(), .type = part.type};
  Origin origin{.flow = Flow{}.through(part)};
  origin.flow.may_return = true;
  const bool is_handle = part.kind == Part::Kind::member && part.type->kind == Type::Kind::handle;
  root_.link = is_handle ? open_handle(*part.type, part.data, origin) : point(part, origin);
  root_.link.slot = part.kind == Part::Kind::member && !is_handle ? nullptr : part.slot;
  if (root_.link.slot != nullptr) result.links.push_back(root_.link);
  root_.first_link = result.links.size();

  // NOLINTNEXTLINE(modernize-loop-convert): the list grows meanwhile.
  for (std::size_t next = 0; next < waiting_.size(); ++next) look_into(waiting_[next]);
  waiting_.clear();
  visited_.clear();
  root_.end = next_piece();
  root_.end_link = result.links.size();
  result.roots.push_back(root_);
}

PieceId Expander::push(const Piece& piece) {
  if (next_piece() == no_piece) throw ArgumentError("one call can map 2^32 arrays at most");
  result.pieces.push_back(piece);
  return next_piece() - 1;
}

Link Expander::point(const Part& part, Origin origin) {
  const Type& type = *part.type;
  const bool is_root = origin.label == no_label;
  const Index count =
      part.storage != nullptr ? part.storage->array.bounds().volume() : part.section.count;
  if (is_root) {
    origin.label =
        result.labels.root(clause_->label.empty() ? part.label : clause_->label, type, count);
  }
  Link link{.bytes = sizeof(void*)};
  if (const std::string fault = fault_of(part); !fault.empty()) {
    if (how_->lenient) return link;
    throw ArgumentError(result.labels.quoted(origin.label) + " " + fault);
  }
  if (count == 0 && (part.data == nullptr || type.kind == Type::Kind::twinned)) return link;

  Piece piece = piece_for(part, origin);
  if (is_root) choose_mode(piece, type);
  piece.is_number = how_->updates && is_root && count == 1 && type.kind == Type::Kind::plain &&
                    !type.is_class && !type.has_pointers;
  if (type.kind == Type::Kind::twinned) {
    link.target = add_twinned(piece, part, is_root);
    link.offset = part.section.first * type.reaches.front()().bytes;
    return link;
  }
  const Placement placement = part.storage != nullptr ? part.storage->placement : Placement::host;
  const bool reachable = placement == Placement::device ||
                         (placement == Placement::shared && type.kind == Type::Kind::plain);
  const bool relaid = piece.form == Piece::Form::strided && part.order != Order::as_on_host;
  const bool in_place =
      count == 0 || reachable || (piece.flow.shared && !relaid && !type.converts());
  piece.optional = piece.optional || in_place;
  link.target = add_area(piece, type, !in_place);
  link.offset = part.section.first * type.bytes;
  if (how_->creates && !in_place && needs_snapshot(part, count)) {
    result.structs.push_back({link.target, &type});
  }
  if (is_root) root_.top = link.target;
  return link;
}

bool Expander::needs_snapshot(const Part& part, Index count) {
  const Type& type = *part.type;
  if (type.kind != Type::Kind::plain) return type.kind == Type::Kind::described;
  return type.has_pointers || (count == 1 && (type.is_class || part.kind == Part::Kind::member));
}

Piece Expander::piece_for(const Part& part, const Origin& origin) {
  const Type& type = *part.type;
  Piece piece{.parent = origin.area,
              .label = origin.label,
              .flow = origin.flow,
              .owned = origin.owned || part.owned,
              .read_only = part.read_only,
              .optional = origin.flow.optional};
  piece.log_alignment = std::countr_zero(static_cast<std::uint64_t>(type.alignment));
  const auto [first, count, stride] = part.section;
  const Index begin = address_of(part.data) + (count > 0 ? first * type.bytes : 0);
  if (part.storage == nullptr && (stride == 1 || count <= 1)) {
    piece.host = {begin, begin + (count * type.bytes)};
    return piece;
  }
  PieceShape& shape = result.shapes.emplace_back();
  piece.shape = static_cast<std::uint32_t>(result.shapes.size());
  StridedArray& array = shape.array;
  if (part.storage == nullptr) {
    // Kernels index the pointer as the host does, so the gaps need device memory too.
    array = {pointer_to(begin), type.bytes, 1, array.extents, {stride * type.bytes}};
    array.extents[0] = count;
    piece.form = Piece::Form::hull;
  } else {
    shape = {part.storage->array, part.order, part.storage->owner, part.storage->dual};
    const Copy packing = Copy::between(dense_in(part.order, array, nullptr), array);
    if (packing.rank > 1 || !packing.has_rows()) {
      piece.form = may_overlap_itself(array) ? Piece::Form::hull : Piece::Form::strided;
    }
  }
  piece.host = array.addresses();
  return piece;
}

void Expander::choose_mode(Piece& top, const Type& type) {
  const Block* block = nullptr;
  if (top.host.size() > 0) {
    block = type.kind == Type::Kind::twinned ? draft_->find_twins(type, top.host).block
                                             : draft_->find(result.host_array(top)).block;
  }
  top.flow.shared = block != nullptr ? block->shared : how_->shared;
  // A window's structs are mapped here only if memory is shared and they need conversion.
  top.optional = clause_->optional && !(top.flow.shared && type.converts());
  top.flow.optional = top.optional && block == nullptr;
}

PieceId Expander::add_area(Piece piece, const Type& type, bool look_inside) {
  piece.moves = type.kind == Type::Kind::plain && piece.host.size() > 0;
  if (piece.read_only && piece.moves) piece.flow.from = piece.flow.may_return = false;
  const PieceId id = push(piece);
  if (type.kind == Type::Kind::plain || !look_inside || !how_->deep) return id;
  const Index bytes = piece.shape != 0 ? result.host_array(piece).bytes() : piece.host.size();
  if (bytes > how_->most_bytes && !piece.optional) {
    throw AllocationError(fmt::format("{} has {}, which is more than the device has",
                                      result.labels.quoted(piece.label), format_bytes(bytes)));
  }
  const auto mode = piece.flow.bits();
  if (visited_.add({piece.host, &type, (((bytes * 2) + (piece.read_only ? 1 : 0)) << 9U) + mode})) {
    waiting_.push_back({id, &type});
  }
  return id;
}

Link Expander::open_handle(const Type& type, std::byte* handle, Origin origin) {
  Link link;
  for_each_part(type, handle, [&](Part part) {
    origin.flow = origin.flow.through(part);
    if (origin.label != no_label && !part.label.empty() &&
        !result.labels.is_named_member(origin.label)) {
      origin.label = result.labels.member(origin.label, part.label, nullptr, 0);
    }
    if (part.section.count == 0) part.data = nullptr;
    link = point(part, origin);
  });
  if (origin.area != no_piece && link.target != no_piece &&
      result.pieces[link.target].host.overlaps(
          {address_of(handle), address_of(handle) + type.bytes})) {
    throw ArgumentError(fmt::format(
        "a {} keeps its array inside itself, where its device form must go; give it a twin",
        name_of(type)));
  }
  link.object = handle;
  link.type = &type;
  link.bytes = static_cast<std::uint32_t>(type.bytes);
  link.fingerprint = fingerprint_of(handle, link.bytes);
  return link;
}
// NOLINTEND(misc-no-recursion)

bool Type::converts() const {
  if (const Known known = known_to_convert; known != Known::not_yet) return known == Known::yes;
  std::vector<const Type*> found{this};
  for (std::size_t next = 0; next < found.size(); ++next) {
    for (const TypeGetter reached : found[next]->reaches) {
      if (std::ranges::find(found, &reached()) == found.end()) found.push_back(&reached());
    }
  }
  const bool any = std::ranges::any_of(found, &Type::differs);
  known_to_convert = any ? Known::yes : Known::no;
  return any;
}

Flow Flow::through(const Part& part) const {
  const Modifiers& modifiers = part.modifiers;
  if (part.direction == Direction::tofrom && !modifiers.no_init && !modifiers.always &&
      !modifiers.present)
    return *this;
  const bool reads = part.direction == Direction::to || part.direction == Direction::tofrom;
  const bool writes = part.direction == Direction::from || part.direction == Direction::tofrom;
  return {.to = to && reads,
          .from = from && writes,
          .fill = fill && (reads || writes) && !part.modifiers.no_init,
          .may_return = may_return && writes,
          .always = always || part.modifiers.always,
          .present = present || part.modifiers.present,
          .shared = shared,
          .optional = optional,
          .scratch = scratch || !(reads || writes)};
}

StridedArray Expansion::host_array(const Piece& piece) const {
  return piece.shape != 0 ? shapes[piece.shape - 1].array
                          : bytes_at(pointer_to(piece.host.begin), piece.host.size());
}

StridedArray Expansion::device_array(const Piece& piece) const {
  const StridedArray array = host_array(piece);
  return piece.block != nullptr ? piece.block->translate(array).value_or(array) : array;
}

void check_section(const Clause& clause) {
  const std::string fault = fault_of(clause.part);
  if (fault.empty()) return;
  Labels labels;
  throw ArgumentError(
      labels.quoted(labels.root(clause.label, *clause.part.type, clause.part.section.count)) + " " +
      fault);
}

Expansion expand(std::span<const Clause> clauses, const Expanding& how, Draft& draft) {
  constexpr int most_attempts = 16;
  TwinRanges twin_ranges;
  for (int attempt = 0; attempt < most_attempts; ++attempt) {
    Expander expander(how, draft, twin_ranges);
    for (const Clause& clause : clauses) expander.add(clause);
    if (!expander.must_restart) return std::move(expander.result);
    draft.retract(0);
  }
  throw OverlapError("arrays of objects that have twins overlap, inside twins; map one array");
}

}  // namespace millrace::detail
