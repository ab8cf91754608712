// Finds the steps in which each page of a pass is needed, and gives it a slot for those.
#pragma once

#include "backend/virtual_memory.hpp"
#include "engine/fused/plan/pass_accesses.hpp"
#include "engine/fused/plan/pass_schedule.hpp"

namespace millrace::detail {

/// The *ring* is device memory in slots of one page. Kernels reach a streamed array through a
/// second address range, in which each page is backed by its slot. Pages that are needed in
/// different steps share a slot, so that mapping never changes, and no ghost cells are copied
/// between slots.
struct PageRing {
  struct Page {
    int array = 0;
    Interval offsets;
    /// The first and the last step that may touch it.
    int first = 0;
    int last = -1;
    /// It is copied on the device, and not over the link.
    bool is_resident = false;
    bool has_values = false;
    bool may_return = false;
    int slot = 0;
    /// The slot of a copy from which the pass tells whether the page has changed, or -1.
    int spare = -1;
  };
  struct Step {
    /// The indices of the pages whose first step this is, and of those whose last it is.
    std::vector<int> entering;
    std::vector<int> leaving;
    /// The uploads reuse slots, and so wait until this many steps are checked, and retired.
    int upload_after_checked = 0;
    int upload_after_retired = 0;
    int launch_after_retired = 0;
  };

  /// Without `compares`, each page that a loop may write counts as changed.
  PageRing(const PassShape& shape, std::span<const ArrayRole> roles,
           std::span<const std::vector<PassLaunch>> launches, Index bytes_of_page, bool compares);

  [[nodiscard]] Index bytes() const { return slots * page_bytes; }
  /// The slot behind each page of the second address range, in a ring at `address`.
  [[nodiscard]] std::vector<AliasedPart> mapping(Index address) const;

  Index page_bytes;
  int slots = 0;
  /// All pages of the streamed arrays, as they lie in the second address range.
  std::vector<Page> pages;
  /// For each array, the index of its first page.
  std::vector<Index> first_page;
  std::vector<Step> steps;
  /// The bytes that may cross the link, in its busier direction.
  Index link_bytes = 0;
};

}  // namespace millrace::detail
