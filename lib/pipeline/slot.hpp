#pragma once

#include <vector>

#include "pipeline/layout.hpp"
#include "runtime/copy.hpp"

namespace millrace::detail {

/// The addresses of one streamed array during one step, and the copies that the step needs.
class Slot {
 public:
  /// `memory` is the job's block.
  Slot(const JobArray& array, const Buffer& buffer, const Timetable& timetable, std::byte* memory,
       Index step);

  /// Whether the step starts on memory that holds nothing yet.
  [[nodiscard]] bool fresh() const { return fresh_; }
  [[nodiscard]] std::byte* memory() const { return memory_; }
  /// Null unless writes are tracked.
  [[nodiscard]] std::byte* marks() const { return marks_; }
  [[nodiscard]] Index mark_bytes() const { return elements_.bounds().volume(); }

  [[nodiscard]] const Box& held() const { return held_; }
  /// The same layout in the array's spare slot.
  [[nodiscard]] Slot spare() const;

  /// The part of `boxes` that this step holds, and no earlier one did.
  [[nodiscard]] BoxSet newly_held(const BoxSet& boxes, const Slot& previous) const;
  /// From the host.
  [[nodiscard]] std::vector<Copy> uploads(const BoxSet& boxes) const;
  /// On the device: what the step before held too, and its marks.
  [[nodiscard]] std::vector<Copy> carries(const Slot& previous) const;
  /// To the host: what may have been written, and no later step holds.
  [[nodiscard]] std::vector<Copy> downloads(const Slot& next) const;

  /// What the window of `member` stands for in the iterations `range`.
  [[nodiscard]] Binding binding(const Member& member, const Box& range) const;

  /// A box of the frame, as it lies in this slot.
  [[nodiscard]] StridedArray elements_of(Box box) const;
  [[nodiscard]] StridedArray marks_of(const StridedArray& elements) const;

 private:
  const JobArray* array_;
  std::byte* spare_;
  Box held_;
  Indices origin_;
  bool fresh_;
  std::byte* memory_;
  std::byte* marks_;
  StridedArray elements_;
};

}  // namespace millrace::detail
