// Builds the `PointerIndex` lazily, and attaches or detaches the pointers that it finds.
#include "mapping/pointers/pointer_index.hpp"

#include <algorithm>

namespace millrace::detail {

void PointerIndex::mark_changed(std::span<MappedBlock* const> blocks, bool has_unlisted) {
  has_unlisted_ = has_unlisted_ || has_unlisted;
  for (MappedBlock* const block : blocks) {
    if (!block->unindexed) changed_.push_back(block->host.begin);
    block->unindexed = true;
  }
}

template <class Finder>
void PointerIndex::index_changed_blocks(Finder& finder) {
  std::erase_if(changed_, [&](Index first) {
    MappedBlock* const block = finder.find(Interval{first, first + 1}).block;
    if (block == nullptr || !block->unindexed) return true;
    // Keep it listed, because the operation that dropped its references may still be rolled back.
    if (block->ref_count == 0) return false;
    for (const Attachment& one : block->attachments()) {
      if (one.target != 0) pointers_.emplace(one.target, one.host);
    }
    block->unindexed = false;
    return true;
  });
}

template <class Visit>
void PointerIndex::for_each_into(Interval range, Transaction& transaction, const Visit& visit) {
  for (auto entry = pointers_.lower_bound({range.begin, 0});
       entry != pointers_.end() && entry->first <= range.end;) {
    const auto [target, host] = *entry;
    MappedBlock* const block = transaction.find(Interval{host, host + 1}).block;
    Attachment* const attachment = block != nullptr ? block->attachment_at(host) : nullptr;
    if (attachment == nullptr || attachment->target != target) {
      entry = pointers_.erase(entry);
      continue;
    }
    if (block->ref_count > 0) visit(*block, *attachment);
    ++entry;
  }
}

void PointerIndex::attach_to_new_blocks(Transaction& transaction, DevicePointerValues& values) {
  if (!has_unlisted_ || transaction.fresh().empty()) return;
  index_changed_blocks(transaction);
  for (MappedBlock* const target : transaction.fresh()) {
    if (target->kind != MappedBlock::Kind::dense) continue;
    for_each_into(target->host, transaction, [&](MappedBlock& block, Attachment& attachment) {
      const bool is_translated = static_cast<Index>(attachment.fingerprint) != attachment.target;
      if (!attachment.unlisted || is_translated ||
          transaction.find_pointee(attachment.target) != target)
        return;
      values.begin_change(block, transaction);
      values.set(attachment, attachment.target + target->shift());
      target->pointed_at = true;
    });
  }
}

void PointerIndex::detach_from(std::span<MappedBlock* const> erased, Transaction& transaction,
                               DevicePointerValues& values) {
  if (std::ranges::none_of(erased, [](const MappedBlock* block) { return block->pointed_at; }))
    return;
  index_changed_blocks(transaction);
  if (pointers_.empty()) return;
  for (const MappedBlock* const target : erased) {
    if (!target->pointed_at) continue;
    for_each_into(target->host, transaction, [&](MappedBlock& block, Attachment& attachment) {
      const Index shift = static_cast<Index>(attachment.fingerprint) - attachment.target;
      if (attachment.unlisted ? shift != target->shift() : attachment.target != target->host.begin)
        return;
      values.begin_change(block, transaction);
      detach(attachment, values);
    });
  }
}

void PointerIndex::forget(std::span<MappedBlock* const> erased, BlockMap& blocks) {
  if (erased.size() == blocks.size()) {
    *this = {};
    return;
  }
  for (MappedBlock* const block : erased) {
    block->unindexed = false;
    if (pointers_.empty()) continue;
    for (const Attachment& one : block->attachments()) pointers_.erase({one.target, one.host});
  }
  // By now most of the listed blocks have been erased, so shorten the list.
  if (changed_.size() > 4 * blocks.size()) index_changed_blocks(blocks);
}

}  // namespace millrace::detail
