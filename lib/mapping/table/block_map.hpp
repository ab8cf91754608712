// Owns the mapped blocks, and finds them by host address.
#pragma once

#include <map>
#include <mutex>
#include <span>
#include <vector>

#include "mapping/table/dense_index.hpp"
#include "memory/device_heap.hpp"

namespace millrace::detail {

/// Keeps the memory of erased blocks until their last transfer is done. The destructor frees it.
class DeferredFree {
 public:
  /// `heap` is null if the blocks' device memory does not come from a heap.
  explicit DeferredFree(DeviceHeap* heap = nullptr) : heap_(heap) {}
  DeferredFree(DeferredFree&&) = default;
  DeferredFree& operator=(DeferredFree&&) = delete;
  ~DeferredFree();

  void adopt(MappedBlock& block);

 private:
  DeviceHeap* heap_;
  std::vector<Interval> memory_;
  std::vector<std::pair<std::uint64_t, std::shared_ptr<const void>>> owners_;
};

/// No two blocks share a host byte, except that twinned blocks are indexed separately and may
/// overlap the others.
class BlockMap {
 public:
  struct Match {
    /// A block that overlaps the range that was looked up, or null.
    MappedBlock* block = nullptr;
    bool contains = false;
  };

  [[nodiscard]] bool empty() const { return count_ == 0; }
  [[nodiscard]] std::size_t size() const { return count_; }

  /// Lookups are fastest when successive ranges have rising addresses.
  Match find(Interval range);
  Match find(const StridedArray& array);
  Match find_twins(const TypeDescriptor& type, Interval range);
  /// Returns the twinned blocks of any type that overlap `range`.
  [[nodiscard]] std::vector<MappedBlock*> twinned_blocks(Interval range) const;

  /// Whether a block shares a byte with `array`. Only this function works without the table's lock.
  [[nodiscard]] bool overlaps(const StridedArray& array) const;
  /// Blocks `overlaps` while dense or strided blocks are added. Do not wait with this lock taken.
  [[nodiscard]] std::unique_lock<std::mutex> lock_index() { return std::unique_lock(index_mutex_); }

  /// The bytes of `range` outside `named` get device memory, but do not count as present.
  MappedBlock& add_dense(Interval range, Coverage named);
  MappedBlock& add_dense(Interval range);
  MappedBlock& add_strided(const StridedArray& array, Order order);
  MappedBlock& add_twinned(const TypeDescriptor& type, Interval range);
  /// Call it once for each block.
  void set_label(MappedBlock& block, const Label& label) {
    block.label_count = &*label_counts_.try_emplace(label).first;
    ++block.label_count->second;
  }
  void erase(std::span<MappedBlock* const> blocks, DeferredFree& deferred);

  /// Returns a stamp that no block has yet.
  std::uint64_t new_stamp() { return ++stamps_; }

  // NOLINTBEGIN(misc-const-correctness): a visitor may change the blocks.
  template <class Visit>
  void for_each(const Visit& visit) {
    for (PooledVector<MappedBlock>& pool : pools_) {
      for (MappedBlock& block : pool) {
        if (!block.host.empty()) visit(block);
      }
    }
  }
  // NOLINTEND(misc-const-correctness)

 private:
  MappedBlock& make(MappedBlock::Kind kind, Interval host);
  void index_as_strided(MappedBlock& block);
  Match find_strided(const StridedArray& array);

  /// These vectors never reallocate, so blocks do not move. An unused block has an empty range.
  std::vector<PooledVector<MappedBlock>> pools_;
  PooledVector<MappedBlock*> unused_;
  std::size_t count_ = 0;
  std::map<Label, std::size_t> label_counts_;

  mutable std::mutex index_mutex_;
  DenseIndex dense_;
  /// The strided blocks and the dense blocks with gaps, by first address. Their ranges may
  /// interleave. None is longer than `longest_strided_`.
  std::multimap<Index, MappedBlock*> strided_;
  Index longest_strided_ = 0;
  std::map<std::pair<const TypeDescriptor*, Index>, MappedBlock*> twinned_;
  std::uint64_t stamps_ = 0;
};

}  // namespace millrace::detail
