// Skips the upload of elements that a write-only window assigns before a later stage reads them.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>

#include "pipeline/slot.hpp"
#include "runtime/channel.hpp"

namespace millrace::detail {

/// The later stage must see the host's value wherever nothing was assigned, so the write mask is
/// checked between the two stages. If it has gaps, the skipped elements are uploaded after all, and
/// later steps skip nothing.
class Backfill {
 public:
  using Fetch = std::function<void(const std::vector<Copy>&)>;

  explicit Backfill(const JobArray& group) : group_(&group) {}

  /// Returns the part of `arrivals`, the elements new to the next step, that cannot be skipped.
  BoxSet admit(const BoxSet& arrivals);

  /// Whether `check_write_mask` must follow the launch of `stage` in every step.
  [[nodiscard]] bool waits_for(int stage) const {
    return group_->traffic.promiser >= 0 && writer().stage == stage;
  }
  /// Starts the check. `to_come` is the stage's later iterations. `flag` is in pinned memory.
  void inspect(const Slot& slot, const Box& to_come, Queue& compute, std::byte* flag);

  /// Advances the check and any late upload. Returns true once the next stage may be launched.
  bool poll(Queue& compute, const Channel& up, const Fetch& upload);

 private:
  [[nodiscard]] const Member& writer() const { return group_->members[group_->traffic.promiser]; }
  /// The copy of the assigned elements of `box` over the host's values in the spare slot.
  [[nodiscard]] Copy written(const Box& box) const;

  const JobArray* group_;
  bool skips_uploads_ = true;
  /// The skipped elements of each step that has not been launched yet.
  std::deque<BoxSet> skipped_;
  /// Skipped elements of earlier steps that the writer may still assign.
  BoxSet pending_;

  /// Skipped elements that the writer has passed, while they are being checked or uploaded.
  BoxSet to_check_;
  std::unique_ptr<const Slot> slot_;
  const std::byte* flag_ = nullptr;
  Queue::Mark checked_ = 0;
  std::optional<Channel::Ticket> uploaded_;
};

}  // namespace millrace::detail
