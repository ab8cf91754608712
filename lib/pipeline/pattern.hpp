#pragma once

#include <array>
#include <memory>
#include <millrace/pipeline/detail/loop.hpp>

#include "pipeline/envelope.hpp"

namespace millrace::detail {

/// One dimension of an access: iteration i touches `reach`, moved by `(i / divisor) * stride`.
struct Rule {
  int loop_index = 0;
  /// Zero for a dimension that does not move, or has an envelope.
  Index stride = 0;
  Index divisor = 1;
  Interval reach = {0, 1};
  /// Indices past either end of the array stand for those a period away.
  bool wraps = false;
  /// If set, it says what is touched, and `reach` is only the halo.
  std::shared_ptr<const Envelope> envelope = nullptr;
  /// How much of `reach` is the halo, at its lower and at its upper end.
  std::array<Index, 2> halo = {};

  /// What the iterations of a non-empty `range` touch, unclipped.
  [[nodiscard]] Interval over(const Box& range) const;
  /// Whether it moves at a steady pace.
  [[nodiscard]] bool moves_with(int index) const { return stride != 0 && loop_index == index; }
  /// Whether it moves at any pace.
  [[nodiscard]] bool follows(int index) const {
    return (stride != 0 || envelope) && loop_index == index;
  }
  [[nodiscard]] bool same_pace(const Rule& other) const {
    return stride == other.stride && divisor == other.divisor;
  }
};

/// A window's access with the defaults filled in for one loop.
struct Pattern {
  StridedArray array;
  std::array<Rule, max_rank> rules;

  /// A range function is asked about so many `blocks` of the iterations. A rule wraps only if the
  /// iterations take it past an end.
  Pattern(const Declaration& declaration, const Iterations& iterations, Index blocks = 1);

  /// What some of the iterations may touch, clipped to the array where it does not wrap.
  [[nodiscard]] Box footprint(const Box& range) const;

  /// Takes dimension `d` whole, if it wraps.
  void unwrap(int d);
  /// The same pattern with every dimension that wraps taken whole.
  [[nodiscard]] Pattern unwrapped() const;
  /// The elements that the iterations own.
  [[nodiscard]] Pattern without_halo() const;
};

/// The blocks that a range function is first asked about.
inline constexpr Index usual_blocks = 512;

}  // namespace millrace::detail
