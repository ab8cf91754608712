#pragma once

#include <map>
#include <vector>

#include "runtime/table/block.hpp"

namespace millrace::detail {

/// Disjoint blocks in the order of their addresses. They lie in sorted pages, as a tree node for
/// each would cost more than all else that mapping a small array does.
class DenseIndex {
 public:
  [[nodiscard]] bool empty() const { return pages_.empty(); }

  /// The first block that ends after `address`, or null. Fastest for addresses in rising order.
  Block* first_ending_after(Index address);
  /// The same for any thread, as it does not remember where it looked.
  [[nodiscard]] const Block* peek_first_ending_after(Index address) const;
  void insert(Block& block);
  void erase(const Block& block);
  void clear();

 private:
  struct Entry {
    Index end;
    Block* block;
  };
  /// None is empty. A page's key is at least its last end, and before the ends of later pages.
  using Pages = std::map<Index, std::vector<Entry>>;

  /// Moves the finger to the first entry that ends after `address`; false if there is none.
  bool seek(Index address);

  Pages pages_;
  Pages::iterator page_ = pages_.end();
  std::size_t place_ = 0;
};

}  // namespace millrace::detail
