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
std::string array_error(const Part& desc) {
  if (desc.storage != nullptr) {
    const StridedArray& array = desc.storage->array;
    if (array.bounds().empty()) return {};
    if (array.data == nullptr) return "has elements at a null pointer";
    return std::ranges::min(array.strides) < 0 ? "has a negative stride" : "";
  }
  const auto [first, count, stride] = desc.section;
  if (count < 0) return fmt::format("has the length {}", count);
  if (stride < 1) return fmt::format("has the stride {}; it must be 1 or more", stride);
  if (count == 0) return {};
  if (desc.data == nullptr) {
    return fmt::format("is a null pointer with the length {}; give it the length 0", count);
  }
  const Index reach = std::abs(saturate(first)) + saturating_product(count, stride);
  if (saturating_product(reach, desc.type->bytes) < longest_array) return {};
  return fmt::format("has {} elements of {} bytes from index {}, which overflows", count,
                     desc.type->bytes, first);
}

}  // namespace

// NOLINTBEGIN(misc-no-recursion): as deep as types nest by value.
void Expander::add(const Clause& clause) {
  const Part& desc = clause.part;
  clause_ = &clause;
  root_ = {.clause = result.roots.size(), .first = next_item(), .type = desc.type};
  Origin origin{.flow = Flow{}.through(desc)};
  origin.flow.may_return = true;
  const bool is_handle = desc.kind == Part::Kind::member && desc.type->kind == Type::Kind::handle;
  root_.link = is_handle ? add_container(*desc.type, desc.data, origin) : add_target(desc, origin);
  root_.link.slot = desc.kind == Part::Kind::member && !is_handle ? nullptr : desc.slot;
  if (root_.link.slot != nullptr) result.links.push_back(root_.link);
  root_.first_link = result.links.size();

  // NOLINTNEXTLINE(modernize-loop-convert): the list grows meanwhile.
  for (std::size_t next = 0; next < queue_.size(); ++next) add_objects(queue_[next]);
  queue_.clear();
  visited_.clear();
  root_.end = next_item();
  root_.end_link = result.links.size();
  result.roots.push_back(root_);
}

PieceId Expander::push(const Piece& item) {
  if (next_item() == no_piece) throw ArgumentError("one call can map 2^32 arrays at most");
  result.pieces.push_back(item);
  return next_item() - 1;
}

Link Expander::add_target(const Part& desc, Origin origin) {
  const Type& type = *desc.type;
  const bool is_root = origin.label == no_label;
  const Index count =
      desc.storage != nullptr ? desc.storage->array.bounds().volume() : desc.section.count;
  if (is_root) {
    origin.label =
        result.labels.root(clause_->label.empty() ? desc.label : clause_->label, type, count);
  }
  Link field{.bytes = sizeof(void*)};
  if (const std::string error = array_error(desc); !error.empty()) {
    if (options_->lenient) return field;
    throw ArgumentError(result.labels.quoted(origin.label) + " " + error);
  }
  if (count == 0 && (desc.data == nullptr || type.kind == Type::Kind::twinned)) return field;

  Piece item = make_item(desc, origin);
  if (is_root) choose_mode(item, type);
  item.is_number = options_->updates && is_root && count == 1 && type.kind == Type::Kind::plain &&
                   !type.is_class && !type.has_pointers;
  if (type.kind == Type::Kind::twinned) {
    field.target = add_twinned(item, desc, is_root);
    field.offset = desc.section.first * type.reaches.front()().bytes;
    return field;
  }
  const Placement placement = desc.storage != nullptr ? desc.storage->placement : Placement::host;
  const bool reachable = placement == Placement::device ||
                         (placement == Placement::shared && type.kind == Type::Kind::plain);
  const bool new_layout = item.form == Piece::Form::strided && desc.order != Order::as_on_host;
  const bool in_place =
      count == 0 || reachable || (item.flow.shared && !new_layout && !type.converts());
  item.optional = item.optional || in_place;
  field.target = add_allocation(item, type, !in_place);
  field.offset = desc.section.first * type.bytes;
  if (options_->creates && !in_place && needs_snapshot(desc, count)) {
    result.structs.push_back({field.target, &type});
  }
  if (is_root) root_.top = field.target;
  return field;
}

bool Expander::needs_snapshot(const Part& desc, Index count) {
  const Type& type = *desc.type;
  if (type.kind != Type::Kind::plain) return type.kind == Type::Kind::described;
  return type.has_pointers || (count == 1 && (type.is_class || desc.kind == Part::Kind::member));
}

Piece Expander::make_item(const Part& desc, const Origin& origin) {
  const Type& type = *desc.type;
  Piece item{.parent = origin.area,
             .label = origin.label,
             .flow = origin.flow,
             .owned = origin.owned || desc.owned,
             .read_only = desc.read_only,
             .optional = origin.flow.optional};
  item.log_alignment = std::countr_zero(static_cast<std::uint64_t>(type.alignment));
  const auto [first, count, stride] = desc.section;
  const Index begin = address_of(desc.data) + (count > 0 ? first * type.bytes : 0);
  if (desc.storage == nullptr && (stride == 1 || count <= 1)) {
    item.host = {begin, begin + (count * type.bytes)};
    return item;
  }
  PieceShape& shape = result.shapes.emplace_back();
  item.shape = static_cast<std::uint32_t>(result.shapes.size());
  StridedArray& array = shape.array;
  if (desc.storage == nullptr) {
    // Kernels index the pointer as the host does, so the gaps need device memory too.
    array = {pointer_to(begin), type.bytes, 1, array.extents, {stride * type.bytes}};
    array.extents[0] = count;
    item.form = Piece::Form::hull;
  } else {
    shape = {desc.storage->array, desc.order, desc.storage->owner, desc.storage->dual};
    const Copy packing = Copy::between(dense_in(desc.order, array, nullptr), array);
    if (packing.rank > 1 || !packing.has_rows()) {
      item.form = may_overlap_itself(array) ? Piece::Form::hull : Piece::Form::strided;
    }
  }
  item.host = array.addresses();
  return item;
}

void Expander::choose_mode(Piece& top, const Type& type) {
  const Block* block = nullptr;
  if (top.host.size() > 0) {
    block = type.kind == Type::Kind::twinned ? transaction_->find_twins(type, top.host).block
                                             : transaction_->find(result.host_array(top)).block;
  }
  top.flow.shared = block != nullptr ? block->shared : options_->shared;
  // A window's structs are mapped here only if memory is shared and they need conversion.
  top.optional = clause_->optional && !(top.flow.shared && type.converts());
  top.flow.optional = top.optional && block == nullptr;
}

PieceId Expander::add_allocation(Piece item, const Type& type, bool with_members) {
  item.moves = type.kind == Type::Kind::plain && item.host.size() > 0;
  if (item.read_only && item.moves) item.flow.from = item.flow.may_return = false;
  const PieceId id = push(item);
  if (type.kind == Type::Kind::plain || !with_members || !options_->deep) return id;
  const Index bytes = item.shape != 0 ? result.host_array(item).bytes() : item.host.size();
  if (bytes > options_->most_bytes && !item.optional) {
    throw AllocationError(fmt::format("{} has {}, which is more than the device has",
                                      result.labels.quoted(item.label), format_bytes(bytes)));
  }
  const auto mode = item.flow.bits();
  if (visited_.add({item.host, &type, (((bytes * 2) + (item.read_only ? 1 : 0)) << 9U) + mode})) {
    queue_.push_back({id, &type});
  }
  return id;
}

Link Expander::add_container(const Type& type, std::byte* handle, Origin origin) {
  Link field;
  for_each_part(type, handle, [&](Part desc) {
    origin.flow = origin.flow.through(desc);
    if (origin.label != no_label && !desc.label.empty() &&
        !result.labels.is_named_member(origin.label)) {
      origin.label = result.labels.member(origin.label, desc.label, nullptr, 0);
    }
    if (desc.section.count == 0) desc.data = nullptr;
    field = add_target(desc, origin);
  });
  if (origin.area != no_piece && field.target != no_piece &&
      result.pieces[field.target].host.overlaps(
          {address_of(handle), address_of(handle) + type.bytes})) {
    throw ArgumentError(fmt::format(
        "a {} keeps its array inside itself, where its device form must go; give it a twin",
        name_of(type)));
  }
  field.object = handle;
  field.type = &type;
  field.bytes = static_cast<std::uint32_t>(type.bytes);
  field.fingerprint = fingerprint_of(handle, field.bytes);
  return field;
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

Flow Flow::through(const Part& desc) const {
  const Modifiers& modifiers = desc.modifiers;
  if (desc.direction == Direction::tofrom && !modifiers.no_init && !modifiers.always &&
      !modifiers.present)
    return *this;
  const bool reads = desc.direction == Direction::to || desc.direction == Direction::tofrom;
  const bool writes = desc.direction == Direction::from || desc.direction == Direction::tofrom;
  return {.to = to && reads,
          .from = from && writes,
          .fill = fill && (reads || writes) && !desc.modifiers.no_init,
          .may_return = may_return && writes,
          .always = always || desc.modifiers.always,
          .present = present || desc.modifiers.present,
          .shared = shared,
          .optional = optional,
          .scratch = scratch || !(reads || writes)};
}

StridedArray Expansion::host_array(const Piece& item) const {
  return item.shape != 0 ? shapes[item.shape - 1].array
                         : bytes_at(pointer_to(item.host.begin), item.host.size());
}

StridedArray Expansion::device_array(const Piece& item) const {
  const StridedArray array = host_array(item);
  return item.block != nullptr ? item.block->translate(array).value_or(array) : array;
}

void check_section(const Clause& clause) {
  const std::string error = array_error(clause.part);
  if (error.empty()) return;
  Labels labels;
  throw ArgumentError(
      labels.quoted(labels.root(clause.label, *clause.part.type, clause.part.section.count)) + " " +
      error);
}

Expansion expand(std::span<const Clause> clauses, const Expanding& options, Draft& transaction) {
  constexpr int max_attempts = 16;
  TwinRanges twin_ranges;
  for (int attempt = 0; attempt < max_attempts; ++attempt) {
    Expander expander(options, transaction, twin_ranges);
    for (const Clause& clause : clauses) expander.add(clause);
    if (!expander.must_restart) return std::move(expander.result);
    transaction.retract(0);
  }
  throw OverlapError("arrays of objects that have twins overlap, inside twins; map one array");
}

}  // namespace millrace::detail
