#include "runtime/table/debt.hpp"

#include <algorithm>

namespace millrace::detail {

void Debt::add(Interval range) {
  remove(range);
  ranges_.emplace(range.begin, range.end);
}

void Debt::add(const StridedArray& section) {
  if (std::ranges::find(sections_, section) == sections_.end()) sections_.push_back(section);
}

void Debt::settle(Interval range) {
  remove(range);
  std::erase_if(sections_,
                [&](const StridedArray& own) { return range.contains(own.addresses()); });
}

void Debt::settle(const StridedArray& section) { std::erase(sections_, section); }

void Debt::remove(Interval range) {
  auto entry = ranges_.lower_bound(range.begin);
  if (entry != ranges_.begin() && std::prev(entry)->second > range.begin) --entry;
  while (entry != ranges_.end() && entry->first < range.end) {
    const auto [begin, end] = *entry;
    entry = ranges_.erase(entry);
    if (begin < range.begin) ranges_.emplace(begin, range.begin);
    if (end > range.end) ranges_.emplace(range.end, end);
  }
}

}  // namespace millrace::detail
