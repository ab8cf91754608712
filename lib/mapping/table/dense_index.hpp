// An index of disjoint blocks by host address.
#pragma once

#include <map>
#include <vector>

#include "mapping/table/mapped_block.hpp"

namespace millrace::detail {

/// The entries lie in sorted pages, because a tree node for each block would cost more than all the
/// other work of mapping a small array.
class DenseIndex {
 public:
  /// Returns the first block that ends after `address`, or null. It is fastest for rising
  /// addresses.
  MappedBlock* first_ending_after(Index address);
  /// Does the same search without moving the cursor, so that another thread may call it.
  [[nodiscard]] const MappedBlock* peek_first_ending_after(Index address) const;
  void insert(MappedBlock& block);
  void erase(const MappedBlock& block);
  void clear();

 private:
  struct Entry {
    Index end;
    MappedBlock* block;
  };
  /// No page is empty. A page's key is at least its last `end`, and below those of later pages.
  using Pages = std::map<Index, std::vector<Entry>>;

  /// Moves the cursor to the first entry that ends after `address`. Returns false if there is none.
  bool seek(Index address);

  Pages pages_;
  Pages::iterator page_ = pages_.end();
  std::size_t position_ = 0;
};

}  // namespace millrace::detail
