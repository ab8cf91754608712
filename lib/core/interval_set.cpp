// Adds, removes and looks up the intervals of an `IntervalSet`.
#include "core/interval_set.hpp"

#include <algorithm>

namespace millrace::detail {

IntervalSet::Ends::const_iterator IntervalSet::first_ending_after(Index address) const {
  const auto after = ends_.upper_bound(address);
  return after != ends_.begin() && std::prev(after)->second > address ? std::prev(after) : after;
}

void IntervalSet::add(Interval range) {
  if (range.empty()) return;
  if (!ends_.empty() && ends_.rbegin()->second > range.begin) remove(range);
  ends_.emplace_hint(ends_.end(), range.begin, range.end);
}

void IntervalSet::remove(Interval range) {
  if (range.empty()) return;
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

std::vector<Interval> IntervalSet::merged_within(Interval range) const {
  std::vector<Interval> runs;
  for (const Interval& part : within(range)) {
    if (runs.empty() || runs.back().end < part.begin) runs.push_back(part);
    runs.back().end = part.end;
  }
  return runs;
}

std::vector<Interval> IntervalSet::gaps_within(Interval range) const {
  std::vector<Interval> gaps;
  for (const Interval& part : within(range)) {
    if (range.begin < part.begin) gaps.push_back({range.begin, part.begin});
    range.begin = part.end;
  }
  if (!range.empty()) gaps.push_back(range);
  return gaps;
}

Index IntervalSet::size_within(Interval range) const {
  Index size = 0;
  for (const Interval& part : within(range)) size += part.size();
  return size;
}

}  // namespace millrace::detail
