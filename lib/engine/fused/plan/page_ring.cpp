// Assigns the slots of a ring to pages, and reuses each slot as soon as its transfers allow.
#include "engine/fused/plan/page_ring.hpp"

#include <algorithm>
#include <deque>

namespace millrace::detail {
namespace {

/// A page is uploaded during the step before its first, and downloaded during the one after its
/// last.
void assign_slots(PageRing& ring) {
  struct FreeSlot {
    int slot;
    int after_checked = 0;
    int after_retired = 0;
  };
  std::deque<FreeSlot> idle;
  const auto take = [&] {
    if (idle.empty()) return FreeSlot{ring.slots++};
    const FreeSlot oldest = idle.front();
    idle.pop_front();
    return oldest;
  };
  const auto steps = static_cast<int>(ring.steps.size());
  for (int now = -1; now < steps; ++now) {
    for (int step = std::max(now - 2, 0); step < now; ++step) {
      for (const int p : ring.steps[step].leaving) {
        const PageRing::Page& page = ring.pages[p];
        const bool downloads = page.may_return && !page.is_resident;
        if (step == now - 1 && page.spare >= 0) idle.push_back({page.spare, step + 1});
        if (step == now - (downloads ? 2 : 1))
          idle.push_back({page.slot, step + 1, downloads ? step + 1 : 0});
      }
    }
    for (int step = std::min(now + 1, steps - 1); step >= std::max(now, 0); --step) {
      PageRing::Step& own = ring.steps[step];
      const auto take_for_launch = [&] {
        const FreeSlot slot = take();
        own.launch_after_retired = std::max(own.launch_after_retired, slot.after_retired);
        return slot.slot;
      };
      for (const int p : own.entering) {
        PageRing::Page& page = ring.pages[p];
        const bool uploads = page.has_values && !page.is_resident;
        if (step == now && page.spare >= 0) page.spare = take_for_launch();
        if (step == now && !uploads) page.slot = take_for_launch();
        if (step == now || !uploads) continue;
        const FreeSlot slot = take();
        page.slot = slot.slot;
        own.upload_after_checked = std::max(own.upload_after_checked, slot.after_checked);
        own.upload_after_retired = std::max(own.upload_after_retired, slot.after_retired);
      }
    }
  }
}

/// Sets the steps of each page, and `may_return` if a loop may write it.
void find_lifetimes(PageRing& ring, const PassShape& shape, std::span<const ArrayRole> roles,
                    std::span<const std::vector<PassLaunch>> launches) {
  for (int step = 0; step < std::ssize(launches); ++step) {
    for (const PassLaunch& launch : launches[step]) {
      for (const PassUse& use : shape.loops[launch.loop].uses) {
        if (!roles[use.array].is_streamed) continue;
        for (const Interval& part : use.touched(launch.layers)) {
          const Index end = part.empty() ? 0 : ceil_div(part.end, ring.page_bytes);
          for (Index p = part.begin / ring.page_bytes; p < end; ++p) {
            PageRing::Page& page = ring.pages[ring.first_page[use.array] + p];
            if (page.last < 0) page.first = step;
            page.last = step;
            page.may_return = page.may_return || use.writable;
          }
        }
      }
    }
  }
}

}  // namespace

PageRing::PageRing(const PassShape& shape, std::span<const ArrayRole> roles,
                   std::span<const std::vector<PassLaunch>> launches, Index bytes_of_page,
                   bool compares)
    : page_bytes(bytes_of_page), steps(launches.size()) {
  std::vector<bool> may_revive(shape.arrays.size());
  for (const PassLoop& loop : shape.loops) {
    for (const PassUse& use : loop.uses)
      may_revive[use.array] = may_revive[use.array] || use.wants_touches;
  }
  for (int a = 0; a < std::ssize(shape.arrays); ++a) {
    first_page.push_back(std::ssize(pages));
    const Index bytes = roles[a].is_streamed ? shape.arrays[a].bytes : 0;
    for (Index at = 0; at < bytes; at += page_bytes)
      pages.push_back({.array = a, .offsets = {at, std::min(at + page_bytes, bytes)}});
  }
  find_lifetimes(*this, shape, roles, launches);

  Index uploaded = 0;
  Index downloaded = 0;
  for (int p = 0; p < std::ssize(pages); ++p) {
    Page& page = pages[p];
    if (page.last < 0) continue;
    const PassArray& array = shape.arrays[page.array];
    const bool is_dead_after = roles[page.array].dead_after.gaps_within(page.offsets).empty();
    page.is_resident = page.offsets.end <= array.resident_bytes;
    page.has_values = !array.dead.gaps_within(page.offsets).empty();
    page.may_return = page.may_return && (!is_dead_after || may_revive[page.array]);
    // What a slot held before may equal what a loop writes, so a discarded page cannot be compared.
    if (compares && page.may_return && !page.is_resident && !array.dead.overlaps(page.offsets))
      page.spare = 0;
    steps[page.first].entering.push_back(p);
    steps[page.last].leaving.push_back(p);
    if (page.is_resident) continue;
    uploaded += page.has_values ? page.offsets.size() : 0;
    downloaded += page.may_return && !is_dead_after ? page.offsets.size() : 0;
  }
  link_bytes = std::max(uploaded, downloaded);
  assign_slots(*this);
}

std::vector<AliasedPart> PageRing::mapping(Index address) const {
  // A page that no step needs has slot 0, so that a stray access finds memory and can be reported.
  std::vector<AliasedPart> parts;
  for (Index offset = 0; const Page& page : pages) {
    const Index begin = address + (page.slot * page_bytes);
    if (parts.empty() || parts.back().addresses.end != begin)
      parts.push_back({{begin, begin}, offset});
    parts.back().addresses.end += page_bytes;
    offset += page_bytes;
  }
  return parts;
}

}  // namespace millrace::detail
