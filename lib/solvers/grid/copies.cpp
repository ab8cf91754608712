#include "solvers/grid/copies.hpp"

namespace millrace::detail::grid {

void Copies::open(const Values& field, int count) {
  field_ = field;
  current_ = 0;
  saved_ = -1;
  const PerAxis<Index> dense{Index{domain_.y.extent} * domain_.x.extent, domain_.x.extent, 1};
  for (int b = 0; b < count; ++b) {
    if (b == 0 && field.strides.x == 1) {
      buffers_[b] = field;
      continue;
    }
    if (!memory_[b]) memory_[b] = chores_->allocate(domain_.cells());
    buffers_[b] = {memory_[b].get(), dense};
    b == 0 ? chores_->copy(domain_, field, buffers_[b])
           : chores_->frame(domain_, field, buffers_[b]);
  }
}

void Copies::close() {
  framed();
  if (current().data != field_.data) chores_->copy(domain_, current(), field_);
}

const Values& Copies::framed() {
  bool all_fixed = true;
  for (int a = 0; a < 3; ++a)
    all_fixed = all_fixed && !domain_[a].wraps() && !domain_[a].reflects();
  if (!all_fixed) chores_->frame(domain_, current(), current());
  return current();
}

const Values& Copies::writable() {
  if (current_ == saved_) {
    chores_->copy(domain_, current(), spare());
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
