// Looks up blocks during a `Transaction`, and commits it or rolls it back.
#include "runtime/table/draft.hpp"

namespace millrace::detail {

Draft::~Draft() {
  for (auto& [block, attachments] : saved_) block->more().attachments = std::move(attachments);
  retract(0);
}

Block* Draft::find_pointee(Index address) {
  if (address <= 0 || address >= huge) return nullptr;
  if (Block* const block = find(Interval{address, address + 1}).block) return block;
  Block* const before = find(Interval{address - 1, address}).block;
  return before != nullptr && before->kind == Block::Kind::dense ? before : nullptr;
}

Blocks::Match Draft::find_twins(const Type& type, Interval range) {
  const Blocks::Match match = outer_ != nullptr ? outer_->find_twins(type, range) : Blocks::Match{};
  return match.block != nullptr ? match : own_->find_twins(type, range);
}

void Draft::retract(std::size_t keep) {
  Remains deferred(heap_);
  own_->erase(fresh().subspan(keep), deferred);
  fresh_.resize(keep);
}

void Draft::save_attachments(Block& block) {
  if (!block.fresh) saved_.emplace_back(&block, block.more().attachments);
}

void Draft::commit() noexcept {
  for (Block* const block : fresh_) block->fresh = false;
  fresh_.clear();
  saved_.clear();
}

}  // namespace millrace::detail
