// Predicts which elements of an array a loop will touch, from what two thin slices of it touched.
// A wrong prediction costs only time, since an index outside it still leads to its element.
#pragma once

#include <millrace/runtime/detail/redirect.hpp>
#include <span>
#include <vector>

#include "engine/access/access_pattern.hpp"

namespace millrace::detail {

/// An array that is observed is divided into at most this many parts, with tallies for each.
inline constexpr Index observed_parts = Index{1} << Redirect::part_count_bits;

/// The ghost cells at the ends of a row make a cluster's edges uncertain by so many elements.
inline constexpr Index edge_tolerance = 8;

/// A kernel's single access to the host takes as long as streaming this many bytes does.
inline constexpr Index direct_access_bytes = 128;
/// Launching a team that returns at once takes as long as streaming this many bytes does.
inline constexpr Index idle_team_bytes = 48;

/// The `Redirect::part_bits` for an array of this size.
std::uint32_t part_bits_for(Index bytes);

/// What one slice of a loop has touched in one array.
struct Observation {
  /// The runs of elements that lie far from each other, in order, such as one for each component.
  std::vector<Interval> clusters;
  Index accesses = 0;
  /// The body has taken a plain pointer to the array.
  bool escaped = false;

  Observation() = default;
  Observation(std::span<const AccessTally> tallies, const Interval& array, Index element_bytes);
};

/// A cluster that moves through its array at a constant speed, as the loop goes on.
struct Footprint {
  /// What the layers of the loop touch, with a margin.
  DimAccess access;
  /// The elements that belong to this footprint, and to no other footprint of the array.
  Interval zone;

  [[nodiscard]] Interval over(const Interval& layers) const;
};

/// Two observations of consecutive slices of equal thickness.
struct SlicePair {
  const Observation& first;
  const Observation& second;
  /// The layers of the second slice, and of the whole loop, along the loop index `index`.
  Interval layers;
  Interval all_layers;
  int index = 0;

  /// Whether each cluster has moved without changing its size, but for a few elements.
  [[nodiscard]] bool is_steady() const;
  /// The footprints in an array of `elements`, or none if the clusters follow no such rule.
  /// Each gets a margin of one layer, or of `least_margin` elements if that is more.
  [[nodiscard]] std::vector<Footprint> footprints(Index elements, Index least_margin) const;
};

}  // namespace millrace::detail
