// Searches and updates the sorted pages of a `DenseIndex`.
#include "mapping/table/dense_index.hpp"

#include <algorithm>
#include <limits>

namespace millrace::detail {
namespace {

constexpr std::size_t page_size = 256;
/// The key of the last page, so that every appended block falls into that page.
constexpr Index last_key = std::numeric_limits<Index>::max();

}  // namespace

bool DenseIndex::seek(Index address) {
  if (page_ != pages_.end()) {
    const std::vector<Entry>& entries = page_->second;
    if (page_->first == last_key && entries.back().end <= address) return false;
    for (std::size_t at = std::max<std::size_t>(position_, 1);
         at < std::min(position_ + 2, entries.size()); ++at) {
      if (entries[at - 1].end > address || entries[at].end <= address) continue;
      position_ = at;
      return true;
    }
  }
  for (auto page = pages_.upper_bound(address); page != pages_.end(); ++page) {
    page_ = page;
    position_ =
        std::ranges::upper_bound(page->second, address, {}, &Entry::end) - page->second.begin();
    if (position_ < page->second.size()) return true;
  }
  return false;
}

MappedBlock* DenseIndex::first_ending_after(Index address) {
  return seek(address) ? page_->second[position_].block : nullptr;
}

const MappedBlock* DenseIndex::peek_first_ending_after(Index address) const {
  for (auto page = pages_.upper_bound(address); page != pages_.end(); ++page) {
    const auto entry = std::ranges::upper_bound(page->second, address, {}, &Entry::end);
    if (entry != page->second.end()) return entry->block;
  }
  return nullptr;
}

void DenseIndex::insert(MappedBlock& block) {
  const Index end = block.host.end;
  const bool appends =
      page_ != pages_.end() && page_->first == last_key && page_->second.back().end < end;
  if (!appends) page_ = pages_.lower_bound(end);
  if (page_ == pages_.end()) page_ = pages_.try_emplace(last_key).first;
  std::vector<Entry>& entries = page_->second;
  entries.insert(appends ? entries.end() : std::ranges::upper_bound(entries, end, {}, &Entry::end),
                 {end, &block});
  if (entries.size() < page_size) return;
  const auto cut = appends ? entries.end() - 1 : entries.begin() + (page_size / 2);
  pages_.emplace_hint(page_, std::prev(cut)->end, std::vector(entries.begin(), cut));
  entries.erase(entries.begin(), cut);
}

void DenseIndex::erase(const MappedBlock& block) {
  seek(block.host.begin);
  std::vector<Entry>& entries = page_->second;
  entries.erase(entries.begin() + position_);
  if (entries.empty()) page_ = pages_.erase(page_);
}

void DenseIndex::clear() {
  pages_.clear();
  page_ = pages_.end();
}

}  // namespace millrace::detail
