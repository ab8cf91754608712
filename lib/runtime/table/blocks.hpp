// Owns the mapped blocks, and finds them by host address.
#pragma once

#include <map>
#include <mutex>
#include <span>
#include <vector>

#include "runtime/table/dense_index.hpp"
#include "runtime/table/heap.hpp"

namespace millrace::detail {

/// Keeps the memory of erased blocks until their last transfer is done. The destructor frees it.
class Remains {
 public:
  /// `heap` is null if the blocks' device memory does not come from a heap.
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

/// No two blocks share a host byte, except that twinned blocks are indexed separately and may
/// overlap the others.
class Blocks {
 public:
  struct Match {
    /// A block that overlaps the range that was looked up, or null.
    Block* block = nullptr;
    bool contains = false;
  };

  [[nodiscard]] bool empty() const { return count_ == 0; }
  [[nodiscard]] std::size_t size() const { return count_; }

  /// Lookups are fastest when successive ranges have rising addresses.
  Match find(Interval range);
  Match find(const StridedArray& array);
  Match find_twins(const Type& type, Interval range);
  /// Returns the twinned blocks of any type that overlap `range`.
  [[nodiscard]] std::vector<Block*> twinned_blocks(Interval range) const;

  /// Whether a block shares a byte with `array`. Only this function works without the table's lock.
  [[nodiscard]] bool overlaps(const StridedArray& array) const;
  /// Blocks `overlaps` while dense or strided blocks are added. Do not wait with this lock taken.
  [[nodiscard]] std::unique_lock<std::mutex> lock_index() { return std::unique_lock(index_mutex_); }

  /// The bytes of `range` outside `named` get device memory, but do not count as present.
  Block& add_dense(Interval range, Coverage named);
  Block& add_dense(Interval range);
  Block& add_shaped(const StridedArray& array, Order order);
  Block& add_twinned(const Type& type, Interval range);
  /// Call it once for each block.
  void name(Block& block, const Label& label) {
    block.naming = &*label_counts_.try_emplace(label).first;
    ++block.naming->second;
  }
  void erase(std::span<Block* const> blocks, Remains& deferred);

  /// Returns a stamp that no block has yet.
  std::uint64_t new_stamp() { return ++stamps_; }

  // NOLINTBEGIN(misc-const-correctness): a visitor may change the blocks.
  template <class Visit>
  void for_each(const Visit& visit) {
    for (Recycled<Block>& pool : pools_) {
      for (Block& block : pool) {
        if (block.host.size() > 0) visit(block);
      }
    }
  }
  // NOLINTEND(misc-const-correctness)

 private:
  Block& make(Block::Kind kind, Interval host);
  void index_as_strided(Block& block);
  Match find_strided(const StridedArray& array);

  /// These vectors never reallocate, so blocks do not move. An unused block has an empty range.
  std::vector<Recycled<Block>> pools_;
  Recycled<Block*> unused_;
  std::size_t count_ = 0;
  std::map<Label, std::size_t> label_counts_;

  mutable std::mutex index_mutex_;
  DenseIndex dense_;
  /// The strided blocks and the dense blocks with gaps, by first address. Their ranges may
  /// interleave. None is longer than `longest_strided_`.
  std::multimap<Index, Block*> strided_;
  Index longest_strided_ = 0;
  std::map<std::pair<const Type*, Index>, Block*> twinned_;
  std::uint64_t stamps_ = 0;
};

}  // namespace millrace::detail
