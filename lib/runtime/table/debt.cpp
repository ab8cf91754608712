// Adds and removes the strided sections of a pending write-back.
#include "runtime/table/debt.hpp"

#include <algorithm>

#include "runtime/table/block.hpp"

namespace millrace::detail {

void Debt::add(const StridedArray& section) {
  if (std::ranges::find(sections_, section) == sections_.end()) sections_.push_back(section);
}

void Debt::settle(const StridedArray& copied) {
  std::erase_if(sections_, [&](const StridedArray& own) {
    if (own == copied || !may_overlap(own, copied)) return own == copied;
    for_each_host_range(own, [&](Interval range) { ranges_.add(range); });
    return true;
  });
  if (ranges_.meets(copied.addresses()))
    for_each_host_range(copied, [&](Interval range) { ranges_.remove(range); });
}

}  // namespace millrace::detail
