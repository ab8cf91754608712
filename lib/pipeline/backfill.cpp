// Skips uploads that a write-only window makes needless, and catches up if it does not.
#include "pipeline/backfill.hpp"

namespace millrace::detail {

BoxSet Backfill::admit(const BoxSet& arrivals) {
  if (group_->traffic.promiser < 0) return arrivals;
  BoxSet needed = skips_uploads_ ? arrivals.without(group_->traffic.promised) : arrivals;
  skipped_.push_back(arrivals.without(needed));
  return needed;
}

void Backfill::inspect(const Slot& slot, const Box& to_come, Queue& compute, std::byte* flag) {
  pending_.add(skipped_.front());
  skipped_.pop_front();
  const Box unfinished = group_->footprint(writer(), to_come);
  to_check_ = pending_.without(unfinished);
  pending_ = pending_.within(unfinished);
  if (to_check_.empty()) return;
  slot_ = std::make_unique<const Slot>(slot);
  flag_ = flag;
  *flag = std::byte{0};
  for (const Box& box : to_check_) compute.find_unmarked(written(box), flag);
  checked_ = compute.mark();
}

bool Backfill::poll(Queue& compute, const Channel& up, const Fetch& upload) {
  if (to_check_.empty()) return true;
  if (!compute.reached(checked_)) return false;
  if (*flag_ != std::byte{0}) {
    if (!uploaded_) {
      skips_uploads_ = false;
      upload(slot_->spare().uploads(to_check_));
      uploaded_ = up.ticket();
    }
    if (!up.done(*uploaded_)) return false;
    for (const Box& box : to_check_) {
      compute.copy(written(box));
      compute.copy(Copy::between(slot_->elements_of(box), slot_->spare().elements_of(box)));
    }
  }
  uploaded_.reset();
  to_check_ = {};
  return true;
}

Copy Backfill::written(const Box& box) const {
  const StridedArray elements = slot_->elements_of(box);
  return Copy::between(slot_->spare().elements_of(box), elements, slot_->marks_of(elements).data);
}

}  // namespace millrace::detail
