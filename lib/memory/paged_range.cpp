// Allocates the pages of an address range, and moves them between the device and the host.
#include "memory/paged_range.hpp"

#include <algorithm>
#include <bit>

#include "core/arithmetic.hpp"
#include "profiling/kokkos_tools.hpp"

namespace millrace::detail {
namespace {

/// Rounding to pages must leave little of the budget unused, but each page takes 0.4 ms to move.
constexpr Index least_pages = 64;
/// The largest page and the largest block, in units of the back end's granularity.
constexpr Index most_page_units = 16;
constexpr Index block_units = 256;

Index page_bytes_for(Index bytes, Index unit) {
  const Index units = std::clamp<Index>(bytes / unit / least_pages, 1, most_page_units);
  return unit * as_index(std::bit_floor(static_cast<std::size_t>(units)));
}

}  // namespace

PagedRange::PagedRange(Backend& backend, std::string label, Index bytes)
    : backend_(&backend),
      label_(std::move(label)),
      addresses_(backend.pages().reserve(round_up(bytes, backend.pages().granularity()))),
      page_bytes_(page_bytes_for(bytes, backend.pages().granularity())),
      block_bytes_(block_units * backend.pages().granularity()) {}

PagedRange::~PagedRange() {
  if (!addresses_.empty()) backend_->pages().release(addresses_, backed_bytes_);
}

Index PagedRange::whole_pages(Index bytes) const {
  if (bytes >= addresses_.size()) return addresses_.size();
  return std::max<Index>(bytes, 0) / page_bytes_ * page_bytes_;
}

bool PagedRange::allocate(Index resident) {
  const auto back = [&](Index end, MemoryKind kind, Index block_bytes) {
    const Interval part{addresses_.begin + backed_bytes_, addresses_.begin + end};
    if (part.empty() || backend_->pages().move({part, kind, block_bytes, false, {}})) {
      backed_bytes_ = end;
    }
  };
  back(whole_pages(resident), MemoryKind::device, block_bytes_);
  resident_ = blocks_end_ = backed_bytes_;
  back(addresses_.size(), MemoryKind::pinned, page_bytes_);
  return backed_bytes_ == addresses_.size();
}

void PagedRange::move_pages(Index resident, CallTransferStats& moved) {
  const Index wanted = whole_pages(resident);
  if (wanted < resident_) {
    // A large block leaves whole, and then the part of it that should stay comes back as pages.
    const Index cut = wanted < blocks_end_ ? wanted / block_bytes_ * block_bytes_ : wanted;
    if (!move({cut, resident_}, MemoryKind::pinned, moved)) return;
    resident_ = cut;
    blocks_end_ = std::min(blocks_end_, cut);
  }
  if (wanted > resident_ && move({resident_, wanted}, MemoryKind::device, moved))
    resident_ = wanted;
}

bool PagedRange::move(Interval offsets, MemoryKind to, CallTransferStats& moved) {
  const Interval part{addresses_.begin + offsets.begin, addresses_.begin + offsets.end};
  const std::vector<Interval> kept = [&] {
    const std::scoped_lock lock(discarded_mutex_);
    return discarded_.gaps_within(part);
  }();
  if (!backend_->pages().move({part, to, page_bytes_, true, kept})) return false;
  for (const Interval& some : kept) {
    const std::byte* const data = pointer_to(some.begin);
    report_deep_copy(*backend_, {label_, to == MemoryKind::device, data, data, some.size()});
    moved.add(label_, to == MemoryKind::device, some.size());
  }
  return true;
}

void PagedRange::discard(Interval part) {
  const std::scoped_lock lock(discarded_mutex_);
  discarded_.add(part);
  has_discarded_ = !discarded_.empty();
}

std::vector<Interval> PagedRange::discarded_within(Interval part) {
  const std::scoped_lock lock(discarded_mutex_);
  return discarded_.merged_within(part);
}

void PagedRange::revive_written() {
  const std::scoped_lock lock(discarded_mutex_);
  for (const Interval& dead : discarded_.within(addresses_)) {
    for (Index at = dead.begin; at < dead.end; at += page_bytes_) {
      const Interval page = dead.within({at, at + page_bytes_});
      if (std::count(pointer_to(page.begin), pointer_to(page.end), poison) < page.size())
        discarded_.remove(page);
    }
  }
  has_discarded_ = !discarded_.empty();
}

IntervalSet PagedRange::revive(Interval part) {
  IntervalSet revived;
  if (!has_discarded_) return revived;
  const std::scoped_lock lock(discarded_mutex_);
  for (const Interval& dead : discarded_.within(part)) revived.add(dead);
  discarded_.remove(part);
  has_discarded_ = !discarded_.empty();
  return revived;
}

}  // namespace millrace::detail
