// Adds and removes the strided sections of a pending write-back.
#include "runtime/table/debt.hpp"

#include <algorithm>

#include "core/arithmetic.hpp"
#include "runtime/host/strided_copy.hpp"

namespace millrace::detail {

void Debt::add(const StridedArray& section) {
  if (std::ranges::find(sections_, section) == sections_.end()) sections_.push_back(section);
}

void Debt::settle(const StridedArray& copied) {
  const auto for_each_range = [](const StridedArray& array, const auto& visit) {
    for_each_run(Copy::between(array, array), [&](Index offset, Index, Index bytes) {
      visit(Interval{address_of(array.data) + offset, address_of(array.data) + offset + bytes});
    });
  };
  std::erase_if(sections_, [&](const StridedArray& own) {
    if (own == copied || !may_overlap(own, copied)) return own == copied;
    for_each_range(own, [&](Interval range) { ranges_.add(range); });
    return true;
  });
  if (ranges_.meets(copied.addresses()))
    for_each_range(copied, [&](Interval range) { ranges_.remove(range); });
}

}  // namespace millrace::detail
