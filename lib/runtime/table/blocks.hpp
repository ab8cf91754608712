#pragma once

#include <map>
#include <memory_resource>
#include <span>
#include <vector>

#include "runtime/table/block.hpp"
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

  [[nodiscard]] bool empty() const { return dense_.empty() && shaped_.empty() && twinned_.empty(); }

  /// Fastest for ranges in rising order.
  Match find(Interval range);
  Match find(const StridedArray& array);
  Match find_twins(const Type& type, Interval range);

  Block& add_dense(Interval range);
  Block& add_shaped(const StridedArray& array, Order order);
  Block& add_twinned(const Type& type, Interval range);
  void erase(std::span<Block* const> blocks, Remains& remains);

  /// Returns a stamp that no block has yet.
  std::uint64_t new_stamp() { return ++stamps_; }

  template <class Visit>
  void for_each(const Visit& visit) {
    for (auto& entry : dense_) visit(entry.second);
    for (auto& entry : shaped_) visit(entry.second);
    for (auto& entry : twinned_) visit(entry.second);
  }

 private:
  using Dense = std::pmr::map<Index, Block>;

  /// The first dense block that ends after `address`.
  Dense::iterator seek(Index address);
  Match find_shaped(const StridedArray& array);

  std::pmr::unsynchronized_pool_resource nodes_;
  Dense dense_{&nodes_};
  /// Where the last search ended.
  Dense::iterator finger_ = dense_.end();
  /// Their ranges of addresses may interleave. None is longer than `longest_shaped_`.
  std::multimap<Index, Block> shaped_;
  Index longest_shaped_ = 0;
  std::map<std::pair<const Type*, Index>, Block> twinned_;
  std::uint64_t stamps_ = 0;
};

}  // namespace millrace::detail
