// Moves data in one direction between host and device, for streamed loops and for mapped data.
#pragma once

#include <deque>
#include <millrace/runtime/statistics.hpp>

#include "profiling/timeline.hpp"
#include "transfer/packed_batch.hpp"

namespace millrace::detail {

/// Pinned memory moves in one transfer. Pageable memory is staged in pieces through a pinned ring
/// buffer, each in two phases: pack then upload, or download then unpack. Submitting does not
/// block, and the owner calls `poll` to make progress.
class TransferChannel {
 public:
  enum class CopyDirection : std::uint8_t { to_device, to_host };
  /// Identifies all copies that were submitted up to some point.
  using Ticket = std::uint64_t;

  TransferChannel(CopyDirection direction, StagingArea& staging, const Queues& queues,
                  Timeline& timeline, Statistics& statistics);
  TransferChannel(const TransferChannel&) = delete;
  TransferChannel& operator=(const TransferChannel&) = delete;
  ~TransferChannel() { drain(); }
  /// Waits for what is in flight, and drops what has not started.
  void drain() noexcept;

  /// Allocates the ring, which copies of pageable memory need. Call it before any data has moved.
  void prepare_for_pageable();

  /// `host` is the kind of memory on the host's side of `copy`.
  void submit(const Copy& copy, MemoryKind host, const Activity& activity);

  /// Packs small copies into few transfers. The list must stay alive until they are done.
  void submit(std::span<const SmallCopy> copies, const Activity& activity);

  [[nodiscard]] Ticket ticket() const { return finished_ + pieces_.size(); }
  [[nodiscard]] bool done(Ticket ticket) const { return finished_ >= ticket; }

  /// Advances each piece that is ready for its next phase, and returns whether any was.
  bool poll();
  /// Polls until all copies are done.
  void flush();

 private:
  struct Piece {
    /// A piece has either a `copy` or a `batch`.
    Copy copy = {};
    std::shared_ptr<const PackedBatch> batch = nullptr;
    Activity activity;
    bool staged = false;
    /// The piece's place in the ring: the elements, and then the bits of its write mask, if any.
    std::byte* elements = nullptr;
    std::uint32_t* bits = nullptr;
    Index ring_end = 0;
    Queue::Event event = 0;
    Queue::Event bits_event = 0;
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

  bool to_device_;
  StagingArea* staging_;
  Queue* queue_;
  Queue* mask_queue_;
  Timeline* timeline_;
  Statistics* statistics_;

  PinnedPool::Allocation ring_;
  /// The bytes of the ring that were ever reserved, and ever freed. They do not wrap around.
  Index ring_head_ = 0;
  Index ring_tail_ = 0;

  /// The unfinished pieces. The first `started_` have begun, and the first `in_second_` of those
  /// are in their second phase.
  std::deque<Piece> pieces_;
  std::size_t in_second_ = 0;
  std::size_t started_ = 0;
  Ticket finished_ = 0;
};

}  // namespace millrace::detail
