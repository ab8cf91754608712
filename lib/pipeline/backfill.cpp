#include "pipeline/backfill.hpp"

namespace millrace::detail {

BoxSet Backfill::admit(const BoxSet& arrivals) {
  if (array_->traffic.promiser < 0) return arrivals;
  BoxSet needed = trusts_ ? arrivals.without(array_->traffic.promised) : arrivals;
  skipped_.push_back(arrivals.without(needed));
  return needed;
}

void Backfill::inspect(const Slot& slot, const Box& to_come, Queue& compute, std::byte* flag) {
  open_.add(skipped_.front());
  skipped_.pop_front();
  const Box unfinished = array_->footprint(promiser(), to_come);
  due_ = open_.without(unfinished);
  open_ = open_.within(unfinished);
  if (due_.empty()) return;
  slot_ = std::make_unique<const Slot>(slot);
  flag_ = flag;
  *flag = std::byte{0};
  for (const Box& box : due_) compute.find_unmarked(written(box), flag);
  inspected_ = compute.mark();
}

bool Backfill::poll(Queue& compute, const Channel& up, const Fetch& fetch) {
  if (due_.empty()) return true;
  if (!compute.reached(inspected_)) return false;
  if (*flag_ != std::byte{0}) {
    if (!fetched_) {
      trusts_ = false;
      fetch(slot_->spare().uploads(due_));
      fetched_ = up.ticket();
    }
    if (!up.done(*fetched_)) return false;
    for (const Box& box : due_) {
      compute.copy(written(box));
      compute.copy(Copy::between(slot_->elements_of(box), slot_->spare().elements_of(box)));
    }
  }
  fetched_.reset();
  due_ = {};
  return true;
}

Copy Backfill::written(const Box& box) const {
  const StridedArray elements = slot_->elements_of(box);
  return Copy::between(slot_->spare().elements_of(box), elements, slot_->marks_of(elements).data);
}

}  // namespace millrace::detail
