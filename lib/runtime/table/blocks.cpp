#include "runtime/table/blocks.hpp"

#include <algorithm>

#include "core/arithmetic.hpp"

namespace millrace::detail {

Remains::~Remains() {
  // Inner twins go first, as they stand for parts of outer ones.
  std::ranges::sort(owners_, {}, [](const auto& owner) { return owner.first; });
  while (!owners_.empty()) owners_.pop_back();
  for (const Interval& range : memory_) heap_->give_back(range);
}

void Remains::take(Block& block) {
  if (block.extra && block.extra->owner) {
    owners_.emplace_back(block.extra->serial, std::move(block.extra->owner));
  }
  if (heap_ == nullptr || block.memory.size() == 0) return;
  if (!memory_.empty() && memory_.back().end == block.memory.begin) {
    memory_.back().end = block.memory.end;
  } else {
    memory_.push_back(block.memory);
  }
}

Blocks::Dense::iterator Blocks::seek(Index address) {
  // Stepping past the last node would climb the whole tree.
  if (dense_.empty() || dense_.rbegin()->second.host.end <= address) return dense_.end();
  if (finger_ != dense_.end() && finger_->first <= address) {
    if (address < finger_->second.host.end) return finger_;
    const auto next = std::next(finger_);
    if (address < next->second.host.end) return next->first <= address ? finger_ = next : next;
  }
  const auto after = dense_.upper_bound(address);
  if (after == dense_.begin()) return after;
  finger_ = std::prev(after);
  return address < finger_->second.host.end ? finger_ : after;
}

Blocks::Match Blocks::find(Interval range) {
  const auto dense = seek(range.begin);
  if (dense != dense_.end() && dense->first < range.end) {
    return {&dense->second, dense->second.host.contains(range)};
  }
  return shaped_.empty() ? Match{} : find_shaped(bytes_at(pointer_to(range.begin), range.size()));
}

Blocks::Match Blocks::find(const StridedArray& array) {
  const Interval range = array.addresses();
  for (auto dense = seek(range.begin); dense != dense_.end() && dense->first < range.end; ++dense) {
    Block& block = dense->second;
    if (block.host.contains(range)) return {&block, true};
    if (may_overlap(block.host_array(), array)) return {&block, false};
  }
  return find_shaped(array);
}

Blocks::Match Blocks::find_shaped(const StridedArray& array) {
  const Interval range = array.addresses();
  const auto first = shaped_.upper_bound(range.begin - longest_shaped_);
  const auto end = shaped_.lower_bound(range.end);
  // What holds an array most often starts where that does, so the search goes backwards.
  for (auto entry = shaped_.upper_bound(range.begin); entry != first;) {
    Block& block = (--entry)->second;
    if (block.translate(array)) return {&block, true};
  }
  for (auto entry = first; entry != end; ++entry) {
    if (may_overlap(entry->second.host_array(), array)) return {&entry->second, false};
  }
  return {};
}

Blocks::Match Blocks::find_twins(const Type& type, Interval range) {
  auto entry = twinned_.lower_bound({&type, range.end});
  if (entry == twinned_.begin() || (--entry)->first.first != &type) return {};
  Block& block = entry->second;
  return block.host.overlaps(range) ? Match{&block, block.host.contains(range)} : Match{};
}

Block& Blocks::add_dense(Interval range) {
  finger_ = dense_.try_emplace(seek(range.begin), range.begin);
  finger_->second.host = range;
  return finger_->second;
}

Block& Blocks::add_shaped(const StridedArray& array, Order order) {
  auto shapes = std::make_unique<std::pair<StridedArray, StridedArray>>(
      array, dense_in(order, array, nullptr));
  Block block;
  block.kind = Block::Kind::shaped;
  block.host = array.addresses();
  block.more().shapes = std::move(shapes);
  longest_shaped_ = std::max(longest_shaped_, block.host.size());
  return shaped_.emplace(array.addresses().begin, std::move(block))->second;
}

Block& Blocks::add_twinned(const Type& type, Interval range) {
  Block block;
  block.kind = Block::Kind::twinned;
  block.host = range;
  block.more().twinned = &type;
  block.more().serial = new_stamp();
  return twinned_.emplace(std::pair(&type, range.begin), std::move(block)).first->second;
}

void Blocks::erase(std::span<Block* const> blocks, Remains& remains) {
  const bool all = blocks.size() == dense_.size() + shaped_.size() + twinned_.size();
  for (Block* const block : blocks) {
    remains.take(*block);
    if (block->kind == Block::Kind::dense) {
      if (!all) finger_ = dense_.erase(seek(block->host.begin));
    } else if (block->kind == Block::Kind::twinned) {
      twinned_.erase({block->extra->twinned, block->host.begin});
    } else {
      auto entry = shaped_.lower_bound(block->host.begin);
      while (&entry->second != block) ++entry;
      shaped_.erase(entry);
    }
  }
  if (all) {
    dense_.clear();
    finger_ = dense_.end();
  }
  if (shaped_.empty()) longest_shaped_ = 0;
}

}  // namespace millrace::detail
