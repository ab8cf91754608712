// Deep-copies the structs that one chunk touches, for windows over structs with mappers.
#include "engine/nested/nested_chunk.hpp"

#include <algorithm>

#include "engine/access/window_clauses.hpp"
#include "mapping/table/present_table.hpp"
#include "mapping/table/resolve.hpp"

namespace millrace::detail {

std::vector<NestedUse> nested_uses(std::span<const Stage> stages) {
  std::vector<NestedUse> found;
  for (const Stage& stage : stages) {
    for (int u = 0; u < std::ssize(stage.uses); ++u) {
      const WindowUse& use = stage.uses[u];
      if (!has_structs(use)) continue;
      found.push_back(
          {u, use, AccessPattern(*use.spec, stage.iterations, default_range_blocks).unwrapped()});
    }
  }
  return found;
}

NestedChunk::NestedChunk(std::span<const NestedUse> uses, const Box& range, Device& device)
    : device_(&device),
      transaction_(blocks_, nullptr, &PresentTable::Lock(device.table())->blocks),
      transfers_(device) {
  for (const NestedUse& nested : uses) {
    const Box box = nested.pattern.footprint(range);
    if (box.empty()) continue;
    windows_.emplace_back(nested.number, box);
    clauses_.push_back(window_clause(nested.use, box));
  }
  // The loop has references to the mapped blocks that it reaches, so they outlast this lock.
  const PresentTable::Lock table(device.table());
  flattened_ = flatten(clauses_, {.creates = true}, transaction_);
  resolve(flattened_, IfAbsent::create, transaction_, device.backend());
  bytes_ = round_up(lay_out(transaction_.fresh(), 0), allocation_alignment);
  for (MapItem& item : flattened_.items) {
    item.has_data = item.has_data && item.block != nullptr && item.block->fresh;
  }
}

bool NestedChunk::depends_on(const NestedChunk& earlier) {
  return std::ranges::any_of(earlier.flattened_.order, [&](ItemId id) {
    const MapItem& item = earlier.flattened_.items[id];
    if (!item.has_data || !item.flags.from) return false;
    if (item.role == MapItem::Role::twinned) {
      return blocks_.find_twins(*item.block->extra->twinned, item.host).block != nullptr;
    }
    const bool is_run = item.form == MapItem::Form::contiguous;
    return (is_run ? blocks_.find(item.host) : blocks_.find(earlier.flattened_.host_array(item)))
               .block != nullptr;
  });
}

std::optional<std::string> NestedChunk::conflict_with(const AliasGroup& group) {
  const StridedArray touched = group.touched();
  const Interval addresses = touched.addresses();
  for (const MapItem& item : flattened_.items) {
    if (item.has_data && item.host.overlaps(addresses) && (item.flags.from || group.is_written()) &&
        may_overlap(flattened_.host_array(item), touched)) {
      return *flattened_.labels.text(item.label);
    }
  }
  return std::nullopt;
}

void NestedChunk::place(std::byte* memory) {
  lay_out(transaction_.fresh(), address_of(memory));
  add_snapshots(flattened_);
  const PresentTable::Lock table(device_->table());
  AttachResult attached = attach(flattened_, transaction_, false);
  for (const ItemId id : flattened_.order) {
    const MapItem& item = flattened_.items[id];
    if (!item.has_data) continue;
    if (item.flags.upload_if_new || item.role == MapItem::Role::twinned) {
      transfers_.add(TransferChannel::CopyDirection::to_device, flattened_, item, transaction_);
    } else {
      transfers_.upload.add_snapshot_only(flattened_, item);
    }
    if (item.flags.from)
      transfers_.add(TransferChannel::CopyDirection::to_host, flattened_, item, transaction_);
  }
  transfers_.upload.finalize_upload(std::move(attached.values), transaction_);
  transfers_.download.finalize_download({}, transaction_);
}

void NestedChunk::bind(std::span<Binding> bindings) const {
  for (std::size_t w = 0; w < windows_.size(); ++w) {
    const StridedArray array = device_array(flattened_, flattened_.roots[w], clauses_[w]);
    bindings[windows_[w].first] = {
        .box = windows_[w].second, .data = array.data, .strides = array.strides};
  }
}

}  // namespace millrace::detail
