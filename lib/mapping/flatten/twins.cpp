// Creates, flattens and checks twins: the converted copies of objects that are mapped instead.
#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <millrace/core/error.hpp>
#include <set>
#include <string_view>

#include "mapping/flatten/flattener.hpp"
#include "mapping/flatten/twins.hpp"

namespace millrace::detail {
namespace {

std::string_view bytes_in(const std::byte* object, const TypeDescriptor& type) {
  return {reinterpret_cast<const char*>(object), static_cast<std::size_t>(type.bytes)};
}

[[noreturn]] void refuse_two_copies(const std::string& named, const MappedBlock& other) {
  throw OverlapError(fmt::format(
      R"({} and "{}" are the same host data, but only one has twins, so the device would have two )"
      "versions; use the same mapper for both",
      named, *other.label()));
}

}  // namespace

// NOLINTBEGIN(misc-no-recursion): as deep as types nest by value.
ItemId Flattener::add_twinned(MapItem item, const ClauseDescriptor& desc, bool is_root) {
  const TypeDescriptor& type = *desc.type;
  if (item.form != MapItem::Form::contiguous) {
    throw ArgumentError(result.labels.quoted(item.label) +
                        " is strided, but objects that have twins must be contiguous");
  }
  item.role = MapItem::Role::twinned;
  item.has_data = true;
  item.shape = 0;
  if (item.read_only) item.flags.from = item.flags.may_return = false;
  item.block = twins_for(item, desc);
  const ItemId id = push(item);
  if (is_root) root_.top = id;
  if (item.block == nullptr) return no_item;

  const TypeDescriptor& twin = type.reaches.front()();
  const Index count = item.host.size() / type.bytes;
  std::byte* const twins = twin_at(*item.block, item.host.begin);
  const bool convert_again =
      item.flags.to && (options_->updates || (options_->creates && item.flags.always));
  if (convert_again || (item.block->fresh && item.flags.upload_if_new)) {
    if (options_->wait_for_device) options_->wait_for_device();
    type.hooks->pack_to(pointer_to(item.host.begin), twins, count);
    remember_originals(*item.block, item.host);
  }
  const ClauseDescriptor inner{.kind = ClauseDescriptor::Kind::pointer,
                               .type = &twin,
                               .data = twins,
                               .section = {.count = count}};
  return add_target(inner, {id, item.flags, item.label, item.owned}).target;
}

MappedBlock* Flattener::twins_for(const MapItem& item, const ClauseDescriptor& desc) {
  const TypeDescriptor& type = *desc.type;
  Interval range = item.host;
  const BlockMap::Match match = transaction_->find_twins(type, range);
  if (match.contains && (range.begin - match.block->host.begin) % type.bytes == 0 &&
      desc.packed_items <= match.block->extra->packed_items) {
    return match.block;
  }
  if (match.block != nullptr && match.block->fresh && !match.contains) {
    twin_ranges_->emplace_back(&type, range);
    twin_ranges_->emplace_back(&type, match.block->host);
    must_restart = true;
    return nullptr;
  }
  if (match.block != nullptr && !options_->lenient) {
    throw OverlapError(fmt::format("{} extends \"{}\", which is on the device already",
                                   result.labels.quoted(item.label), *match.block->label()));
  }
  if (!options_->creates || item.optional) return nullptr;
  for (bool grew = true; std::exchange(grew, false);) {
    for (const auto& [its_type, other] : *twin_ranges_) {
      if (its_type != &type || !range.overlaps(other) || range.contains(other)) continue;
      range = hull_of(range, other);
      grew = true;
    }
  }
  if (range != item.host && transaction_->find_twins(type, range).block != nullptr)
    range = item.host;
  if (options_->wait_for_device) options_->wait_for_device();
  const auto twins = type.hooks->allocate(pointer_to(range.begin), range.size() / type.bytes);
  MappedBlock& block = transaction_->add_twinned(type, range);
  block.device = static_cast<std::byte*>(twins.get());
  block.extra->owner = twins;
  block.extra->twins_return = item.flags.from;
  if (type.may_own || type.has_pointers) {
    block.extra->originals =
        std::make_unique<std::vector<std::byte>>(pointer_to(range.begin), pointer_to(range.end));
  }
  block.extra->packed_items = desc.packed_items;
  transaction_->set_label(block, result.labels.text(item.label));
  block.shared = item.flags.shared;
  block.scratch = item.flags.scratch;
  return &block;
}
// NOLINTEND(misc-no-recursion)

void remember_originals(const MappedBlock& block, Interval host) {
  if (!block.extra->originals) return;
  std::memcpy(block.extra->originals->data() + (host.begin - block.host.begin),
              pointer_to(host.begin), host.size());
}

void check_not_swapped(const MappedBlock& block, Interval host, Transaction& transaction) {
  if (!block.extra->originals) return;
  const TypeDescriptor& type = *block.extra->twinned;
  std::set<std::string_view> changed;
  for (Index at = host.begin; at < host.end; at += type.bytes) {
    const std::string_view now = bytes_in(pointer_to(at), type);
    // Ignore objects of zero bytes only, because all empty containers look alike.
    if (now != bytes_in(block.extra->originals->data() + (at - block.host.begin), type) &&
        now.find_first_not_of('\0') != std::string_view::npos) {
      changed.insert(now);
    }
  }
  if (changed.empty()) return;
  for (const MappedBlock* const other : transaction.twinned_blocks({0, huge})) {
    for (Index at = 0; other->extra->twinned == &type && at < other->host.size();
         at += type.bytes) {
      if (!changed.contains(bytes_in(other->extra->originals->data() + at, type))) continue;
      throw ArgumentError(fmt::format(
          R"("{}" was swapped with "{}" while mapped, but a twin stays with its object's address; )"
          "update both with `from` before the swap and with `to` after it",
          *block.label(), *other->label()));
    }
  }
}

void check_single_device_copy(FlattenedClauses& flat, Transaction& transaction) {
  for (const Root& root : flat.roots) {
    if (root.top == no_item) continue;
    const MapItem& top = flat.items[root.top];
    if (!top.has_data) continue;
    if (top.role == MapItem::Role::twinned) {
      // A struct's block has only a pointer in place of a twinned member, so it is no second copy.
      const MappedBlock* const plain = transaction.find(top.host).block;
      if (plain != nullptr && plain->snapshot() == nullptr && top.flags.from) {
        refuse_two_copies(flat.labels.quoted(top.label), *plain);
      }
      continue;
    }
    for (const MappedBlock* const twins : transaction.twinned_blocks(top.host)) {
      if ((top.flags.from || twins->extra->twins_return) &&
          may_overlap(twins->host_array(), flat.host_array(top))) {
        refuse_two_copies(flat.labels.quoted(top.label), *twins);
      }
    }
  }
}

}  // namespace millrace::detail
