// The one allocator of a device's memory, and its budget.
#pragma once

#include <list>
#include <map>
#include <mutex>
#include <optional>

#include "memory/guarded_memory.hpp"
#include "memory/page_lock.hpp"
#include "memory/paged_range.hpp"

namespace millrace::detail {

enum class BlockUse : std::uint8_t {
  /// A streamed loop's buffers. Once freed, they serve any request that fits, until one does not.
  buffers,
  /// Buffers that a loop on spilled pages can do without. They are reused in the same way, but
  /// never displace exposed pages or exceed the budget.
  paging,
  /// The same as a `SlotMemory`. The size must be whole pages.
  slots,
  /// The ring of fused passes, which is a `SlotMemory` in larger pages. Pages spill for it, so it
  /// is
  /// kept while other loops on spilled pages run.
  ring,
  /// Mapped data. Idle blocks serve requests of a similar size, and take a sixteenth of the budget.
  mapped,
  /// A solver's work array, which is freed at once.
  solver,
};

/// It hands out *blocks*, which stay on the device, and *ranges*, whose pages spill to the host to
/// keep the sum within the budget. Any thread may use it.
class DeviceMemory {
 public:
  struct Deleter {
    DeviceMemory* memory = nullptr;
    void operator()(std::byte* block) const noexcept { memory->free_block(block); }
    void operator()(PagedRange* range) const noexcept { memory->free_range(range); }
  };
  using Block = std::unique_ptr<std::byte, Deleter>;
  using Range = std::unique_ptr<PagedRange, Deleter>;

  /// `after_moves` is called, with the page lock held alone, whenever pages have moved.
  DeviceMemory(Backend& backend, PageLock& page_lock,
               std::function<void(const CallTransferStats&)> after_moves);
  DeviceMemory(const DeviceMemory&) = delete;
  DeviceMemory& operator=(const DeviceMemory&) = delete;
  ~DeviceMemory() { trim(); }

  /// The budget that was set, or else what the device had free when last asked, less a reserve.
  [[nodiscard]] Index budget() const { return budget_; }
  [[nodiscard]] bool has_own_budget() const { return has_own_budget_; }
  /// 0 selects the default.
  /// \throws MemoryLimitError, AllocationError, and keeps the old budget.
  void set_budget(Index bytes);
  /// The device memory that a block could have without any page being spilled.
  [[nodiscard]] Index spare_bytes();

  /// Kokkos Tools see the block under `label`. `try_allocate` returns null if there is no room.
  /// \throws AllocationError
  Block allocate(const char* label, Index bytes, BlockUse use);
  Block try_allocate(const char* label, Index bytes, BlockUse use);
  /// Returns the idle ring if it has `least` bytes, and otherwise a new one of `wanted`, or null.
  Block try_allocate_ring(Index least, Index wanted);
  /// Returns whether there was an idle ring.
  bool free_ring();
  /// A ring has about a thousandth of the budget in each page, since mapping a page is slow.
  [[nodiscard]] Index ring_page_bytes() const { return ring_page_bytes_; }
  /// The size of a block, which may exceed what was asked for.
  [[nodiscard]] Index size_of(const std::byte* block);
  /// The memory of a block that was allocated for `slots` or a `ring`.
  [[nodiscard]] SlotMemory& slots_of(const std::byte* block);
  /// Frees the idle blocks, and idle host pages.
  void trim();

  /// The range gets the room that is free, and the rest of it is on the host. If it `goes_first`,
  /// other ranges spill to make room.
  /// \throws AllocationError if device and host together cannot hold it.
  Range allocate_range(const std::string& label, Index bytes, bool goes_first);
  [[nodiscard]] bool has_spilled() const { return has_spilled_; }
  /// Records that a kernel uses about so many bytes of a range.
  void note_use(PagedRange& range, Index bytes);
  /// Records that a pass has used a range, and would have moved none of it.
  void note_temporary(PagedRange& range);
  void request_review() { is_review_due_ = true; }
  /// Says that a range has no more loans, so that pages which had to wait for that can spill.
  void end_of_loan() {
    if (is_over_budget_) is_review_due_ = true;
  }
  /// Moves pages if their use, or the free room, has changed enough.
  void review_if_due();

 private:
  struct Entry {
    const char* label;
    BlockUse use;
    std::byte* data;
    Index bytes;
    /// If this is set, it owns the memory.
    std::shared_ptr<SlotMemory> slots = nullptr;
  };
  /// Which ranges may move. Those with loans never do.
  enum class Movable : std::uint8_t { unexposed, all };

  void free_block(const std::byte* block) noexcept;
  void free_range(const PagedRange* range) noexcept;

  // The caller of the following holds `mutex_`.
  /// Gives the entry its memory, if the device has enough.
  void allocate_entry(Entry& entry);
  [[nodiscard]] const Entry& entry_of(const std::byte* block) const;
  std::byte* reuse_block(const char* label, Index bytes, BlockUse use);
  /// Frees the idle blocks that `wanted` selects, largest first, while they exceed `keep` bytes.
  void free_idle(Index keep, const std::function<bool(const Entry&)>& wanted = nullptr) noexcept;
  void choose_ring_pages();
  [[nodiscard]] Index lent_bytes() const;
  /// The bytes that all ranges together may have on the device, beside the blocks.
  [[nodiscard]] Index room_for_ranges();
  /// Spills or fetches pages so that the ranges fill `room`. Returns whether they keep within it.
  /// The caller also holds the page lock alone.
  bool place_pages(Index room, Movable movable);
  /// Spills pages until the ranges keep within `room`, and exposed ones only if it must.
  bool shrink_ranges(Index room, Movable movable);
  static bool may_move(const PagedRange& range, Movable movable);
  /// Takes the page lock, which comes before `mutex_` in the order of locks.
  void lock_pages(std::unique_lock<std::mutex>& lock, std::optional<PageLock::Exclusive>& alone);

  Backend* backend_;
  PageLock* page_lock_;
  std::function<void(const CallTransferStats&)> after_moves_;

  std::mutex mutex_;
  std::atomic<Index> budget_ = 0;
  std::atomic<bool> has_own_budget_ = false;
  std::atomic<Index> ring_page_bytes_ = 0;
  // Entries are spliced between the lists, so freeing a block cannot fail.
  std::list<Entry> in_use_;
  std::list<Entry> idle_;
  /// The ranges from the oldest to the newest, their places in that list, and their sums.
  std::list<PagedRange> ranges_;
  std::map<const PagedRange*, std::list<PagedRange>::iterator> places_;
  Index range_bytes_ = 0;
  Index resident_bytes_ = 0;

  std::atomic<bool> has_spilled_ = false;
  std::atomic<bool> is_over_budget_ = false;
  std::atomic<bool> is_review_due_ = false;
  /// The bytes that kernels may use before the next review of the placement.
  std::atomic<Index> bytes_until_review_ = 0;
};

}  // namespace millrace::detail
