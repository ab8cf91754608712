#include "runtime/channel.hpp"

#include <thread>

#include "core/arithmetic.hpp"

namespace millrace::detail {

Channel::Channel(Way way, Device& device, const Queues& queues, Timeline& timeline,
                 Statistics& statistics)
    : way_(way),
      device_(&device),
      queue_(way == Way::up ? queues.upload.get() : queues.download.get()),
      marks_queue_(queues.marks.get()),
      timeline_(&timeline),
      statistics_(&statistics) {}

Channel::~Channel() {
  queue_->drain();
  marks_queue_->drain();
  for (const Piece& piece : pieces_) {
    while (!copied(piece)) {
      if (!device_->copy_threads().help()) std::this_thread::yield();
    }
  }
}

void Channel::prepare_for_pageable() {
  if (!ring_) ring_ = device_->rings().take(device_->shape().ring_bytes);
}

void Channel::submit(const Copy& copy, Memory host, const Activity& activity) {
  if (host == Memory::pinned) {
    pieces_.push_back({.copy = copy, .activity = activity});
    return;
  }
  for (const Copy& part : copy.split(device_->shape().piece_bytes)) {
    pieces_.push_back({.copy = part, .activity = activity, .staged = true});
  }
}

void Channel::submit(std::span<const Fragment> fragments, const Activity& activity) {
  while (!fragments.empty()) {
    const auto parcel =
        std::make_shared<const Parcel>(fragments, way_ == Way::up, device_->shape());
    fragments = fragments.subspan(parcel->fragments());
    pieces_.push_back({.parcel = parcel, .activity = activity, .staged = true});
    poll();  // The threads pack one parcel while the next is laid out.
  }
}

void Channel::flush() {
  while (!done(ticket())) {
    if (!poll() && !device_->copy_threads().help()) std::this_thread::yield();
  }
}

bool Channel::poll() {
  const bool up = way_ == Way::up;
  const auto crossed = [&](const Piece& piece) {
    return queue_->reached(piece.crossed) && marks_queue_->reached(piece.bits_crossed);
  };
  bool moved = false;

  for (; started_ < pieces_.size() && reserve_ring(pieces_[started_]); ++started_, moved = true) {
    up ? copy_on_threads(pieces_[started_]) : cross(pieces_[started_]);
  }
  for (; in_second_ < started_; ++in_second_, moved = true) {
    Piece& piece = pieces_[in_second_];
    if (!(up ? copied(piece) : crossed(piece))) break;
    up ? cross(piece) : copy_on_threads(piece);
  }
  for (; in_second_ > 0; --in_second_, --started_, moved = true) {
    if (!(up ? crossed(pieces_.front()) : copied(pieces_.front()))) break;
    finish(pieces_.front());
    pieces_.pop_front();
  }
  return moved;
}

bool Channel::reserve_ring(Piece& piece) {
  if (!piece.staged) return true;
  const Index ring_bytes = device_->shape().ring_bytes;
  const Index element_bytes = round_up(
      piece.parcel ? piece.parcel->ring_bytes() : piece.copy.bytes(), allocation_alignment);
  const Index bit_bytes = piece.copy.marks == nullptr ? 0 : ceil_div(piece.copy.elements(), 8);
  const Index bytes = element_bytes + round_up(bit_bytes, allocation_alignment);

  Index begin = ring_head_;
  if ((begin % ring_bytes) + bytes > ring_bytes) begin = round_up(begin, ring_bytes);
  if (begin + bytes - ring_tail_ > ring_bytes) return false;
  piece.elements = ring_.get() + (begin % ring_bytes);
  if (bit_bytes > 0) piece.bits = reinterpret_cast<std::uint32_t*>(piece.elements + element_bytes);
  piece.ring_end = ring_head_ = begin + bytes;
  return true;
}

void Channel::cross(Piece& piece) {
  const bool up = way_ == Way::up;
  timeline_->time(*queue_, up ? Track::upload : Track::download, piece.activity, piece.bytes(),
                  [&] {
                    if (piece.parcel) return piece.parcel->cross(*queue_, piece.elements);
                    if (!piece.staged) return queue_->copy(piece.copy);
                    queue_->copy(up ? piece.copy.unpacking(piece.elements)
                                    : piece.copy.packing(piece.elements));
                  });
  piece.crossed = queue_->mark();
  if (piece.bits == nullptr) return;
  marks_queue_->pack_marks(piece.copy, piece.bits);
  piece.bits_crossed = marks_queue_->mark();
}

void Channel::copy_on_threads(Piece& piece) {
  if (!piece.staged) return;
  CopyThreads& threads = device_->copy_threads();
  if (piece.parcel) {
    piece.host_copy = threads.submit(
        piece.parcel->tasks(), [parcel = piece.parcel.get(), ring = piece.elements](Index task) {
          parcel->copy_on_host(task, ring);
        });
    return;
  }
  // The link reads the ring straight from the cache. The user's array would only push it out.
  piece.host_copy =
      way_ == Way::up
          ? threads.submit(piece.copy.packing(piece.elements), nullptr, Stores::cached)
          : threads.submit(piece.copy.unpacking(piece.elements), piece.bits, Stores::streaming);
}

void Channel::finish(const Piece& piece) {
  const Index bytes = piece.bytes();
  (way_ == Way::up ? statistics_->bytes_to_device : statistics_->bytes_from_device) += bytes;
  ++statistics_->transfers;
  ++finished_;
  if (!piece.staged) return;
  statistics_->bytes_staged += bytes;
  ring_tail_ = piece.ring_end;
  timeline_->add(way_ == Way::up ? Track::pack : Track::unpack, piece.activity, bytes,
                 piece.host_copy->begin, piece.host_copy->end);
}

}  // namespace millrace::detail
