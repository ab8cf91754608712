#pragma once

#include <deque>
#include <millrace/runtime/statistics.hpp>

#include "runtime/parcel.hpp"
#include "runtime/timeline.hpp"

namespace millrace::detail {

/// One direction of the link: the only direction that data moves between host and device.
///
/// Pinned memory crosses in one transfer. Pageable memory crosses in pieces, each in two phases
/// with a stop in a pinned ring: pack then upload, or download then unpack. Nothing blocks; the
/// owner calls `poll`.
class Channel {
 public:
  enum class Way : std::uint8_t { up, down };
  /// Stands for all that was submitted up to some point.
  using Ticket = std::uint64_t;

  Channel(Way direction, StagingArea& staging, const Queues& queues, Timeline& timeline,
          Statistics& statistics);
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  /// Waits for what is in flight, and drops what has not started.
  ~Channel();

  /// Gets the ring, which copies of pageable memory need. Call it before anything has moved.
  void prepare_for_pageable();

  /// `host` says what the host's side of `copy` is.
  void submit(const Copy& copy, Memory host, const Activity& activity);

  /// Sends small copies packed. They must stay until they are done.
  void submit(std::span<const Fragment> copies, const Activity& activity);

  [[nodiscard]] Ticket ticket() const { return finished_ + pieces_.size(); }
  [[nodiscard]] bool done(Ticket ticket) const { return finished_ >= ticket; }

  /// Moves pieces on where it can; true if any moved.
  bool poll();
  /// Polls until all is done.
  void flush();

 private:
  struct Piece {
    /// One of the two.
    Copy copy = {};
    std::shared_ptr<const Parcel> batch = nullptr;
    Activity activity;
    bool staged = false;
    /// Its place in the ring: the elements, and after them the bits of a marked copy.
    std::byte* elements = nullptr;
    std::uint32_t* bits = nullptr;
    Index ring_end = 0;
    Queue::Mark event = 0;
    Queue::Mark bits_event = 0;
    std::shared_ptr<const CopyThreads::Batch> host_copy = nullptr;

    [[nodiscard]] Index bytes() const { return batch ? batch->bytes() : copy.bytes(); }
  };

  bool reserve_ring(Piece& piece);
  void enqueue_copy(Piece& piece);
  void copy_on_threads(Piece& piece);
  static bool host_copy_done(const Piece& piece) {
    return !piece.host_copy || piece.host_copy->done;
  }
  void finish(const Piece& piece);

  Way direction_;
  StagingArea* staging_;
  Queue* queue_;
  Queue* mask_queue_;
  Timeline* timeline_;
  Statistics* statistics_;

  MemoryPool::Block ring_;
  /// Bytes ever reserved and ever freed.
  Index ring_head_ = 0;
  Index ring_tail_ = 0;

  /// The unfinished pieces. The first `in_second_` are in their second phase, and the first
  /// `started_` in either.
  std::deque<Piece> pieces_;
  std::size_t in_second_ = 0;
  std::size_t started_ = 0;
  Ticket finished_ = 0;
};

}  // namespace millrace::detail
