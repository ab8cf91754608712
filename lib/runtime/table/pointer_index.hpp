#pragma once

#include <set>
#include <span>
#include <utility>
#include <vector>

#include "runtime/table/attach.hpp"

namespace millrace::detail {

/// Finds the attachments that lead to a block, so that they can follow it as it arrives or leaves.
///
/// Most structs come and go with their arrays. So the attachments of a block are indexed only when
/// it has outlived a call that needed the index. Entries are hints, which each search verifies.
class PointerIndex {
 public:
  /// Notes that the attachments of `blocks` have changed.
  void note(std::span<Block* const> blocks, bool has_unlisted);

  /// Translates the unlisted pointers of older blocks that lead into the new blocks of `draft`.
  void attach_to_new_blocks(Draft& draft, Images& images);
  /// Detaches the pointers that lead from blocks with holders into `dying`.
  void detach_from(std::span<Block* const> dying, Draft& draft, Images& images);

  /// Call it at a commit, before `dying` are erased from `blocks`.
  void forget(std::span<Block* const> dying, Blocks& blocks);

 private:
  /// Indexes the noted blocks that have holders.
  template <class Finder>
  void catch_up(Finder& finder);
  /// Calls `visit(block, attachment)` for those with a `target` in or at the end of `range`.
  template <class Visit>
  void for_each_into(Interval range, Draft& draft, const Visit& visit);

  /// Where each noted block starts on the host.
  std::vector<Index> noted_;
  /// The `target` and the `host` of attachments.
  std::set<std::pair<Index, Index>> pointers_;
  bool has_unlisted_ = false;
};

}  // namespace millrace::detail
