// The changes of one operation to a `BlockMap`, which are rolled back unless they are committed.
#pragma once

#include <span>
#include <vector>

#include "mapping/table/block_map.hpp"
#include "runtime/caching_allocator.hpp"

namespace millrace::detail {

class Transaction {
 public:
  /// New blocks are added to `own`. Lookups also find the blocks of `outer`, which never change.
  Transaction(BlockMap& own, DeviceHeap* heap, BlockMap* outer = nullptr)
      : own_(&own), heap_(heap), outer_(outer) {}
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction();

  template <class Sought>
  BlockMap::Match find(const Sought& sought) {
    const BlockMap::Match match = outer_ != nullptr ? outer_->find(sought) : BlockMap::Match{};
    return match.block != nullptr ? match : own_->find(sought);
  }
  /// Returns the block that a pointer points into, or else just past, or else null.
  MappedBlock* find_pointee(Index address);
  BlockMap::Match find_twins(const TypeDescriptor& type, Interval range);
  /// Searches only `own`, not `outer`.
  [[nodiscard]] std::vector<MappedBlock*> twinned_blocks(Interval range) const {
    return own_->twinned_blocks(range);
  }

  [[nodiscard]] auto lock_index() { return own_->lock_index(); }
  MappedBlock& add_dense(Interval range) { return record_new(own_->add_dense(range)); }
  MappedBlock& add_dense(Interval range, Coverage named) {
    return record_new(own_->add_dense(range, std::move(named)));
  }
  MappedBlock& add_strided(const StridedArray& array, Order order) {
    return record_new(own_->add_strided(array, order));
  }
  MappedBlock& add_twinned(const TypeDescriptor& type, Interval range) {
    return record_new(own_->add_twinned(type, range));
  }
  void set_label(MappedBlock& block, const Label& label) { own_->set_label(block, label); }

  /// Returns the new blocks, in the order in which they were added.
  [[nodiscard]] std::span<MappedBlock* const> fresh() const { return fresh_; }
  /// Erases all new blocks except the first `keep`.
  void roll_back_to(std::size_t keep);

  [[nodiscard]] bool may_change(const MappedBlock& block) const {
    return block.fresh || outer_ == nullptr;
  }
  /// Saves the attachments of `block` for a rollback. Call it once, before they change.
  void save_attachments(MappedBlock& block);
  [[nodiscard]] std::uint64_t new_stamp() { return own_->new_stamp(); }

  void commit() noexcept;

 private:
  MappedBlock& record_new(MappedBlock& block) { return *fresh_.emplace_back(&block); }

  BlockMap* own_;
  DeviceHeap* heap_;
  BlockMap* outer_;
  PooledVector<MappedBlock*> fresh_;
  std::vector<std::pair<MappedBlock*, PooledVector<Attachment>>> saved_;
};

}  // namespace millrace::detail
