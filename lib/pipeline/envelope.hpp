#pragma once

#include <millrace/pipeline/access.hpp>
#include <vector>

namespace millrace::detail {

/// What a range function answers, asked once for each of some equal blocks of iterations.
///
/// The engine needs a larger range never to touch less. This makes it so for any function, and is
/// tight for one that moves steadily in either direction.
class Envelope {
 public:
  /// `turns` is not empty, and is cut into at most `blocks`.
  Envelope(const RangeFunction& function, const Interval& turns, Index blocks);

  /// The iterations in a block.
  [[nodiscard]] Index block() const { return block_; }
  /// A bound on what some of its turns touch.
  [[nodiscard]] Interval over(const Interval& turns) const;

 private:
  Index first_;
  Index block_;
  /// The hull of the blocks up to each, and of those from each on.
  std::vector<Interval> so_far_;
  std::vector<Interval> to_come_;
};

}  // namespace millrace::detail
