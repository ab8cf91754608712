// One address range whose first pages are on the device, and whose other pages are on the host.
#pragma once

#include <atomic>
#include <mutex>
#include <string>

#include "backend/backend.hpp"
#include "core/interval_set.hpp"
#include "profiling/transfer_stats.hpp"

namespace millrace::detail {

/// The pages on the device are *resident*, and the others are *spilled*. `DeviceMemory` owns all
/// ranges, and alone may move their pages.
class PagedRange {
 public:
  /// Reserves the addresses. If there are none, `addresses` is empty.
  PagedRange(Backend& backend, std::string label, Index bytes);
  PagedRange(const PagedRange&) = delete;
  PagedRange& operator=(const PagedRange&) = delete;
  ~PagedRange();

  /// Gives a new range its memory, of which at most `resident` bytes are on the device. Returns
  /// false if the host cannot hold the rest.
  bool allocate(Index resident);
  /// Moves pages until at most `resident` bytes are on the device, and as many as whole pages
  /// allow. It stops early if the receiving side is full. No kernel may be using the range.
  void move_pages(Index resident, CallTransferStats& moved);

  [[nodiscard]] const std::string& label() const { return label_; }
  [[nodiscard]] Interval addresses() const { return addresses_; }
  [[nodiscard]] Index resident_bytes() const { return resident_; }
  [[nodiscard]] Interval spilled() const { return {addresses_.begin + resident_, addresses_.end}; }
  /// The offset at which the last block of the resident pages begins.
  [[nodiscard]] Index last_block_begin() const {
    return (resident_ - 1) / block_bytes_ * block_bytes_;
  }
  /// The largest number of resident bytes, up to `bytes`, that is a whole number of pages.
  [[nodiscard]] Index whole_pages(Index bytes) const;

  /// Marks values as no longer needed, so that they are not copied.
  void discard(Interval part);
  /// Ends that for `part`, which may be about to be written. Returns what was discarded in it.
  IntervalSet revive(Interval part);
  [[nodiscard]] std::vector<Interval> discarded_within(Interval part);
  [[nodiscard]] bool has_discarded() const { return has_discarded_; }
  /// Ends the discarding of each page that no longer holds only `poison`. This is for memory that
  /// the host can read, where a body may write a View that it does not hold by value.
  void revive_written();

  /// Whether code that the library cannot see may be using the range, through a plain pointer.
  [[nodiscard]] bool is_shared_with_plain_code() const { return loans > 0 || exposed; }

  /// The pages of a range with loans do not move.
  std::atomic<int> loans = 0;
  /// A plain pointer was handed out for good. The pages move only for a new budget, or lest a call
  /// fail.
  std::atomic<bool> exposed = false;
  /// Many small Views share the range.
  std::atomic<bool> is_arena = false;
  /// The recent use of the range, as a number of passes over it.
  std::atomic<double> passes = 0;
  /// The share of its streamed bytes that loops have changed, and that so had to travel both ways.
  /// Until it is known, it is low enough to displace an array that is always written, but not one
  /// that takes turns with another.
  std::atomic<double> written_share = 0.25;

 private:
  /// Puts the bytes from offset `begin` to `end` on one side, with their values.
  bool move(Interval offsets, MemoryKind to, CallTransferStats& moved);

  Backend* backend_;
  std::string label_;
  Interval addresses_;
  Index page_bytes_;
  /// A new range gets its device memory in large blocks, as each block takes the driver 70 µs.
  /// Those end at `blocks_end_`, and single pages follow.
  Index block_bytes_;
  Index blocks_end_ = 0;
  Index backed_bytes_ = 0;
  std::atomic<Index> resident_ = 0;

  std::mutex discarded_mutex_;
  IntervalSet discarded_;
  std::atomic<bool> has_discarded_ = false;
};

}  // namespace millrace::detail
