// Adds, finds and erases the blocks of a `BlockMap`.
#include "mapping/table/block_map.hpp"

#include <algorithm>

#include "core/arithmetic.hpp"

namespace millrace::detail {
namespace {

/// The block must be strided or have gaps.
bool shares_a_byte(const MappedBlock& block, const StridedArray& array) {
  return block.has_gaps() ? block.extra->named.overlaps(array)
                          : may_overlap(block.extra->shapes->first, array);
}

}  // namespace

DeferredFree::~DeferredFree() {
  // Inner twins are destroyed first, because they stand for members of outer twins.
  std::ranges::sort(owners_, {}, [](const auto& owner) { return owner.first; });
  while (!owners_.empty()) owners_.pop_back();
  for (const Interval& range : memory_) heap_->deallocate(range);
}

void DeferredFree::adopt(MappedBlock& block) {
  if (block.extra && block.extra->owner) {
    owners_.emplace_back(block.extra->serial, std::move(block.extra->owner));
  }
  const Interval memory = block.memory();
  if (heap_ == nullptr || memory.empty()) return;
  if (!memory_.empty() && memory_.back().end == memory.begin) {
    memory_.back().end = memory.end;
  } else {
    memory_.push_back(memory);
  }
}

BlockMap::Match BlockMap::find(Interval range) {
  MappedBlock* const dense = dense_.first_ending_after(range.begin);
  if (dense != nullptr && dense->host.begin < range.end)
    return {dense, dense->host.contains(range)};
  return strided_.empty() ? Match{} : find_strided(bytes_at(pointer_to(range.begin), range.size()));
}

BlockMap::Match BlockMap::find(const StridedArray& array) {
  const Interval range = array.addresses();
  for (MappedBlock* dense = dense_.first_ending_after(range.begin);
       dense != nullptr && dense->host.begin < range.end;
       dense = dense_.first_ending_after(dense->host.end)) {
    if (dense->host.contains(range)) return {dense, true};
    if (may_overlap(dense->host_array(), array)) return {dense, false};
  }
  return find_strided(array);
}

BlockMap::Match BlockMap::find_strided(const StridedArray& array) {
  const Interval range = array.addresses();
  const auto first = strided_.upper_bound(range.begin - longest_strided_);
  const auto end = strided_.lower_bound(range.end);
  // The block that contains an array usually starts where the array does, so search backwards.
  for (auto entry = strided_.upper_bound(range.begin); entry != first;) {
    MappedBlock* const block = (--entry)->second;
    if (block->translate(array) && (!block->has_gaps() || block->extra->named.contains(array)))
      return {block, true};
  }
  for (auto entry = first; entry != end; ++entry) {
    if (shares_a_byte(*entry->second, array)) return {entry->second, false};
  }
  return {};
}

bool BlockMap::overlaps(const StridedArray& array) const {
  const std::scoped_lock lock(index_mutex_);
  const Interval range = array.addresses();
  for (const MappedBlock* dense = dense_.peek_first_ending_after(range.begin);
       dense != nullptr && dense->host.begin < range.end;
       dense = dense_.peek_first_ending_after(dense->host.end)) {
    if (may_overlap(bytes_at(pointer_to(dense->host.begin), dense->host.size()), array))
      return true;
  }
  return std::any_of(strided_.upper_bound(range.begin - longest_strided_),
                     strided_.lower_bound(range.end),
                     [&](const auto& entry) { return shares_a_byte(*entry.second, array); });
}

BlockMap::Match BlockMap::find_twins(const TypeDescriptor& type, Interval range) {
  auto entry = twinned_.lower_bound({&type, range.end});
  if (entry == twinned_.begin() || std::prev(entry)->first.first != &type) return {};
  MappedBlock& block = *std::prev(entry)->second;
  return block.host.overlaps(range) ? Match{&block, block.host.contains(range)} : Match{};
}

std::vector<MappedBlock*> BlockMap::twinned_blocks(Interval range) const {
  std::vector<MappedBlock*> found;
  for (auto first = twinned_.begin(); first != twinned_.end();) {
    const TypeDescriptor* const type = first->first.first;
    for (auto entry = twinned_.lower_bound({type, range.end}); entry != first;) {
      MappedBlock* const block = (--entry)->second;
      if (!block->host.overlaps(range)) break;
      found.push_back(block);
    }
    first = twinned_.upper_bound({type, huge});
  }
  return found;
}

MappedBlock& BlockMap::make(MappedBlock::Kind kind, Interval host) {
  constexpr std::size_t smallest_pool = 8;
  if (unused_.empty() && (pools_.empty() || pools_.back().size() == pools_.back().capacity())) {
    pools_.emplace_back().reserve(std::max(count_, smallest_pool));
  }
  MappedBlock& block = unused_.empty() ? pools_.back().emplace_back() : *unused_.back();
  if (!unused_.empty()) unused_.pop_back();
  ++count_;
  block.kind = kind;
  block.host = host;
  return block;
}

MappedBlock& BlockMap::add_dense(Interval range) {
  MappedBlock& block = make(MappedBlock::Kind::dense, range);
  dense_.insert(block);
  return block;
}

MappedBlock& BlockMap::add_strided(const StridedArray& array, Order order) {
  MappedBlock& block = make(MappedBlock::Kind::strided, array.addresses());
  block.get_extra().shapes = std::make_unique<std::pair<StridedArray, StridedArray>>(
      array, dense_in(order, array, nullptr));
  index_as_strided(block);
  return block;
}

MappedBlock& BlockMap::add_dense(Interval range, Coverage named) {
  MappedBlock& block = make(MappedBlock::Kind::dense, range);
  block.get_extra().named = std::move(named);
  index_as_strided(block);
  return block;
}

void BlockMap::index_as_strided(MappedBlock& block) {
  longest_strided_ = std::max(longest_strided_, block.host.size());
  strided_.emplace(block.host.begin, &block);
}

MappedBlock& BlockMap::add_twinned(const TypeDescriptor& type, Interval range) {
  MappedBlock& block = make(MappedBlock::Kind::twinned, range);
  block.get_extra().twinned = &type;
  block.get_extra().serial = new_stamp();
  twinned_.emplace(std::pair(&type, range.begin), &block);
  return block;
}

void BlockMap::erase(std::span<MappedBlock* const> blocks, DeferredFree& deferred) {
  if (blocks.empty()) return;
  const auto lock = lock_index();
  count_ -= blocks.size();
  for (MappedBlock* const block : blocks) {
    deferred.adopt(*block);
    if (count_ == 0) continue;
    if (block->label_count != nullptr && --block->label_count->second == 0)
      label_counts_.erase(label_counts_.find(block->label()));
    if (block->kind == MappedBlock::Kind::dense && !block->has_gaps()) {
      dense_.erase(*block);
    } else if (block->kind == MappedBlock::Kind::twinned) {
      twinned_.erase({block->extra->twinned, block->host.begin});
    } else {
      auto entry = strided_.lower_bound(block->host.begin);
      while (entry->second != block) ++entry;
      strided_.erase(entry);
    }
    *block = MappedBlock();
  }
  if (count_ > 0) {
    // The order is reversed so that the blocks are reused in their original order.
    unused_.insert(unused_.end(), blocks.rbegin(), blocks.rend());
  } else {
    label_counts_.clear();
    dense_.clear();
    strided_.clear();
    twinned_.clear();
    pools_.clear();
    unused_.clear();
  }
  if (strided_.empty()) longest_strided_ = 0;
}

}  // namespace millrace::detail
