// Skips the upload of elements that a write-only window assigns before a later stage reads them.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>

#include "engine/run/slot.hpp"
#include "transfer/transfer_channel.hpp"

namespace millrace::detail {

/// The later stage must see the host's value wherever nothing was assigned, so the write mask is
/// checked between the two stages. If it has gaps, the skipped elements are uploaded after all, and
/// later steps skip nothing.
class DeferredUpload {
 public:
  using Upload = std::function<void(const std::vector<Copy>&)>;

  explicit DeferredUpload(const AliasGroup& group) : group_(&group) {}

  /// Returns the part of `arrivals`, the elements new to the next step, that cannot be skipped.
  BoxSet upload_now(const BoxSet& arrivals);

  /// Whether `check_write_mask` must follow the launch of `stage` in every step.
  [[nodiscard]] bool follows_stage(int stage) const {
    return group_->transfers.first_writer >= 0 && writer().stage == stage;
  }
  /// Starts the check. `to_come` is the stage's later iterations. `flag` is in pinned memory.
  void check_write_mask(const Slot& slot, const Box& to_come, Queue& compute, std::byte* flag);

  /// Advances the check and any late upload. Returns true once the next stage may be launched.
  bool poll(Queue& compute, const TransferChannel& up, const Upload& upload);

 private:
  [[nodiscard]] const StageAccess& writer() const {
    return group_->members[group_->transfers.first_writer];
  }
  /// The copy of the assigned elements of `box` over the host's values in the spare slot.
  [[nodiscard]] Copy written(const Box& box) const;

  const AliasGroup* group_;
  bool skips_uploads_ = true;
  /// The skipped elements of each step that has not been launched yet.
  std::deque<BoxSet> skipped_;
  /// Skipped elements of earlier steps that the writer may still assign.
  BoxSet pending_;

  /// Skipped elements that the writer has passed, while they are being checked or uploaded.
  BoxSet to_check_;
  std::unique_ptr<const Slot> slot_;
  const std::byte* flag_ = nullptr;
  Queue::Event checked_ = 0;
  std::optional<TransferChannel::Ticket> uploaded_;
};

}  // namespace millrace::detail
