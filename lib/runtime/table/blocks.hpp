#pragma once

#include <map>
#include <mutex>
#include <span>
#include <vector>

#include "runtime/table/dense_index.hpp"
#include "runtime/table/heap.hpp"

namespace millrace::detail {

/// What is left of erased blocks until their last transfer is done.
class Remains {
 public:
  /// `heap` is null if the blocks' memory is not a heap's.
  explicit Remains(Heap* heap = nullptr) : heap_(heap) {}
  Remains(Remains&&) = default;
  Remains& operator=(Remains&&) = delete;
  ~Remains();

  void take(Block& block);

 private:
  Heap* heap_;
  std::vector<Interval> memory_;
  std::vector<std::pair<std::uint64_t, std::shared_ptr<const void>>> owners_;
};

/// Blocks by their host addresses. No two of them share a byte, except that twinned ones are apart
/// from the rest.
class Blocks {
 public:
  struct Match {
    /// One that shares bytes with what was sought, or null.
    Block* block = nullptr;
    bool contains = false;
  };

  [[nodiscard]] bool empty() const { return count_ == 0; }
  [[nodiscard]] std::size_t size() const { return count_; }

  /// Fastest for ranges in rising order.
  Match find(Interval range);
  Match find(const StridedArray& array);
  Match find_twins(const Type& type, Interval range);
  /// Those of any type that overlap `range`.
  [[nodiscard]] std::vector<Block*> twinned_blocks(Interval range) const;

  /// Whether a block shares a byte with `array`. Unlike the rest, it does not need the table's
  /// lock.
  [[nodiscard]] bool overlaps(const StridedArray& array) const;
  /// Keeps `overlaps` out while dense or shaped blocks are added. Nothing may wait meanwhile.
  [[nodiscard]] std::unique_lock<std::mutex> lock_index() { return std::unique_lock(index_mutex_); }

  /// What is not `named` of the range has room on the device, but is absent.
  Block& add_dense(Interval range, Coverage named);
  Block& add_dense(Interval range);
  Block& add_shaped(const StridedArray& array, Order order);
  Block& add_twinned(const Type& type, Interval range);
  /// Once for each block.
  void name(Block& block, const Label& label) {
    block.naming = &*namings_.try_emplace(label).first;
    ++block.naming->second;
  }
  void erase(std::span<Block* const> blocks, Remains& remains);

  /// Returns a stamp that no block has yet.
  std::uint64_t new_stamp() { return ++stamps_; }

  // NOLINTBEGIN(misc-const-correctness): a visitor may change the blocks.
  template <class Visit>
  void for_each(const Visit& visit) {
    for (Recycled<Block>& shelf : shelves_) {
      for (Block& block : shelf) {
        if (block.host.size() > 0) visit(block);
      }
    }
  }
  // NOLINTEND(misc-const-correctness)

 private:
  Block& make(Block::Kind kind, Interval host);
  void index_as_shaped(Block& block);
  Match find_shaped(const StridedArray& array);

  /// A shelf never grows, so blocks stay where they are. An unused one has an empty range.
  std::vector<Recycled<Block>> shelves_;
  Recycled<Block*> unused_;
  std::size_t count_ = 0;
  std::map<Label, std::size_t> namings_;

  mutable std::mutex index_mutex_;
  DenseIndex dense_;
  /// Shaped blocks, and dense ones with gaps. Their ranges of addresses may interleave. None is
  /// longer than `longest_shaped_`.
  std::multimap<Index, Block*> shaped_;
  Index longest_shaped_ = 0;
  std::map<std::pair<const Type*, Index>, Block*> twinned_;
  std::uint64_t stamps_ = 0;
};

}  // namespace millrace::detail
