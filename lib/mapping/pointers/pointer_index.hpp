// Finds the attachments that point into a block, to update them when it is mapped or unmapped.
#pragma once

#include <set>
#include <span>
#include <utility>
#include <vector>

#include "mapping/pointers/attach.hpp"

namespace millrace::detail {

/// Most structs are mapped and unmapped with their arrays, so a block's attachments are indexed
/// only once it outlives an operation that needs the index. Entries are hints, which each search
/// checks.
class PointerIndex {
 public:
  /// Records that the attachments of `blocks` have changed.
  void mark_changed(std::span<MappedBlock* const> blocks, bool has_unlisted);

  /// Translates the unlisted pointers of existing blocks that point into the new blocks.
  void attach_to_new_blocks(Transaction& transaction, DevicePointerValues& values);
  /// Detaches the pointers into `erased` from the blocks that are still referenced.
  void detach_from(std::span<MappedBlock* const> erased, Transaction& transaction,
                   DevicePointerValues& values);

  /// Call it during the commit, before `erased` are removed from `blocks`.
  void forget(std::span<MappedBlock* const> erased, BlockMap& blocks);

 private:
  /// Indexes the changed blocks that are still referenced.
  template <class Finder>
  void index_changed_blocks(Finder& finder);
  /// Calls `visit(block, attachment)` for each `target` in `range` or at its end.
  template <class Visit>
  void for_each_into(Interval range, Transaction& transaction, const Visit& visit);

  /// The host address of each changed block that is not yet indexed.
  std::vector<Index> changed_;
  /// The `target` and the `host` address of each indexed attachment.
  std::set<std::pair<Index, Index>> pointers_;
  bool has_unlisted_ = false;
};

}  // namespace millrace::detail
