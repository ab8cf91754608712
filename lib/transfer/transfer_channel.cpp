// Takes each piece of a transfer through its two phases, and manages its space in the ring buffer.
#include "transfer/transfer_channel.hpp"

#include <thread>

#include "core/arithmetic.hpp"

namespace millrace::detail {

TransferChannel::TransferChannel(CopyDirection direction, StagingArea& staging,
                                 const Queues& queues, Timeline& timeline, Statistics& statistics)
    : to_device_(direction == CopyDirection::to_device),
      staging_(&staging),
      queue_(to_device_ ? queues.upload.get() : queues.download.get()),
      mask_queue_(queues.write_mask.get()),
      timeline_(&timeline),
      statistics_(&statistics) {}

void TransferChannel::drain() noexcept {
  queue_->drain();
  mask_queue_->drain();
  for (const Piece& piece : pieces_) {
    if (piece.host_copy) staging_->copy_threads.wait(*piece.host_copy);
  }
  pieces_.clear();
}

void TransferChannel::prepare_for_pageable() {
  if (!ring_) ring_ = staging_->allocate_ring();
}

void TransferChannel::submit(const Copy& copy, MemoryKind host, const Activity& activity) {
  if (host == MemoryKind::pinned) {
    pieces_.push_back({.copy = copy, .activity = activity});
    return;
  }
  for (const Copy& part : copy.split(staging_->config.piece_bytes)) {
    pieces_.push_back({.copy = part, .activity = activity, .staged = true});
  }
}

void TransferChannel::submit(std::span<const SmallCopy> copies, const Activity& activity) {
  while (!copies.empty()) {
    const auto batch = std::make_shared<const PackedBatch>(copies, to_device_, *staging_);
    copies = copies.subspan(batch->size());
    pieces_.push_back({.batch = batch, .activity = activity, .staged = true});
    poll();  // The threads pack one batch while the next is laid out.
  }
}

void TransferChannel::flush() {
  while (!done(ticket())) {
    if (!poll() && !staging_->copy_threads.help()) std::this_thread::yield();
  }
}

bool TransferChannel::poll() {
  const auto transferred = [&](const Piece& piece) {
    return queue_->is_complete(piece.event) && mask_queue_->is_complete(piece.bits_event);
  };
  bool moved = false;

  for (; started_ < pieces_.size() && reserve_ring(pieces_[started_]); ++started_, moved = true) {
    to_device_ ? copy_on_threads(pieces_[started_]) : enqueue_copy(pieces_[started_]);
  }
  for (; in_second_ < started_; ++in_second_, moved = true) {
    Piece& piece = pieces_[in_second_];
    if (!(to_device_ ? host_copy_done(piece) : transferred(piece))) break;
    to_device_ ? enqueue_copy(piece) : copy_on_threads(piece);
  }
  for (; in_second_ > 0; --in_second_, --started_, moved = true) {
    if (!(to_device_ ? transferred(pieces_.front()) : host_copy_done(pieces_.front()))) break;
    finish(pieces_.front());
    pieces_.pop_front();
  }
  return moved;
}

bool TransferChannel::reserve_ring(Piece& piece) {
  if (!piece.staged) return true;
  const Index ring_bytes = staging_->config.ring_bytes;
  const Index element_bytes =
      round_up(piece.batch ? piece.batch->ring_bytes() : piece.copy.bytes(), allocation_alignment);
  const Index bit_bytes = piece.copy.write_mask == nullptr ? 0 : ceil_div(piece.copy.elements(), 8);
  const Index bytes = element_bytes + round_up(bit_bytes, allocation_alignment);

  Index begin = ring_head_;
  if ((begin % ring_bytes) + bytes > ring_bytes) begin = round_up(begin, ring_bytes);
  if (begin + bytes - ring_tail_ > ring_bytes) return false;
  piece.elements = ring_.get() + (begin % ring_bytes);
  if (bit_bytes > 0) piece.bits = reinterpret_cast<std::uint32_t*>(piece.elements + element_bytes);
  piece.ring_end = ring_head_ = begin + bytes;
  return true;
}

void TransferChannel::enqueue_copy(Piece& piece) {
  timeline_->time(*queue_, to_device_ ? Track::upload : Track::download, piece.activity,
                  piece.bytes(), [&] {
                    if (piece.batch) return piece.batch->enqueue(*queue_, piece.elements);
                    if (!piece.staged) return queue_->copy(piece.copy);
                    queue_->copy(to_device_ ? piece.copy.unpacking(piece.elements)
                                            : piece.copy.packing(piece.elements));
                  });
  piece.event = queue_->record_event();
  if (piece.bits == nullptr) return;
  mask_queue_->pack_write_mask(piece.copy, piece.bits);
  piece.bits_event = mask_queue_->record_event();
}

void TransferChannel::copy_on_threads(Piece& piece) {
  if (!piece.staged) return;
  CopyThreads& threads = staging_->copy_threads;
  if (piece.batch) {
    piece.host_copy =
        threads.submit(piece.batch->tasks(), [batch = piece.batch.get(), ring = piece.elements](
                                                 Index task) { batch->copy_on_host(task, ring); });
    return;
  }
  // Uploads read the ring from the CPU's cache. Cached stores to the user's array would evict it.
  piece.host_copy =
      to_device_
          ? threads.submit(piece.copy.packing(piece.elements), nullptr, Stores::cached)
          : threads.submit(piece.copy.unpacking(piece.elements), piece.bits, Stores::streaming);
}

void TransferChannel::finish(const Piece& piece) {
  const Index bytes = piece.bytes();
  (to_device_ ? statistics_->bytes_to_device : statistics_->bytes_from_device) += bytes;
  ++statistics_->transfers;
  ++finished_;
  if (!piece.staged) return;
  statistics_->bytes_staged += bytes;
  ring_tail_ = piece.ring_end;
  timeline_->add(to_device_ ? Track::pack : Track::unpack, piece.activity, bytes,
                 piece.host_copy->begin, piece.host_copy->end);
}

}  // namespace millrace::detail
