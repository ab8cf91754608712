#include "solvers/grid/copies.hpp"

#include "core/arithmetic.hpp"
#include "runtime/host/pages.hpp"

namespace millrace::detail::grid {

std::shared_ptr<void> Copies::allocate(Index elements) const {
  std::shared_ptr<void> memory = chores_->allocate(elements);
  // Each row of a tile lies in another small page, and would miss the TLB.
  if (setting_.on_host) prefer_huge_pages(memory.get(), elements * setting_.element_bytes);
  return memory;
}

void Copies::open(const Values& field, int count) {
  field_ = field;
  current_ = 0;
  saved_ = -1;
  const PerAxis<Index> dense{Index{setting_.domain.y.extent} * setting_.domain.x.extent,
                             setting_.domain.x.extent, 1};
  for (int b = 0; b < count; ++b) {
    if (b == 0 && field.strides.x == 1) {
      buffers_[b] = field;
      continue;
    }
    if (!memory_[b]) memory_[b] = allocate(setting_.domain.cells());
    buffers_[b] = {memory_[b].get(), dense};
    b == 0 ? chores_->copy(setting_.domain, field, buffers_[b])
           : chores_->frame(setting_.domain, field, buffers_[b]);
  }
}

void Copies::close() {
  framed();
  if (current().data != field_.data) chores_->copy(setting_.domain, current(), field_);
}

const Values& Copies::framed() {
  bool all_fixed = true;
  for (int a = 0; a < 3; ++a)
    all_fixed = all_fixed && !setting_.domain[a].wraps() && !setting_.domain[a].reflects();
  if (!all_fixed) chores_->frame(setting_.domain, current(), current());
  return current();
}

const Values& Copies::writable() {
  if (current_ == saved_) {
    chores_->copy(setting_.domain, current(), spare());
    turn();
  }
  return current();
}

int Copies::spare_number() const {
  int number = 0;
  while (number == current_ || number == saved_) ++number;
  return number;
}

}  // namespace millrace::detail::grid
