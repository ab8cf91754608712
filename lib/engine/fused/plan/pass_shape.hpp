// Describes recorded loops without their types and addresses, so that planning is a pure function.
#pragma once

#include <vector>

#include "core/interval_set.hpp"
#include "engine/fused/footprint/view_footprint.hpp"

namespace millrace::detail {

/// One allocation. All offsets are in bytes from its start.
struct PassArray {
  Index bytes = 0;
  Index resident_bytes = 0;
  bool may_stream = false;
  /// What is discarded when the pass begins.
  IntervalSet dead;
  /// The planner sets this for a table if it can afford to treat doubtful uses of it as writes.
  bool is_ordered = false;
};

/// One View in one loop.
struct PassUse {
  int array = 0;
  Interval offsets;
  Index element_bytes = 1;
  Index layer_elements = 1;
  bool writable = false;
  ViewFootprint footprint;

  /// The planner sets the rest. A *region* is a part of an array that overlapping Views span.
  int region = 0;
  /// Whether the loop's offsets are checked against the footprint.
  bool is_checked = true;
  /// The footprint is presumed and the values are discarded, so a pass must find out whether the
  /// loop touches them.
  bool wants_touches = false;

  [[nodiscard]] Index span() const { return offsets.size() / element_bytes; }
  [[nodiscard]] bool is(ViewFootprint::Kind kind) const { return footprint.kind == kind; }
  [[nodiscard]] bool only_reads() const { return !writable || footprint.seems_read_only; }
  /// The offsets that these layers of the loop may touch.
  [[nodiscard]] std::array<Interval, 2> touched(const Interval& layers) const {
    std::array<Interval, 2> parts = footprint.parts(layers, span());
    for (Interval& part : parts) {
      part = {offsets.begin + (part.begin * element_bytes),
              offsets.begin + (part.end * element_bytes)};
    }
    return parts;
  }
};

struct PassDiscard {
  int array = 0;
  Interval offsets;
};

struct PassLoop {
  Interval layers;
  /// Each launch of a TeamPolicy starts all its teams.
  Index teams = 0;
  /// A reduction's chunks must run in order.
  bool has_result = false;
  /// The `LoopFootprint::version`.
  Index version = 0;
  std::vector<PassUse> uses;
  /// The discards between this loop and the next.
  std::vector<PassDiscard> discards;
};

struct PassShape {
  std::vector<PassArray> arrays;
  std::vector<PassLoop> loops;
  /// The offsets of each region in its array. The planner sets them.
  std::vector<Interval> regions;
};

}  // namespace millrace::detail
