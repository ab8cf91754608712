#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>

#include "pipeline/slot.hpp"
#include "runtime/channel.hpp"

namespace millrace::detail {

/// Spares the upload of what a write-only window is likely to write before a later stage reads it.
///
/// The later stage must see host values wherever nothing was written, so the marks are inspected in
/// between. If some are missing, the host's values are fetched after all, and from then on at once.
class Backfill {
 public:
  using Fetch = std::function<void(const std::vector<Copy>&)>;

  explicit Backfill(const JobArray& array) : array_(&array) {}

  /// The part of the next step's `arrivals` that must be uploaded now.
  BoxSet admit(const BoxSet& arrivals);

  /// Whether `inspect` must follow the launch of `stage`, in every step.
  [[nodiscard]] bool waits_for(int stage) const {
    return array_->traffic.promiser >= 0 && promiser().stage == stage;
  }
  /// `to_come` are the stage's iterations after this step. `flag` is pinned.
  void inspect(const Slot& slot, const Box& to_come, Queue& compute, std::byte* flag);

  /// Moves on where it can; true if the next stage may be launched.
  bool poll(Queue& compute, const Channel& up, const Fetch& fetch);

 private:
  [[nodiscard]] const Member& promiser() const { return array_->members[array_->traffic.promiser]; }
  /// Of the written elements of `box`, to the spare slot.
  [[nodiscard]] Copy written(const Box& box) const;

  const JobArray* array_;
  bool trusts_ = true;
  /// What was not uploaded: for each step that waits for its launch, and of the steps before those.
  std::deque<BoxSet> skipped_;
  BoxSet open_;

  /// What the promiser is done with, while that is inspected or fetched.
  BoxSet due_;
  std::unique_ptr<const Slot> slot_;
  const std::byte* flag_ = nullptr;
  Queue::Mark inspected_ = 0;
  std::optional<Channel::Ticket> fetched_;
};

}  // namespace millrace::detail
