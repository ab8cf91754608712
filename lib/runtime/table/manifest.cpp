#include "runtime/table/manifest.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "runtime/table/sort_runs.hpp"

namespace millrace::detail {
namespace {

/// A strided array of more rows is worth a transfer of its own.
constexpr Index most_packed_rows = 256;

bool has_snapshot(const Block& block) { return block.extra && block.extra->snapshot; }

bool lacks(const Block& block, Interval host) {
  return block.extra && block.extra->missing.meets(host);
}

}  // namespace

void Manifest::add(Block& block, Interval host, bool guarded) {
  if (guarded && up_ && block.fresh && !has_snapshot(block)) {
    // Pages that only hold skipped members are never touched.
    block.more().snapshot.reset(static_cast<std::byte*>(std::calloc(block.device_bytes(), 1)),
                                std::free);
    if (!has_snapshot(block)) throw std::bad_alloc();
  }
  if (guarded && !up_) guarded_bytes_ += host.size();
  if (!up_ && lacks(block, host)) {
    for (const Interval& missing : block.extra->missing.within(host)) {
      ranges_.push_back({{host.begin, missing.begin}, &block, guarded});
      host.begin = missing.end;
    }
  }
  ranges_.push_back({host, &block, guarded});
}

void Manifest::add(Block& block, const StridedArray& host, bool guarded) {
  if (std::exchange(last_strided_, host) == host) return;
  if (!block.attachments().empty() || has_snapshot(block) || lacks(block, host.addresses())) {
    for_each_run(Copy::between(host, host), [&](Index offset, Index, Index bytes) {
      const Index begin = address_of(host.data) + offset;
      add(block, {begin, begin + bytes}, guarded);
    });
    return;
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
  const bool is_run = piece.form == Piece::Form::run && block.kind == Block::Kind::dense;
  if (is_run || piece.role == Piece::Role::span) return add(block, piece.host, piece.guarded);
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

void Manifest::seal(std::span<const Interval> kept, Images images) {
  images_ = std::move(images);
  sort_runs(ranges_, [](const Range& range) { return range.host.begin; });
  landing_.resize(guarded_bytes_);
  // An array's pointer cuts the range of its struct in two.
  fragments_.reserve(fragments_.size() + (2 * (ranges_.size() + images_.words.size())));

  Index done = 0;
  for (Range& range : ranges_) {
    range.host.begin = std::max(range.host.begin, done);
    if (range.host.size() == 0) continue;
    done = range.host.end;
    while (!kept.empty() && kept.front().end <= range.host.begin) kept = kept.subspan(1);
    if (range.block->extra || !kept.empty()) {
      add_around(range, kept);
    } else {
      add_detour(*range.block, {pointer_to(range.host.begin),
                                range.block->run_at(range.host.begin).first, range.host.size()});
    }
  }
  for (Block* const block : images_.blocks) {
    for (Attachment& attachment : block->attachments()) add_image(*block, attachment);
  }
  ranges_ = Recycled<Range>();
}

void Manifest::add_around(const Range& range, std::span<const Interval> kept) {
  Index at = range.host.begin;
  const auto add_up_to = [&](Index end) {
    for (; !kept.empty() && kept.front().begin < end; kept = kept.subspan(1)) {
      add_data(range, {at, kept.front().begin});
      at = std::max(at, kept.front().end);
    }
    add_data(range, {at, end});
  };
  const std::span attachments = range.block->attachments();
  auto next = std::ranges::partition_point(
      attachments, [&](const Attachment& one) { return one.host + one.bytes < at; });
  // Images go in their turn, so that the fragments of a struct make one run on the device.
  for (; next != attachments.end() && next->host < range.host.end; ++next) {
    add_up_to(next->host);
    if (up_) add_image(*range.block, *next);
    at = std::max(at, next->host + next->bytes);
  }
  add_up_to(range.host.end);
}

void Manifest::add_data(const Range& range, Interval host) {
  const Block& block = *range.block;
  while (host.size() > 0) {
    const auto [device, unbroken] = block.run_at(host.begin);
    Fragment fragment{pointer_to(host.begin), device, std::min(unbroken, host.size())};
    host.begin += fragment.bytes;
    if (has_snapshot(block)) {
      const auto& snapshot = block.extra->snapshot;
      if (snapshots_.empty() || snapshots_.back() != snapshot) snapshots_.push_back(snapshot);
      std::byte* const landing = range.guarded && !up_ ? &landing_[landed_] : nullptr;
      watched_.push_back(
          {fragment.host, snapshot.get() + (device - block.device), landing, fragment.bytes});
      if (landing != nullptr) {
        fragment.host = landing;
        landed_ += fragment.bytes;
      }
    }
    add_detour(block, fragment);
  }
}

void Manifest::add_image(const Block& block, Attachment& attachment) {
  if (attachment.pending == 0) return;
  add_detour(block,
             {images_.of(attachment), block.run_at(attachment.host).first, attachment.bytes});
  attachment.pending = 0;
}

bool Manifest::needs_ring() const {
  return !fragments_.empty() || std::ranges::any_of(copies_, [](const Large& large) {
    return large.host != Memory::pinned;
  });
}

void Manifest::submit(Channel& channel, Tally& tally, Index chunk) const {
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
  constexpr Index grain = sizeof(void*);
  for (const auto& [host, snapshot, landing, bytes] : watched_) {
    for (Index at = 0; landing != nullptr && at < bytes;) {
      const Index length = std::min(grain - ((address_of(host) + at) % grain), bytes - at);
      if (std::memcmp(landing + at, snapshot + at, length) != 0) {
        std::memcpy(host + at, landing + at, length);
      }
      at += length;
    }
    std::memcpy(snapshot, landing != nullptr ? landing : host, bytes);
  }
}

}  // namespace millrace::detail
