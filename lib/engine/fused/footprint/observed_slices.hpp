// Collects what slices of a loop have touched in each View, and makes footprints of that.
#pragma once

#include "engine/fused/footprint/view_footprint.hpp"
#include "engine/paged/redirected_loop.hpp"

namespace millrace::detail {

/// Intervals of elements for each array of a loop, counted from the array's start.
using ClustersByArray = std::vector<std::vector<Interval>>;

class ObservedSlices {
 public:
  /// The loop is cut along `index`, or runs in one piece if that is its rank.
  ObservedSlices(const Stage& stage, std::span<const PagedArray> arrays, int index,
                 Index page_bytes);

  /// Takes in a slice of so many `iterations`. Returns whether it has touched more than tables.
  bool add(const Interval& layers, Index iterations, std::span<const Observation> seen);

  [[nodiscard]] std::size_t array_of(std::size_t view) const { return views_[view].array; }
  [[nodiscard]] bool is_table(std::size_t view) const { return views_[view].is_table; }
  /// Whether so many slices have touched the View that they show its speed.
  [[nodiscard]] bool is_regular(std::size_t view) const { return shows_speed(views_[view]); }
  /// Whether the slices have touched each array.
  [[nodiscard]] std::vector<bool> touched_arrays() const;
  /// Whether `elements` are too much of a View for the loop to be cut along it.
  [[nodiscard]] bool is_wide(std::size_t view, const Interval& elements) const;
  [[nodiscard]] bool has_wide_slice() const;

  /// The footprints that the slices so far suggest.
  [[nodiscard]] std::vector<ViewFootprint> estimate() const;
  /// The footprints of the whole loop. `touched_elsewhere` says for each array whether iterations
  /// outside the slices have touched it.
  [[nodiscard]] std::vector<ViewFootprint> conclude(
      const std::vector<bool>& touched_elsewhere) const;

  /// What some layers at an end of the loop are likely to touch.
  [[nodiscard]] ClustersByArray likely_clusters(const Interval& layers) const;
  /// The arrays as a `PointerArithmeticProbe` needs them, for the slice that comes `distance`
  /// layers after one that touches `clusters`. There are none if the probe would copy too much.
  /// Unless it `narrows_tables`, it does not see pointers within those.
  [[nodiscard]] std::vector<PagedArray> for_probe(const ClustersByArray& clusters, Index distance,
                                                  bool narrows_tables) const;

 private:
  struct ViewSlices {
    const ViewUse* use;
    std::size_t array;
    bool is_table;
    std::vector<TouchedSlice> slices = {};  // NOLINT(readability-redundant-member-init)
    Index accesses = 0;
  };

  [[nodiscard]] bool shows_speed(const ViewSlices& view) const;
  [[nodiscard]] static ViewFootprint fitted(const ViewSlices& view);

  std::span<const PagedArray> arrays_;
  std::vector<ViewSlices> views_;
  Interval all_layers_;
  bool is_cut_;
  Index page_bytes_;
  Index all_iterations_;
  Index observed_iterations_ = 0;
};

}  // namespace millrace::detail
