// Skips uploads that a write-only window makes needless, and catches up if it does not.
#include "engine/run/deferred_upload.hpp"

namespace millrace::detail {

BoxSet DeferredUpload::upload_now(const BoxSet& arrivals) {
  if (group_->transfers.first_writer < 0) return arrivals;
  BoxSet needed = skips_uploads_ ? arrivals.without(group_->transfers.deferred_upload) : arrivals;
  skipped_.push_back(arrivals.without(needed));
  return needed;
}

void DeferredUpload::check_write_mask(const Slot& slot, const Box& to_come, Queue& compute,
                                      std::byte* flag) {
  pending_.add(skipped_.front());
  skipped_.pop_front();
  const Box unfinished = group_->footprint(writer(), to_come);
  to_check_ = pending_.without(unfinished);
  pending_ = pending_.within(unfinished);
  if (to_check_.empty()) return;
  slot_ = std::make_unique<const Slot>(slot);
  flag_ = flag;
  *flag = std::byte{0};
  for (const Box& box : to_check_) compute.find_unwritten(written(box), flag);
  checked_ = compute.record_event();
}

bool DeferredUpload::poll(Queue& compute, const TransferChannel& up, const Upload& upload) {
  if (to_check_.empty()) return true;
  if (!compute.is_complete(checked_)) return false;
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

Copy DeferredUpload::written(const Box& box) const {
  const StridedArray elements = slot_->elements_of(box);
  return Copy::between(slot_->spare().elements_of(box), elements, slot_->mask_of(elements).data);
}

}  // namespace millrace::detail
