// Allocates blocks and ranges within a device's budget, and spills pages to make room for them.
#include "memory/device_memory.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <limits>
#include <millrace/core/detail/text.hpp>
#include <millrace/core/error.hpp>
#include <utility>

#include "core/arithmetic.hpp"
#include "core/scope_exit.hpp"
#include "memory/page_policy.hpp"
#include "profiling/kokkos_tools.hpp"

namespace millrace::detail {
namespace {

/// The default budget leaves this, or an eighth if that is less, to plain Views and to libraries.
constexpr Index most_reserve = Index{1} << 30U;
constexpr Index least_budget_pages = 4;
constexpr Index idle_divisor = 16;
/// The placement is reviewed whenever kernels have used all ranges this often on average. Older
/// use then counts less, by `decay`.
constexpr Index passes_per_review = 2;
constexpr double decay = 0.8;
/// Small arrays are tables and results, which kernels read at random or update atomically. That is
/// far slower on the host than a sweep is.
constexpr double arena_cost = 64;

template <class List, class Size>
Index sum_of(const List& list, const Size& size) {
  Index sum = 0;
  for (const auto& item : list) sum += std::invoke(size, item);
  return sum;
}

bool is_optional(BlockUse use) {
  return use == BlockUse::paging || use == BlockUse::slots || use == BlockUse::ring;
}
bool serves_any_size(BlockUse use) { return use == BlockUse::buffers || is_optional(use); }

double cost_of(const PagedRange& range) {
  // The use of an exposed range is not seen, and moving it is safe only while nothing uses it.
  if (range.exposed) return std::numeric_limits<float>::max();
  return (range.passes * (1 + range.written_share)) + (range.is_arena ? arena_cost : 0);
}

}  // namespace

DeviceMemory::DeviceMemory(Backend& backend, PageLock& page_lock,
                           std::function<void(const CallTransferStats&)> after_moves)
    : backend_(&backend), page_lock_(&page_lock), after_moves_(std::move(after_moves)) {
  std::ignore = room_for_ranges();  // It sets the default budget.
  choose_ring_pages();
}

void DeviceMemory::choose_ring_pages() {
  ring_page_bytes_ = std::max(backend_->pages().granularity(),
                              as_index(std::bit_floor(static_cast<std::size_t>(budget_) / 1024)));
}

Index DeviceMemory::lent_bytes() const {
  return sum_of(ranges_, [](const PagedRange& range) {
    return range.loans > 0 ? range.resident_bytes() : 0;
  });
}

Index DeviceMemory::room_for_ranges() {
  const Index blocks = sum_of(in_use_, &Entry::bytes) + sum_of(idle_, &Entry::bytes);
  const Index physical = std::min(blocks + resident_bytes_ + as_index(backend_->free_bytes()),
                                  as_index(backend_->memory_bytes()));
  if (!has_own_budget_) budget_ = physical - std::min(most_reserve, physical / 8);
  return std::min<Index>(budget_, physical) - blocks;
}

Index DeviceMemory::spare_bytes() {
  const std::scoped_lock lock(mutex_);
  return std::max<Index>(0, room_for_ranges() - resident_bytes_ + sum_of(idle_, &Entry::bytes));
}

void DeviceMemory::lock_pages(std::unique_lock<std::mutex>& lock,
                              std::optional<PageLock::Exclusive>& alone) {
  if (alone) return;
  lock.unlock();
  alone.emplace(*page_lock_);
  lock.lock();
}

void DeviceMemory::set_budget(Index bytes) {
  const PageLock::Exclusive alone(*page_lock_);
  const std::scoped_lock lock(mutex_);
  const Index blocks = sum_of(in_use_, &Entry::bytes);
  const Index least = std::max(blocks, least_budget_pages * backend_->pages().granularity());
  if (bytes != 0 && bytes < least) {
    throw MemoryLimitError(
        fmt::format("a device budget of {} is too small; {} {} bytes ({})", format_bytes(bytes),
                    least == blocks ? "mapped data and buffers now take" : "the least is", least,
                    format_bytes(least)),
        least);
  }
  const std::pair<Index, bool> before(budget_, has_own_budget_);
  std::tie(budget_, has_own_budget_) = std::pair(bytes, bytes != 0);
  const auto restore = [&] { std::tie(budget_, has_own_budget_) = before; };
  try {
    free_idle(0);
    const Index room = room_for_ranges();
    choose_ring_pages();
    // Lent pages stay until their loan ends.
    if (place_pages(room, Movable::all) || resident_bytes_ == lent_bytes()) return;
  } catch (...) {
    restore();
    throw;
  }
  restore();
  place_pages(room_for_ranges(), Movable::all);
  throw AllocationError("the host has no room for the pages that a device budget of " +
                        format_bytes(bytes) + " would spill; the budget is unchanged");
}

std::byte* DeviceMemory::reuse_block(const char* label, Index bytes, BlockUse use) {
  const auto is_own = [label](const Entry& entry) {
    return std::string_view(entry.label) == label;
  };
  idle_.sort([](const Entry& a, const Entry& b) { return a.bytes < b.bytes; });
  const auto fit = std::ranges::find_if(idle_, [&](const Entry& entry) {
    return is_own(entry) && entry.bytes >= bytes && (use != BlockUse::slots || entry.slots) &&
           (serves_any_size(use) || entry.bytes / 4 <= bytes);
  });
  if (fit != idle_.end()) {
    in_use_.splice(in_use_.end(), idle_, fit);
    return fit->data;
  }
  if (serves_any_size(use)) free_idle(0, is_own);
  return nullptr;
}

void DeviceMemory::allocate_entry(Entry& entry) {
  VirtualMemory& pages = backend_->pages();
  const Index block = entry.use == BlockUse::ring ? ring_page_bytes() : pages.granularity();
  if (entry.use != BlockUse::slots && entry.use != BlockUse::ring) {
    entry.data = backend_->allocate(MemoryKind::device, entry.bytes);
  } else if (auto memory = pages.allocate_aliasable(MemoryKind::device, entry.bytes, block)) {
    entry.slots = std::make_shared<SlotMemory>(std::move(memory));
    entry.data = pointer_to(entry.slots->addresses().begin);
  }
  if (entry.data == nullptr) return;
  report_allocation(*backend_, {entry.label, MemoryKind::device, entry.data, entry.bytes}, true);
}

DeviceMemory::Block DeviceMemory::try_allocate(const char* label, Index bytes, BlockUse use) {
  std::optional<PageLock::Exclusive> alone;
  std::unique_lock lock(mutex_);
  if (std::byte* const idle = reuse_block(label, bytes, use)) return {idle, {this}};
  std::list<Entry> fresh{{label, use, nullptr, bytes}};
  std::byte* const& data = fresh.front().data;

  // A block may take the reserve of the default budget, as nothing can take a block's place.
  const auto attempt = [&](Index overdraft = 0) {
    if (has_own_budget_ && bytes > room_for_ranges() - resident_bytes_ + overdraft) return;
    allocate_entry(fresh.front());
  };
  attempt();
  // Pages have spilled for a ring. If it and other buffers freed each other, those would move back
  // and forth in every time step.
  const auto is_ring = [](const Entry& entry) { return entry.use == BlockUse::ring; };
  const bool keeps_buffers =
      serves_any_size(use) && (use == BlockUse::ring || std::ranges::any_of(idle_, is_ring) ||
                               std::ranges::any_of(in_use_, is_ring));
  if (data == nullptr && !idle_.empty()) {
    free_idle(0, [&](const Entry& idle) { return !keeps_buffers || !serves_any_size(idle.use); });
    attempt();
  }
  const auto make_room = [&] {
    if (data != nullptr || resident_bytes_ == 0) return;
    lock_pages(lock, alone);
    // Lent pages cannot spill until their loan ends, and a loop must not fail for that.
    const Index room = room_for_ranges() - bytes;
    const Index overdraft = (use == BlockUse::buffers || use == BlockUse::mapped) && room >= 0
                                ? std::max<Index>(0, lent_bytes() - room)
                                : 0;
    if (shrink_ranges(room + overdraft, is_optional(use) ? Movable::unexposed : Movable::all))
      attempt(overdraft);
    if (overdraft > 0) is_over_budget_ = true;
  };
  make_room();
  if (data == nullptr && !idle_.empty()) {
    free_idle(0);
    attempt();
    make_room();
  }
  if (data == nullptr) return {nullptr, {this}};
  in_use_.splice(in_use_.end(), fresh);
  return {data, {this}};
}

DeviceMemory::Block DeviceMemory::try_allocate_ring(Index least, Index wanted) {
  constexpr const char* label = "millrace::page_ring";
  {
    const std::scoped_lock lock(mutex_);
    if (std::byte* const idle = reuse_block(label, least, BlockUse::ring)) return {idle, {this}};
  }
  return try_allocate(label, wanted, BlockUse::ring);
}

bool DeviceMemory::free_ring() {
  const std::scoped_lock lock(mutex_);
  const std::size_t before = idle_.size();
  free_idle(0, [](const Entry& idle) { return idle.use == BlockUse::ring; });
  return idle_.size() < before;
}

DeviceMemory::Block DeviceMemory::allocate(const char* label, Index bytes, BlockUse use) {
  if (Block block = try_allocate(label, bytes, use)) return block;
  throw AllocationError(fmt::format(
      "could not allocate {} of device memory{}; free some, or set a lower memory_limit",
      format_bytes(bytes),
      has_own_budget_ ? " within the budget of " + format_bytes(budget_) : ""));
}

const DeviceMemory::Entry& DeviceMemory::entry_of(const std::byte* block) const {
  return *std::find_if(in_use_.rbegin(), in_use_.rend(),
                       [block](const Entry& e) { return e.data == block; });
}

Index DeviceMemory::size_of(const std::byte* block) {
  const std::scoped_lock lock(mutex_);
  return entry_of(block).bytes;
}

SlotMemory& DeviceMemory::slots_of(const std::byte* block) {
  const std::scoped_lock lock(mutex_);
  return *entry_of(block).slots;
}

void DeviceMemory::free_block(const std::byte* block) noexcept {
  const std::scoped_lock lock(mutex_);
  const auto entry = std::ranges::find(in_use_, block, &Entry::data);
  const BlockUse use = entry->use;
  idle_.splice(idle_.end(), in_use_, entry);
  if (serves_any_size(use)) return;
  free_idle(use == BlockUse::solver ? 0 : budget_ / idle_divisor,
            [use](const Entry& idle) { return idle.use == use; });
}

void DeviceMemory::trim() {
  const std::scoped_lock lock(mutex_);
  free_idle(0);
  backend_->pages().trim();
}

void DeviceMemory::free_idle(Index keep, const std::function<bool(const Entry&)>& wanted) noexcept {
  const auto counted = [&](const Entry& entry) {
    return !wanted || wanted(entry) ? entry.bytes : 0;
  };
  while (sum_of(idle_, counted) > keep) {
    const auto largest = std::ranges::max_element(idle_, {}, counted);
    const Entry& entry = *largest;
    report_allocation(*backend_, {entry.label, MemoryKind::device, entry.data, entry.bytes}, false);
    if (!entry.slots) backend_->deallocate(MemoryKind::device, entry.data, entry.bytes);
    idle_.erase(largest);
    is_review_due_ = true;
  }
}

DeviceMemory::Range DeviceMemory::allocate_range(const std::string& label, Index bytes,
                                                 bool goes_first) {
  std::optional<PageLock::Exclusive> alone;
  std::unique_lock lock(mutex_);
  std::list<PagedRange> fresh;
  PagedRange& range = fresh.emplace_back(*backend_, label, bytes);
  const Index size = range.addresses().size();
  const auto free_room = [&] { return room_for_ranges() - resident_bytes_; };
  Index room = free_room();
  const auto may_go = [](const Entry& idle) { return idle.use != BlockUse::ring; };
  const Index idle =
      sum_of(idle_, [&](const Entry& entry) { return may_go(entry) ? entry.bytes : 0; });
  if (size > room && idle > 0 && (goes_first || size <= room + idle)) {
    free_idle(0, may_go);
    room = free_room();
  }
  if (size > room && goes_first) {
    lock_pages(lock, alone);
    place_pages(room_for_ranges() - size, Movable::unexposed);
    room = free_room();
  }
  if (size == 0 || !range.allocate(room)) {
    throw AllocationError(fmt::format(
        "{} needs {}, which the device and the host together cannot hold; the device has room for "
        "{}",
        named("array", label), format_bytes(bytes), format_bytes(std::max<Index>(room, 0))));
  }
  places_.emplace(&range, fresh.begin());
  ranges_.splice(ranges_.end(), fresh);
  range_bytes_ += size;
  resident_bytes_ += range.resident_bytes();
  if (!range.spilled().empty() && !has_spilled_.exchange(true)) {
    bytes_until_review_ = passes_per_review * range_bytes_;
  }
  return {&range, {this}};
}

void DeviceMemory::free_range(const PagedRange* range) noexcept {
  const std::scoped_lock lock(mutex_);
  range_bytes_ -= range->addresses().size();
  resident_bytes_ -= range->resident_bytes();
  ranges_.erase(places_.extract(range).mapped());
  has_spilled_ = resident_bytes_ < range_bytes_;
  // Pages come back only at their next use, since more ranges are often about to be freed.
  is_review_due_ = true;
}

void DeviceMemory::note_use(PagedRange& range, Index bytes) {
  if (!has_spilled_) return;
  range.passes += static_cast<double>(bytes) / static_cast<double>(range.addresses().size());
  bytes_until_review_ -= bytes;
  if (bytes_until_review_ <= 0) is_review_due_ = true;
}

void DeviceMemory::note_temporary(PagedRange& range) {
  range.passes = range.passes / 4;
  bytes_until_review_ -= range.addresses().size();
  if (bytes_until_review_ <= 0) is_review_due_ = true;
}

void DeviceMemory::review_if_due() {
  if (!is_review_due_.load(std::memory_order_relaxed) || !is_review_due_.exchange(false)) return;
  std::optional<PageLock::Exclusive> alone;
  std::unique_lock lock(mutex_);
  if (!has_spilled_ && (!has_own_budget_ || resident_bytes_ <= room_for_ranges())) return;
  lock_pages(lock, alone);
  const Index all = range_bytes_;
  if (all <= room_for_ranges() + sum_of(idle_, &Entry::bytes)) free_idle(0);
  place_pages(room_for_ranges(), Movable::unexposed);
  if (bytes_until_review_ > 0) return;
  bytes_until_review_ = passes_per_review * all;
  for (PagedRange& range : ranges_) range.passes = range.passes * decay;
}

bool DeviceMemory::shrink_ranges(Index room, Movable movable) {
  const Index fixed = sum_of(ranges_, [movable](const PagedRange& range) {
    return may_move(range, movable) ? 0 : range.resident_bytes();
  });
  return fixed <= room && (place_pages(room, Movable::unexposed) || place_pages(room, movable));
}

bool DeviceMemory::may_move(const PagedRange& range, Movable movable) {
  return range.loans == 0 && (!range.exposed || movable == Movable::all);
}

bool DeviceMemory::place_pages(Index room, Movable movable) {
  std::vector<PagedRange*> ranges;
  std::vector<PageClaim> claims;
  Index shared = room;
  for (PagedRange& range : ranges_) {
    if (!may_move(range, movable)) {
      shared -= range.resident_bytes();
      continue;
    }
    ranges.push_back(&range);
    claims.push_back({range.addresses().size(), range.resident_bytes(), cost_of(range)});
  }
  const std::vector<Index> targets = share_device(claims, shared);

  CallTransferStats moved;
  bool has_waited = false;
  const auto move = [&](PagedRange& range, Index target) {
    if (!std::exchange(has_waited, true)) backend_->pages().wait_for_device();
    // A move that throws may have moved some pages.
    const ScopeExit recount([&, before = range.resident_bytes()] {
      resident_bytes_ += range.resident_bytes() - before;
    });
    range.move_pages(target, moved);
  };
  const auto fetch = [&] {
    for (std::size_t r = 0; r < ranges.size(); ++r) {
      const Index now = ranges[r]->resident_bytes();
      if (targets[r] <= now) continue;
      const Index target = std::min(targets[r], now + room - resident_bytes_);
      if (ranges[r]->whole_pages(target) > now) move(*ranges[r], target);
    }
  };
  const auto finish = [&] {
    has_spilled_ = resident_bytes_ < range_bytes_;
    is_over_budget_ = resident_bytes_ > room;
    if (has_waited) after_moves_(moved);
  };
  try {
    // Pages leave a block at a time, so that those which come back can hand on their host memory.
    for (std::size_t r = 0; r < ranges.size(); ++r) {
      for (Index now = ranges[r]->resident_bytes(); now > targets[r];
           now = ranges[r]->resident_bytes()) {
        move(*ranges[r], std::max(targets[r], ranges[r]->last_block_begin()));
        if (ranges[r]->resident_bytes() == now) break;  // The host is full.
        fetch();
      }
    }
    fetch();
  } catch (...) {
    finish();
    throw;
  }
  finish();
  return resident_bytes_ <= room;
}

}  // namespace millrace::detail
