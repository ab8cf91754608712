// Flattens the top-level clauses, and the arrays and containers that any clause names.
#include "mapping/flatten/flatten.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <millrace/core/detail/text.hpp>
#include <millrace/core/error.hpp>

#include "backend/copy.hpp"
#include "mapping/flatten/flattener.hpp"

namespace millrace::detail {
namespace {

/// No real array is as long as the 48-bit address space.
constexpr Index longest_array = Index{1} << 48U;

/// Returns what is wrong with the array of a clause, or an empty string.
std::string array_error(const ClauseDescriptor& desc) {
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
void Flattener::add(const Clause& clause) {
  const ClauseDescriptor& desc = clause.descriptor;
  clause_ = &clause;
  root_ = {.clause = result.roots.size(), .first = next_item(), .type = desc.type};
  Origin origin{.flags = MapFlags{}.combined_with(desc)};
  origin.flags.may_return = true;
  const bool is_handle = desc.kind == ClauseDescriptor::Kind::member &&
                         desc.type->kind == TypeDescriptor::Kind::handle;
  root_.field = is_handle ? add_container(*desc.type, desc.data, origin) : add_target(desc, origin);
  root_.field.slot =
      desc.kind == ClauseDescriptor::Kind::member && !is_handle ? nullptr : desc.slot;
  if (root_.field.slot != nullptr) result.fields.push_back(root_.field);
  root_.first_field = result.fields.size();

  // NOLINTNEXTLINE(modernize-loop-convert): the list grows meanwhile.
  for (std::size_t next = 0; next < queue_.size(); ++next) add_objects(queue_[next]);
  queue_.clear();
  visited_.clear();
  root_.end = next_item();
  root_.end_field = result.fields.size();
  result.roots.push_back(root_);
}

ItemId Flattener::push(const MapItem& item) {
  if (next_item() == no_item) throw ArgumentError("one call can map 2^32 arrays at most");
  result.items.push_back(item);
  return next_item() - 1;
}

PointerField Flattener::add_target(const ClauseDescriptor& desc, Origin origin) {
  const TypeDescriptor& type = *desc.type;
  const bool is_root = origin.label == no_label;
  const Index count =
      desc.storage != nullptr ? desc.storage->array.bounds().volume() : desc.section.count;
  if (is_root) {
    origin.label =
        result.labels.root(clause_->label.empty() ? desc.label : clause_->label, type, count);
  }
  PointerField field{.bytes = sizeof(void*)};
  if (const std::string error = array_error(desc); !error.empty()) {
    if (options_->lenient) return field;
    throw ArgumentError(result.labels.quoted(origin.label) + " " + error);
  }
  if (count == 0 && (desc.data == nullptr || type.kind == TypeDescriptor::Kind::twinned))
    return field;

  MapItem item = make_item(desc, origin);
  if (is_root) choose_mode(item, type);
  item.is_number = options_->updates && is_root && count == 1 &&
                   type.kind == TypeDescriptor::Kind::plain && !type.is_class && !type.has_pointers;
  if (type.kind == TypeDescriptor::Kind::twinned) {
    field.target = add_twinned(item, desc, is_root);
    field.offset = desc.section.first * type.reaches.front()().bytes;
    return field;
  }
  const Placement placement = desc.storage != nullptr ? desc.storage->placement : Placement::host;
  const bool reachable =
      placement == Placement::device ||
      (placement == Placement::shared && type.kind == TypeDescriptor::Kind::plain);
  const bool new_layout = item.form == MapItem::Form::strided && desc.order != Order::as_on_host;
  const bool in_place =
      count == 0 || reachable || (item.flags.shared && !new_layout && !type.needs_conversion());
  item.optional = item.optional || in_place;
  field.target = add_allocation(item, type, !in_place);
  field.offset = desc.section.first * type.bytes;
  if (options_->creates && !in_place && needs_snapshot(desc, count)) {
    result.structs.push_back({field.target, &type});
  }
  if (is_root) root_.top = field.target;
  return field;
}

bool Flattener::needs_snapshot(const ClauseDescriptor& desc, Index count) {
  const TypeDescriptor& type = *desc.type;
  if (type.kind != TypeDescriptor::Kind::plain) return type.kind == TypeDescriptor::Kind::described;
  return type.has_pointers ||
         (count == 1 && (type.is_class || desc.kind == ClauseDescriptor::Kind::member));
}

MapItem Flattener::make_item(const ClauseDescriptor& desc, const Origin& origin) {
  const TypeDescriptor& type = *desc.type;
  MapItem item{.parent = origin.allocation,
               .label = origin.label,
               .flags = origin.flags,
               .owned = origin.owned || desc.owned,
               .read_only = desc.read_only,
               .optional = origin.flags.optional};
  item.log_alignment = std::countr_zero(static_cast<std::uint64_t>(type.alignment));
  const auto [first, count, stride] = desc.section;
  const Index begin = address_of(desc.data) + (count > 0 ? first * type.bytes : 0);
  if (desc.storage == nullptr && (stride == 1 || count <= 1)) {
    item.host = {begin, begin + (count * type.bytes)};
    return item;
  }
  ItemShape& shape = result.shapes.emplace_back();
  item.shape = static_cast<std::uint32_t>(result.shapes.size());
  StridedArray& array = shape.array;
  if (desc.storage == nullptr) {
    // Kernels index the pointer as the host does, so the gaps need device memory too.
    array = {pointer_to(begin), type.bytes, 1, array.extents, {stride * type.bytes}};
    array.extents[0] = count;
    item.form = MapItem::Form::with_gaps;
  } else {
    shape = {desc.storage->array, desc.order, desc.storage->owner, desc.storage->dual};
    const Copy packing = Copy::between(dense_in(desc.order, array, nullptr), array);
    if (packing.rank > 1 || !packing.has_contiguous_rows()) {
      item.form = may_overlap_itself(array) ? MapItem::Form::with_gaps : MapItem::Form::strided;
    }
  }
  item.host = array.addresses();
  return item;
}

void Flattener::choose_mode(MapItem& top, const TypeDescriptor& type) {
  const MappedBlock* block = nullptr;
  if (!top.host.empty()) {
    block = type.kind == TypeDescriptor::Kind::twinned
                ? transaction_->find_twins(type, top.host).block
                : transaction_->find(result.host_array(top)).block;
  }
  top.flags.shared = block != nullptr ? block->shared : options_->shared;
  // A window's structs are mapped here only if memory is shared and they need conversion.
  top.optional = clause_->optional && !(top.flags.shared && type.needs_conversion());
  top.flags.optional = top.optional && block == nullptr;
}

ItemId Flattener::add_allocation(MapItem item, const TypeDescriptor& type, bool with_members) {
  item.has_data = type.kind == TypeDescriptor::Kind::plain && !item.host.empty();
  if (item.read_only && item.has_data) item.flags.from = item.flags.may_return = false;
  const ItemId id = push(item);
  if (type.kind == TypeDescriptor::Kind::plain || !with_members || !options_->deep) return id;
  const Index bytes = item.shape != 0 ? result.host_array(item).bytes() : item.host.size();
  if (bytes > options_->max_bytes && !item.optional) {
    throw AllocationError(fmt::format("{} has {}, which is more than the device has",
                                      result.labels.quoted(item.label), format_bytes(bytes)));
  }
  const auto mode = item.flags.bits();
  if (visited_.add({item.host, &type, (((bytes * 2) + (item.read_only ? 1 : 0)) << 9U) + mode})) {
    queue_.push_back({id, &type});
  }
  return id;
}

PointerField Flattener::add_container(const TypeDescriptor& type, std::byte* handle,
                                      Origin origin) {
  PointerField field;
  for_each_clause(type, handle, [&](ClauseDescriptor desc) {
    origin.flags = origin.flags.combined_with(desc);
    if (origin.label != no_label && !desc.label.empty() &&
        !result.labels.is_named_member(origin.label)) {
      origin.label = result.labels.member(origin.label, desc.label, nullptr, 0);
    }
    if (desc.section.count == 0) desc.data = nullptr;
    field = add_target(desc, origin);
  });
  if (origin.allocation != no_item && field.target != no_item &&
      result.items[field.target].host.overlaps(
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

bool TypeDescriptor::needs_conversion() const {
  if (const Known known = known_to_convert; known != Known::not_yet) return known == Known::yes;
  std::vector<const TypeDescriptor*> found{this};
  for (std::size_t next = 0; next < found.size(); ++next) {
    for (const TypeGetter reached : found[next]->reaches) {
      if (std::ranges::find(found, &reached()) == found.end()) found.push_back(&reached());
    }
  }
  const bool any = std::ranges::any_of(found, &TypeDescriptor::differs);
  known_to_convert = any ? Known::yes : Known::no;
  return any;
}

MapFlags MapFlags::combined_with(const ClauseDescriptor& desc) const {
  const Modifiers& modifiers = desc.modifiers;
  if (desc.direction == Direction::tofrom && !modifiers.no_init && !modifiers.always &&
      !modifiers.present)
    return *this;
  const bool reads = desc.direction == Direction::to || desc.direction == Direction::tofrom;
  const bool writes = desc.direction == Direction::from || desc.direction == Direction::tofrom;
  return {.to = to && reads,
          .from = from && writes,
          .upload_if_new = upload_if_new && (reads || writes) && !desc.modifiers.no_init,
          .may_return = may_return && writes,
          .always = always || desc.modifiers.always,
          .present = present || desc.modifiers.present,
          .shared = shared,
          .optional = optional,
          .scratch = scratch || !(reads || writes)};
}

StridedArray FlattenedClauses::host_array(const MapItem& item) const {
  return item.shape != 0 ? shapes[item.shape - 1].array
                         : bytes_at(pointer_to(item.host.begin), item.host.size());
}

StridedArray FlattenedClauses::device_array(const MapItem& item) const {
  const StridedArray array = host_array(item);
  return item.block != nullptr ? item.block->translate(array).value_or(array) : array;
}

void check_section(const Clause& clause) {
  const std::string error = array_error(clause.descriptor);
  if (error.empty()) return;
  Labels labels;
  throw ArgumentError(labels.quoted(labels.root(clause.label, *clause.descriptor.type,
                                                clause.descriptor.section.count)) +
                      " " + error);
}

FlattenedClauses flatten(std::span<const Clause> clauses, const FlattenOptions& options,
                         Transaction& transaction) {
  constexpr int max_attempts = 16;
  TwinRanges twin_ranges;
  for (int attempt = 0; attempt < max_attempts; ++attempt) {
    Flattener flattener(options, transaction, twin_ranges);
    for (const Clause& clause : clauses) flattener.add(clause);
    if (!flattener.must_restart) return std::move(flattener.result);
    transaction.roll_back_to(0);
  }
  throw OverlapError("arrays of objects that have twins overlap, inside twins; map one array");
}

}  // namespace millrace::detail
