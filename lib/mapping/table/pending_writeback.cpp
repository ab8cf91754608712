// Adds and removes the strided sections of a pending write-back.
#include "mapping/table/pending_writeback.hpp"

#include <algorithm>

#include "mapping/table/mapped_block.hpp"

namespace millrace::detail {

void PendingWriteback::add(const StridedArray& section) {
  if (std::ranges::find(sections_, section) == sections_.end()) sections_.push_back(section);
}

void PendingWriteback::remove(const StridedArray& copied) {
  std::erase_if(sections_, [&](const StridedArray& own) {
    if (own == copied || !may_overlap(own, copied)) return own == copied;
    for_each_host_range(own, [&](Interval range) { ranges_.add(range); });
    return true;
  });
  if (ranges_.overlaps(copied.addresses()))
    for_each_host_range(copied, [&](Interval range) { ranges_.remove(range); });
}

}  // namespace millrace::detail
