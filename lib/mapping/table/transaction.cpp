// Looks up blocks during a `Transaction`, and commits it or rolls it back.
#include "mapping/table/transaction.hpp"

namespace millrace::detail {

Transaction::~Transaction() {
  for (auto& [block, attachments] : saved_) block->get_extra().attachments = std::move(attachments);
  roll_back_to(0);
}

MappedBlock* Transaction::find_pointee(Index address) {
  if (address <= 0 || address >= huge) return nullptr;
  if (MappedBlock* const block = find(Interval{address, address + 1}).block) return block;
  MappedBlock* const before = find(Interval{address - 1, address}).block;
  return before != nullptr && before->kind == MappedBlock::Kind::dense ? before : nullptr;
}

BlockMap::Match Transaction::find_twins(const TypeDescriptor& type, Interval range) {
  const BlockMap::Match match =
      outer_ != nullptr ? outer_->find_twins(type, range) : BlockMap::Match{};
  return match.block != nullptr ? match : own_->find_twins(type, range);
}

void Transaction::roll_back_to(std::size_t keep) {
  DeferredFree deferred(heap_);
  own_->erase(fresh().subspan(keep), deferred);
  fresh_.resize(keep);
}

void Transaction::save_attachments(MappedBlock& block) {
  if (!block.fresh) saved_.emplace_back(&block, block.get_extra().attachments);
}

void Transaction::commit() noexcept {
  for (MappedBlock* const block : fresh_) block->fresh = false;
  fresh_.clear();
  saved_.clear();
}

}  // namespace millrace::detail
