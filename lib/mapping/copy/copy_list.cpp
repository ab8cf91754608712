// Turns the host ranges of a `CopyList` into small packed copies and large direct ones.
#include "mapping/copy/copy_list.hpp"

#include <algorithm>
#include <cstring>

#include "mapping/pointers/unlisted_pointers.hpp"
#include "mapping/sort_by_address.hpp"

namespace millrace::detail {
namespace {

/// A strided array with more rows than this gets a transfer of its own.
constexpr Index max_packed_rows = 256;

bool has_missing(const MappedBlock& block, Interval host) {
  return block.extra && block.extra->missing.overlaps(host);
}

}  // namespace

void CopyList::add(MappedBlock& block, Interval host) {
  if (!is_upload_ && has_missing(block, host)) {
    for (const Interval& missing : block.extra->missing.within(host)) {
      ranges_.push_back({{host.begin, missing.begin}, &block});
      host.begin = missing.end;
    }
  }
  ranges_.push_back({host, &block});
}

void CopyList::add_snapshot_only(const MappedBlock& block, Interval host) {
  if (block.snapshot() == nullptr) return;
  snapshot_ranges_.push_back({block.extra->snapshot, host, pointer_to(host.begin)});
}

void CopyList::add_snapshot_only(const FlattenedClauses& flat, const MapItem& item) {
  const MappedBlock& block = *item.block;
  if (item.shape == 0 || block.snapshot() == nullptr) return add_snapshot_only(block, item.host);
  for_each_host_range(flat.host_array(item),
                      [&](Interval host) { add_snapshot_only(block, host); });
}

void CopyList::add(MappedBlock& block, const StridedArray& host) {
  if (std::exchange(last_strided_, host) == host) return;
  if (!block.attachments().empty() || block.snapshot() != nullptr ||
      has_missing(block, host.addresses())) {
    return for_each_host_range(host, [&](Interval range) { add(block, range); });
  }
  const StridedArray device = block.translate(host).value_or(host);
  const Copy copy = is_upload_ ? Copy::in_source_order(device, host) : Copy::between(host, device);
  const Index rows = copy.elements() / (copy.has_contiguous_rows() ? copy.extents[0] : 1);
  if (rows <= max_packed_rows && copy.bytes() <= largest_packed_) {
    for_each_contiguous(copy, [&](Index to, Index from, Index bytes) {
      add_copy(block, {host.data + (is_upload_ ? from : to), device.data + (is_upload_ ? to : from),
                       bytes});
    });
    return;
  }
  const bool pinned = device_->backend().memory_kind_of(host) == MemoryKind::pinned;
  large_copies_.push_back(
      {copy, pinned ? MemoryKind::pinned : MemoryKind::pageable, block.label().get()});
  count(block, copy.bytes());
}

void CopyList::add(const FlattenedClauses& flat, const MapItem& item) {
  MappedBlock& block = *item.block;
  if (!is_upload_ && item.is_number && block.snapshot() != nullptr) {
    overwritten_.push_back({block.extra->snapshot, item.host, pointer_to(item.host.begin)});
  }
  const bool is_run =
      item.form == MapItem::Form::contiguous && block.kind == MappedBlock::Kind::dense;
  if (is_run || item.role == MapItem::Role::struct_bytes) return add(block, item.host);
  const StridedArray host = flat.host_array(item);
  item.shape != 0 ? add(block, host) : add(block, item.host);
}

void CopyList::add_large(const MappedBlock& block, SmallCopy small) {
  const StridedArray host = bytes_at(small.host, small.bytes);
  const StridedArray device = bytes_at(small.device, small.bytes);
  const bool pinned = device_->backend().memory_kind_of(host) == MemoryKind::pinned;
  large_copies_.push_back({is_upload_ ? Copy::between(device, host) : Copy::between(host, device),
                           pinned ? MemoryKind::pinned : MemoryKind::pageable,
                           block.label().get()});
}

void CopyList::select_label(const MappedBlock& block) {
  std::swap(recent_[0], recent_[1]);
  if (recent_[0] != nullptr && recent_[0]->first == block.label()) return;
  const TransferEvent first{*block.label(), is_upload_, pointer_to(block.host.begin), block.device};
  recent_[0] = &*labels_.try_emplace(block.label(), first).first;
}

void CopyList::finalize_upload(DevicePointerValues values, Transaction& transaction) {
  values_ = std::move(values);
  sort_and_trim_ranges();
  UnlistedPointers unlisted(values_, transaction);
  for (const Range& range : ranges_) {
    if (range.block->snapshot() != nullptr) unlisted.search(*range.block, range.host);
  }
  unlisted.attach();
  cut_ranges({}, transaction);
  for (MappedBlock* const block : values_.blocks) {
    for (Attachment& attachment : block->attachments()) add_pointer_value(*block, attachment);
  }
}

void CopyList::finalize_download(std::span<const Interval> kept, Transaction& transaction) {
  sort_and_trim_ranges();
  Index snapshot_bytes = 0;
  for (const Range& range : ranges_) {
    if (range.block->snapshot() != nullptr) snapshot_bytes += range.host.size();
  }
  download_buffer_.resize(snapshot_bytes);
  cut_ranges(kept, transaction);
}

void CopyList::sort_and_trim_ranges() {
  sort_by_address(ranges_, [](const Range& range) { return range.host.begin; });
  Index done = 0;
  std::size_t count = 0;
  for (Range range : ranges_) {
    range.host.begin = std::max(range.host.begin, done);
    if (range.host.empty()) continue;
    done = range.host.end;
    ranges_[count++] = range;
  }
  ranges_.resize(count);
}

void CopyList::cut_ranges(std::span<const Interval> kept, Transaction& transaction) {
  // Each pointer cuts the range of its struct in two.
  small_copies_.reserve(small_copies_.size() + (2 * (ranges_.size() + values_.words.size())));
  for (const Range& range : ranges_) {
    while (!kept.empty() && kept.front().end <= range.host.begin) kept = kept.subspan(1);
    if (range.block->extra || !kept.empty()) {
      add_around(range, kept, transaction);
    } else {
      add_copy(*range.block, {pointer_to(range.host.begin),
                              range.block->run_at(range.host.begin).first, range.host.size()});
    }
  }
  if (!pointers_.empty()) {
    for (const Range& range : ranges_) device_ranges_.push_back(DeviceRange::of(range.block));
    std::ranges::sort(device_ranges_, {}, [](const DeviceRange& one) { return one.device.begin; });
  }
  ranges_ = PooledVector<Range>();
}

void CopyList::add_around(const Range& range, std::span<const Interval> kept,
                          Transaction& transaction) {
  const MappedBlock& block = *range.block;
  const StructSnapshot* const snapshot = block.snapshot();
  Index shift = 0;
  if (snapshot != nullptr) {
    std::byte* const bytes =
        is_upload_ ? pointer_to(range.host.begin) : &download_buffer_[buffer_used_];
    snapshot_ranges_.push_back({block.extra->snapshot, range.host, bytes});
    shift = address_of(is_upload_ ? snapshot->at(range.host.begin) : bytes) - range.host.begin;
    if (!is_upload_) buffer_used_ += range.host.size();
  }
  Index at = range.host.begin;
  const auto add_up_to = [&](Index end) {
    for (; !kept.empty() && kept.front().begin < end; kept = kept.subspan(1)) {
      add_data(block, {at, kept.front().begin}, shift);
      at = std::max(at, kept.front().end);
    }
    add_data(block, {at, end}, shift);
  };
  const std::span attachments = block.attachments();
  auto next = std::ranges::partition_point(
      attachments, [&](const Attachment& one) { return one.host + one.bytes < at; });
  // Pointer values are added in address order, so a struct's copies are contiguous on the device.
  for (; next != attachments.end() && next->host < range.host.end; ++next) {
    if (!is_upload_ && next->unlisted &&
        range.host.contains({next->host, next->host + next->bytes})) {
      pointers_.push_back({pointer_to(next->host), snapshot->at(next->host),
                           pointer_to(next->host + shift),
                           DeviceRange::of(transaction.find_pointee(next->target))});
      continue;
    }
    add_up_to(next->host);
    if (is_upload_) add_pointer_value(block, *next);
    at = std::max(at, next->host + next->bytes);
  }
  add_up_to(range.host.end);
}

void CopyList::add_data(const MappedBlock& block, Interval host, Index shift) {
  while (!host.empty()) {
    const auto [device, unbroken] = block.run_at(host.begin);
    const Index bytes = std::min(unbroken, host.size());
    add_copy(block, {pointer_to(host.begin + shift), device, bytes});
    host.begin += bytes;
  }
}

void CopyList::add_pointer_value(const MappedBlock& block, Attachment& attachment) {
  if (attachment.pending == 0) return;
  std::byte* const value = values_.value_of(attachment);
  add_copy(block, {value, block.run_at(attachment.host).first, attachment.bytes});
  if (attachment.unlisted) {
    snapshot_ranges_.push_back(
        {block.extra->snapshot, {attachment.host, attachment.host + attachment.bytes}, value});
  }
  attachment.pending = 0;
}

CopyList::DeviceRange CopyList::DeviceRange::of(const MappedBlock* block) {
  if (block == nullptr || block->kind != MappedBlock::Kind::dense) return {};
  return {{block->host.begin + block->shift(), block->host.end + block->shift()}, block->shift()};
}

Index CopyList::host_address_of(const DownloadedPointer& pointer) const {
  const Index device = word_at(pointer.downloaded);
  if (pointer.target.reaches(device)) return device - pointer.target.shift;
  const auto after = std::ranges::upper_bound(
      device_ranges_, device, {}, [](const DeviceRange& one) { return one.device.begin; });
  const bool is_known = after != device_ranges_.begin() && std::prev(after)->reaches(device);
  return is_known ? device - std::prev(after)->shift : device;
}

bool CopyList::needs_ring() const {
  return !small_copies_.empty() || std::ranges::any_of(large_copies_, [](const LargeCopy& large) {
    return large.host != MemoryKind::pinned;
  });
}

void CopyList::submit(TransferChannel& channel, CallTransferStats& stats, Index chunk) const {
  // A download starts from the snapshot, so bytes that it skips look unchanged to the merge.
  for (const auto& [snapshot, host, bytes] : snapshot_ranges_) {
    std::byte* const saved = snapshot->at(host.begin);
    std::memcpy(is_upload_ ? saved : bytes, is_upload_ ? bytes : saved, host.size());
  }
  if (needs_ring()) channel.prepare_for_pageable();
  for (const auto& [label, event] : labels_) {
    report_deep_copy(device_->backend(), event);
    stats.add(*label, is_upload_, event.bytes);
  }
  for (const LargeCopy& large : large_copies_)
    channel.submit(large.copy, large.host, {*large.label, chunk});
  const bool has_one_label = labels_.size() == 1;
  channel.submit(
      small_copies_,
      {has_one_label ? std::string_view(*labels_.begin()->first) : "millrace::packed", chunk});
}

std::optional<MergeConflict> CopyList::finish() const {
  for (const DownloadedPointer& pointer : pointers_) {
    if (word_at(pointer.downloaded) == word_at(pointer.snapshot)) continue;
    const Index address = host_address_of(pointer);
    std::memcpy(pointer.host, &address, sizeof(address));
    std::memcpy(pointer.snapshot, pointer.downloaded, sizeof(address));
  }
  // With the host's value in the snapshot, any other value counts as a change by the device.
  for (const auto& [snapshot, host, bytes] : overwritten_) {
    std::memcpy(snapshot->at(host.begin), bytes, host.size());
  }
  std::optional<MergeConflict> conflict;
  for (const auto& [snapshot, host, bytes] : snapshot_ranges_) {
    snapshot->merge(host, bytes, conflict);
  }
  return conflict;
}

}  // namespace millrace::detail
