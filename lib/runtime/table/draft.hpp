#pragma once

#include <span>
#include <vector>

#include "runtime/host/recycled.hpp"
#include "runtime/table/blocks.hpp"

namespace millrace::detail {

/// The changes of one call to a set of blocks. Unless they are committed, they are undone.
class Draft {
 public:
  /// New blocks go to `own`. Those in `held` are found too, and never changed.
  Draft(Blocks& own, Heap* heap, Blocks* held = nullptr) : own_(&own), heap_(heap), held_(held) {}
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft();

  template <class Sought>
  Blocks::Match find(const Sought& sought) {
    const Blocks::Match match = held_ != nullptr ? held_->find(sought) : Blocks::Match{};
    return match.block != nullptr ? match : own_->find(sought);
  }
  /// The block that a pointer points into, or else just past; null if there is none.
  Block* find_pointee(Index address);
  Blocks::Match find_twins(const Type& type, Interval range);
  /// Among its own.
  [[nodiscard]] std::vector<Block*> twinned_blocks(Interval range) const {
    return own_->twinned_blocks(range);
  }

  [[nodiscard]] auto lock_index() { return own_->lock_index(); }
  Block& add_dense(Interval range) { return born(own_->add_dense(range)); }
  Block& add_dense(Interval range, Coverage named) {
    return born(own_->add_dense(range, std::move(named)));
  }
  Block& add_shaped(const StridedArray& array, Order order) {
    return born(own_->add_shaped(array, order));
  }
  Block& add_twinned(const Type& type, Interval range) {
    return born(own_->add_twinned(type, range));
  }
  void name(Block& block, const Label& label) { own_->name(block, label); }

  /// The new blocks, in the order they were added.
  [[nodiscard]] std::span<Block* const> fresh() const { return fresh_; }
  /// Erases all but the first `keep` of them.
  void retract(std::size_t keep);

  [[nodiscard]] bool may_change(const Block& block) const {
    return block.fresh || held_ == nullptr;
  }
  /// Call it once, before the attachments of a block change.
  void save_attachments(Block& block);
  [[nodiscard]] std::uint64_t new_stamp() { return own_->new_stamp(); }

  void commit() noexcept;

 private:
  Block& born(Block& block) { return *fresh_.emplace_back(&block); }

  Blocks* own_;
  Heap* heap_;
  Blocks* held_;
  Recycled<Block*> fresh_;
  std::vector<std::pair<Block*, Recycled<Attachment>>> saved_;
};

}  // namespace millrace::detail
