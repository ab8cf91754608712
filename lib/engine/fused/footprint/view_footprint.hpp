// What a loop touches in each of its Views, as a line that is fitted to a few observed slices.
#pragma once

#include <array>
#include <millrace/runtime/detail/redirect.hpp>
#include <millrace/runtime/detail/view_allocation.hpp>
#include <span>
#include <vector>

namespace millrace::detail {

/// It counts elements from the View's first.
struct ViewFootprint {
  enum class Kind : std::uint8_t {
    untouched,
    /// The loop has not touched the View, but a branch may. It would then do so as it does in
    /// another View of the same shape.
    presumed,
    observed,
  };

  Kind kind = Kind::untouched;
  /// Layer `k` of the loop touches `reach`, shifted by `k * speed`. The speed need not be a whole
  /// number, as in a flat loop that leaves out the ghost cells.
  double speed = 0;
  Interval reach;
  /// The View is periodic: an offset beyond one end stands for an element at the other.
  bool wraps = false;
  /// About how many accesses the whole loop makes.
  Index accesses = 0;
  /// The array is a *table*: it is small beside the loop's largest, as grid spacings are.
  bool is_table = false;
  /// It is a table that the loop seems only to read. A pass has to verify that.
  bool seems_read_only = false;

  [[nodiscard]] Interval over(const Interval& layers) const;
  /// The parts of `over` in a View of `span` elements. The second is empty unless it wraps.
  [[nodiscard]] std::array<Interval, 2> parts(const Interval& layers, Index span) const;
  [[nodiscard]] ExpectedOffsets expected(const Interval& layers, Index span) const;
  /// Lets each layer touch all of a View of `span` elements.
  void widen_to(Index span);
};

inline Index span_of(const ViewUse& view) { return view.addresses.size() / view.element_bytes; }

/// What some layers of a loop have touched in one View.
struct TouchedSlice {
  Interval layers;
  /// It begins below 0 if the slice has touched both ends of the View, and nothing between.
  Interval elements;
};

/// The shortest interval that covers the sorted `clusters` in a View of `span` elements, as in
/// `TouchedSlice::elements`.
Interval cyclic_hull(std::span<const Interval> clusters, Index span);

/// The speed at which most of the slices move. Those at a boundary may differ.
double speed_of(std::span<const TouchedSlice> slices, const ViewUse& view);
/// Widens `footprint` until it covers the slices, and lets it wrap if they need that.
void cover(ViewFootprint& footprint, std::span<const TouchedSlice> slices, Index span);

/// The footprint that a loop would have in `view`, if it went through it as it does through
/// `model`. It is `untouched` if the two differ in shape.
ViewFootprint presume_like(const ViewUse& view, const ViewUse& model, const ViewFootprint& known);
/// The same for a loop whose split index would be the View's slowest.
ViewFootprint presume_from_range(const ViewUse& view, const Interval& layers);

}  // namespace millrace::detail
