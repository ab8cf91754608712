// The changes of one operation to a `BlockMap`, which are rolled back unless they are committed.
#pragma once

#include <span>
#include <vector>

#include "runtime/host/recycled.hpp"
#include "runtime/table/blocks.hpp"

namespace millrace::detail {

class Draft {
 public:
  /// New blocks are added to `own`. Lookups also find the blocks of `outer`, which never change.
  Draft(Blocks& own, Heap* heap, Blocks* outer = nullptr)
      : own_(&own), heap_(heap), outer_(outer) {}
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft();

  template <class Sought>
  Blocks::Match find(const Sought& sought) {
    const Blocks::Match match = outer_ != nullptr ? outer_->find(sought) : Blocks::Match{};
    return match.block != nullptr ? match : own_->find(sought);
  }
  /// Returns the block that a pointer points into, or else just past, or else null.
  Block* find_pointee(Index address);
  Blocks::Match find_twins(const Type& type, Interval range);
  /// Searches only `own`, not `outer`.
  [[nodiscard]] std::vector<Block*> twinned_blocks(Interval range) const {
    return own_->twinned_blocks(range);
  }

  [[nodiscard]] auto lock_index() { return own_->lock_index(); }
  Block& add_dense(Interval range) { return record_new(own_->add_dense(range)); }
  Block& add_dense(Interval range, Coverage named) {
    return record_new(own_->add_dense(range, std::move(named)));
  }
  Block& add_shaped(const StridedArray& array, Order order) {
    return record_new(own_->add_shaped(array, order));
  }
  Block& add_twinned(const Type& type, Interval range) {
    return record_new(own_->add_twinned(type, range));
  }
  void name(Block& block, const Label& label) { own_->name(block, label); }

  /// Returns the new blocks, in the order in which they were added.
  [[nodiscard]] std::span<Block* const> fresh() const { return fresh_; }
  /// Erases all new blocks except the first `keep`.
  void retract(std::size_t keep);

  [[nodiscard]] bool may_change(const Block& block) const {
    return block.fresh || outer_ == nullptr;
  }
  /// Saves the attachments of `block` for a rollback. Call it once, before they change.
  void save_attachments(Block& block);
  [[nodiscard]] std::uint64_t new_stamp() { return own_->new_stamp(); }

  void commit() noexcept;

 private:
  Block& record_new(Block& block) { return *fresh_.emplace_back(&block); }

  Blocks* own_;
  Heap* heap_;
  Blocks* outer_;
  Recycled<Block*> fresh_;
  std::vector<std::pair<Block*, Recycled<Attachment>>> saved_;
};

}  // namespace millrace::detail
