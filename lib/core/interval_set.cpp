// Adds, removes and looks up the intervals of an `IntervalSet`.
#include "core/interval_set.hpp"

#include <algorithm>

namespace millrace::detail {

IntervalSet::Ends::const_iterator IntervalSet::first_ending_after(Index address) const {
  const auto after = ends_.upper_bound(address);
  return after != ends_.begin() && std::prev(after)->second > address ? std::prev(after) : after;
}

void IntervalSet::add(Interval range) {
  if (!ends_.empty() && ends_.rbegin()->second > range.begin) remove(range);
  ends_.emplace_hint(ends_.end(), range.begin, range.end);
}

void IntervalSet::remove(Interval range) {
  for (auto entry = first_ending_after(range.begin);
       entry != ends_.end() && entry->first < range.end;) {
    const auto [begin, end] = *entry;
    entry = ends_.erase(entry);
    if (begin < range.begin) ends_.emplace(begin, range.begin);
    if (end > range.end) ends_.emplace(range.end, end);
  }
}

bool IntervalSet::overlaps(Interval range) const {
  const auto entry = first_ending_after(range.begin);
  return entry != ends_.end() && entry->first < range.end;
}

std::vector<Interval> IntervalSet::within(Interval range) const {
  std::vector<Interval> parts;
  for (auto entry = first_ending_after(range.begin);
       entry != ends_.end() && entry->first < range.end; ++entry) {
    parts.push_back({std::max(entry->first, range.begin), std::min(entry->second, range.end)});
  }
  return parts;
}

}  // namespace millrace::detail
