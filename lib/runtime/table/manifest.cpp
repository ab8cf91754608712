// Turns the host ranges of a `CopyList` into small packed copies and large direct ones.
#include "runtime/table/manifest.hpp"

#include <algorithm>
#include <cstring>

#include "runtime/table/sort_runs.hpp"
#include "runtime/table/unlisted.hpp"

namespace millrace::detail {
namespace {

/// A strided array with more rows than this gets a transfer of its own.
constexpr Index most_packed_rows = 256;

bool lacks(const Block& block, Interval host) {
  return block.extra && block.extra->missing.meets(host);
}

}  // namespace

void Manifest::add(Block& block, Interval host) {
  if (!up_ && lacks(block, host)) {
    for (const Interval& missing : block.extra->missing.within(host)) {
      ranges_.push_back({{host.begin, missing.begin}, &block});
      host.begin = missing.end;
    }
  }
  ranges_.push_back({host, &block});
}

void Manifest::add_unsent(const Block& block, Interval host) {
  if (block.snapshot() == nullptr) return;
  watched_.push_back({block.extra->snapshot, host, pointer_to(host.begin)});
}

void Manifest::add_unsent(const Expansion& expansion, const Piece& piece) {
  const Block& block = *piece.block;
  if (piece.shape == 0 || block.snapshot() == nullptr) return add_unsent(block, piece.host);
  for_each_host_range(expansion.host_array(piece), [&](Interval host) { add_unsent(block, host); });
}

void Manifest::add(Block& block, const StridedArray& host) {
  if (std::exchange(last_strided_, host) == host) return;
  if (!block.attachments().empty() || block.snapshot() != nullptr ||
      lacks(block, host.addresses())) {
    return for_each_host_range(host, [&](Interval range) { add(block, range); });
  }
  const StridedArray device = block.translate(host).value_or(host);
  const Copy copy = up_ ? Copy::in_source_order(device, host) : Copy::between(host, device);
  const Index rows = copy.elements() / (copy.has_rows() ? copy.extents[0] : 1);
  if (rows <= most_packed_rows && copy.bytes() <= largest_packed_) {
    for_each_run(copy, [&](Index to, Index from, Index bytes) {
      add_detour(block, {host.data + (up_ ? from : to), device.data + (up_ ? to : from), bytes});
    });
    return;
  }
  const bool pinned = device_->backend().locate(host) == Memory::pinned;
  copies_.push_back({copy, pinned ? Memory::pinned : Memory::pageable, block.label().get()});
  count(block, copy.bytes());
}

void Manifest::add(const Expansion& expansion, const Piece& piece) {
  Block& block = *piece.block;
  if (!up_ && piece.is_number && block.snapshot() != nullptr) {
    overwritten_.push_back({block.extra->snapshot, piece.host, pointer_to(piece.host.begin)});
  }
  const bool is_run = piece.form == Piece::Form::run && block.kind == Block::Kind::dense;
  if (is_run || piece.role == Piece::Role::span) return add(block, piece.host);
  const StridedArray host = expansion.host_array(piece);
  piece.shape != 0 ? add(block, host) : add(block, piece.host);
}

void Manifest::add_large(const Block& block, Fragment fragment) {
  const StridedArray host = bytes_at(fragment.host, fragment.bytes);
  const StridedArray device = bytes_at(fragment.device, fragment.bytes);
  const bool pinned = device_->backend().locate(host) == Memory::pinned;
  copies_.push_back({up_ ? Copy::between(device, host) : Copy::between(host, device),
                     pinned ? Memory::pinned : Memory::pageable, block.label().get()});
}

void Manifest::recall(const Block& block) {
  std::swap(recent_[0], recent_[1]);
  if (recent_[0] != nullptr && recent_[0]->first == block.label()) return;
  const Crossing first{*block.label(), up_, pointer_to(block.host.begin), block.device};
  recent_[0] = &*labels_.try_emplace(block.label(), first).first;
}

void Manifest::seal_upload(Images images, Draft& draft) {
  images_ = std::move(images);
  tidy_ranges();
  UnlistedPointers unlisted(images_, draft);
  for (const Range& range : ranges_) {
    if (range.block->snapshot() != nullptr) unlisted.search(*range.block, range.host);
  }
  unlisted.attach();
  cut_ranges({}, draft);
  for (Block* const block : images_.blocks) {
    for (Attachment& attachment : block->attachments()) add_image(*block, attachment);
  }
}

void Manifest::seal_download(std::span<const Interval> kept, Draft& draft) {
  tidy_ranges();
  Index watched_bytes = 0;
  for (const Range& range : ranges_) {
    if (range.block->snapshot() != nullptr) watched_bytes += range.host.size();
  }
  landing_.resize(watched_bytes);
  cut_ranges(kept, draft);
}

void Manifest::tidy_ranges() {
  sort_runs(ranges_, [](const Range& range) { return range.host.begin; });
  Index done = 0;
  std::size_t count = 0;
  for (Range range : ranges_) {
    range.host.begin = std::max(range.host.begin, done);
    if (range.host.size() == 0) continue;
    done = range.host.end;
    ranges_[count++] = range;
  }
  ranges_.resize(count);
}

void Manifest::cut_ranges(std::span<const Interval> kept, Draft& draft) {
  // Each pointer cuts the range of its struct in two.
  fragments_.reserve(fragments_.size() + (2 * (ranges_.size() + images_.words.size())));
  for (const Range& range : ranges_) {
    while (!kept.empty() && kept.front().end <= range.host.begin) kept = kept.subspan(1);
    if (range.block->extra || !kept.empty()) {
      add_around(range, kept, draft);
    } else {
      add_detour(*range.block, {pointer_to(range.host.begin),
                                range.block->run_at(range.host.begin).first, range.host.size()});
    }
  }
  if (!returning_.empty()) {
    for (const Range& range : ranges_) shifted_.push_back(Shifted::of(range.block));
    std::ranges::sort(shifted_, {}, [](const Shifted& one) { return one.device.begin; });
  }
  ranges_ = Recycled<Range>();
}

void Manifest::add_around(const Range& range, std::span<const Interval> kept, Draft& draft) {
  const Block& block = *range.block;
  const StructSnapshot* const snapshot = block.snapshot();
  Index shift = 0;
  if (snapshot != nullptr) {
    std::byte* const bytes = up_ ? pointer_to(range.host.begin) : &landing_[landed_];
    watched_.push_back({block.extra->snapshot, range.host, bytes});
    shift = address_of(up_ ? snapshot->at(range.host.begin) : bytes) - range.host.begin;
    if (!up_) landed_ += range.host.size();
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
    if (!up_ && next->unlisted && range.host.contains({next->host, next->host + next->bytes})) {
      returning_.push_back({pointer_to(next->host), snapshot->at(next->host),
                            pointer_to(next->host + shift),
                            Shifted::of(draft.find_pointee(next->target))});
      continue;
    }
    add_up_to(next->host);
    if (up_) add_image(block, *next);
    at = std::max(at, next->host + next->bytes);
  }
  add_up_to(range.host.end);
}

void Manifest::add_data(const Block& block, Interval host, Index shift) {
  while (host.size() > 0) {
    const auto [device, unbroken] = block.run_at(host.begin);
    const Index bytes = std::min(unbroken, host.size());
    add_detour(block, {pointer_to(host.begin + shift), device, bytes});
    host.begin += bytes;
  }
}

void Manifest::add_image(const Block& block, Attachment& attachment) {
  if (attachment.pending == 0) return;
  std::byte* const image = images_.of(attachment);
  add_detour(block, {image, block.run_at(attachment.host).first, attachment.bytes});
  if (attachment.unlisted) {
    watched_.push_back(
        {block.extra->snapshot, {attachment.host, attachment.host + attachment.bytes}, image});
  }
  attachment.pending = 0;
}

Manifest::Shifted Manifest::Shifted::of(const Block* block) {
  if (block == nullptr || block->kind != Block::Kind::dense) return {};
  return {{block->host.begin + block->shift(), block->host.end + block->shift()}, block->shift()};
}

Index Manifest::host_address_of(const Returning& pointer) const {
  const Index device = word_at(pointer.landed);
  if (pointer.target.reaches(device)) return device - pointer.target.shift;
  const auto after = std::ranges::upper_bound(shifted_, device, {},
                                              [](const Shifted& one) { return one.device.begin; });
  const bool is_known = after != shifted_.begin() && std::prev(after)->reaches(device);
  return is_known ? device - std::prev(after)->shift : device;
}

bool Manifest::needs_ring() const {
  return !fragments_.empty() || std::ranges::any_of(copies_, [](const Large& large) {
    return large.host != Memory::pinned;
  });
}

void Manifest::submit(Channel& channel, Tally& tally, Index chunk) const {
  // A download starts from the snapshot, so bytes that it skips look unchanged to the merge.
  for (const auto& [snapshot, host, bytes] : watched_) {
    std::byte* const saved = snapshot->at(host.begin);
    std::memcpy(up_ ? saved : bytes, up_ ? bytes : saved, host.size());
  }
  if (needs_ring()) channel.prepare_for_pageable();
  for (const auto& [label, crossing] : labels_) {
    tell_tool(device_->backend(), crossing);
    tally.add(*label, up_, crossing.bytes);
  }
  for (const Large& large : copies_) channel.submit(large.copy, large.host, {*large.label, chunk});
  const bool has_one_label = labels_.size() == 1;
  channel.submit(
      fragments_,
      {has_one_label ? std::string_view(*labels_.begin()->first) : "millrace::packed", chunk});
}

void Manifest::finish() const {
  for (const Returning& pointer : returning_) {
    if (word_at(pointer.landed) == word_at(pointer.snapshot)) continue;
    const Index address = host_address_of(pointer);
    std::memcpy(pointer.host, &address, sizeof(address));
    std::memcpy(pointer.snapshot, pointer.landed, sizeof(address));
  }
  // With the host's value in the snapshot, any other value counts as a change by the device.
  for (const auto& [snapshot, host, bytes] : overwritten_) {
    std::memcpy(snapshot->at(host.begin), bytes, host.size());
  }
  for (const auto& [snapshot, host, bytes] : watched_) snapshot->merge(host, bytes);
}

}  // namespace millrace::detail
