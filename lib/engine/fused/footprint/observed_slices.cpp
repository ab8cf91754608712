// Assigns observed clusters to Views, and fits or presumes a footprint for each.
#include "engine/fused/footprint/observed_slices.hpp"

#include <algorithm>
#include <optional>

namespace millrace::detail {

ObservedSlices::ObservedSlices(const Stage& stage, std::span<const PagedArray> arrays, int index,
                               Index page_bytes)
    : arrays_(arrays),
      all_layers_(stage.iterations.box[index]),
      is_cut_(index < stage.iterations.rank),
      page_bytes_(page_bytes),
      all_iterations_(stage.iterations.box.volume()) {
  Index largest = 0;
  for (const ViewUse& view : stage.views) largest = std::max(largest, view.addresses.size());
  // A table is compared with a copy after each launch, which must take next to no time.
  const Index most_table_bytes = std::min(largest / 16, std::max(Index{4} << 20U, largest / 256));
  for (const ViewUse& view : stage.views) {
    const ViewMemory* const memory = view.allocation->memory.get();
    const std::size_t array =
        std::ranges::find(arrays, memory, &PagedArray::memory) - arrays.begin();
    views_.push_back({&view, array, memory->addresses().size() <= most_table_bytes});
  }
}

bool ObservedSlices::add(const Interval& layers, Index iterations,
                         std::span<const Observation> seen) {
  observed_iterations_ += iterations;
  bool has_touched = false;
  for (ViewSlices& view : views_) {
    const Interval own = view.use->addresses;
    std::vector<Interval> clusters;
    for (const Interval& cluster : seen[view.array].clusters) {
      const Interval part = arrays_[view.array].addresses_of(cluster).within(own);
      if (part.empty()) continue;
      clusters.push_back({(part.begin - own.begin) / view.use->element_bytes,
                          ceil_div(part.end - own.begin, view.use->element_bytes)});
    }
    if (clusters.empty()) continue;
    view.slices.push_back({layers, cyclic_hull(clusters, span_of(*view.use))});
    view.accesses += seen[view.array].accesses;
    has_touched = has_touched || !view.is_table;
  }
  return has_touched;
}

std::vector<bool> ObservedSlices::touched_arrays() const {
  std::vector<bool> touched(arrays_.size());
  for (const ViewSlices& view : views_)
    touched[view.array] = touched[view.array] || !view.slices.empty();
  return touched;
}

bool ObservedSlices::is_wide(std::size_t view, const Interval& elements) const {
  const ViewUse& use = *views_[view].use;
  return !is_table(view) && elements.size() > span_of(use) / 2 &&
         use.addresses.size() > 2 * page_bytes_;
}

bool ObservedSlices::has_wide_slice() const {
  for (std::size_t v = 0; v < views_.size(); ++v) {
    if (!views_[v].slices.empty() && is_wide(v, views_[v].slices.back().elements)) return true;
  }
  return false;
}

bool ObservedSlices::shows_speed(const ViewSlices& view) const {
  return view.slices.size() >= (is_cut_ ? 3 : 1);
}

ViewFootprint ObservedSlices::fitted(const ViewSlices& view) {
  ViewFootprint footprint{.speed = speed_of(view.slices, *view.use), .reach = {}};
  cover(footprint, view.slices, span_of(*view.use));
  return footprint;
}

std::vector<ViewFootprint> ObservedSlices::estimate() const {
  std::vector<ViewFootprint> footprints(views_.size());
  std::optional<std::size_t> model;
  for (std::size_t v = 0; v < views_.size(); ++v) {
    if (!shows_speed(views_[v])) continue;
    footprints[v] = fitted(views_[v]);
    if (!is_table(v) && (!model || span_of(*views_[v].use) > span_of(*views_[*model].use)))
      model = v;
  }
  for (std::size_t v = 0; v < views_.size(); ++v) {
    const ViewSlices& view = views_[v];
    const Index span = span_of(*view.use);
    if (!shows_speed(view) && !view.is_table && span > 0) {
      footprints[v] = model ? presume_like(*view.use, *views_[*model].use, footprints[*model])
                            : presume_from_range(*view.use, all_layers_);
      if (!view.slices.empty()) cover(footprints[v], view.slices, span);
    }
    footprints[v].is_table = view.is_table;
  }
  return footprints;
}

std::vector<ViewFootprint> ObservedSlices::conclude(
    const std::vector<bool>& touched_elsewhere) const {
  using Kind = ViewFootprint::Kind;
  std::vector<ViewFootprint> footprints = estimate();
  for (std::size_t v = 0; v < views_.size(); ++v) {
    const ViewSlices& view = views_[v];
    ViewFootprint& footprint = footprints[v];
    const bool was_touched = !view.slices.empty() || touched_elsewhere[view.array];
    if (was_touched && view.is_table && !shows_speed(view))
      footprint.reach = {0, span_of(*view.use)};
    if (was_touched && (view.is_table || footprint.kind == Kind::presumed))
      footprint.kind = Kind::observed;
    // A loop along a boundary row hardly moves, compared with the rows that it spans.
    if (const Interval all = footprint.over(all_layers_);
        all.size() <= 2 * footprint.reach.size()) {
      footprint.speed = 0;
      footprint.reach = all;
    }
    if (footprint.kind != Kind::observed) continue;
    footprint.accesses = view.accesses > 0 ? saturating_product(view.accesses, all_iterations_) /
                                                 observed_iterations_
                                           : all_iterations_ / 4;
  }
  return footprints;
}

ClustersByArray ObservedSlices::likely_clusters(const Interval& layers) const {
  ClustersByArray clusters(arrays_.size());
  for (const ViewSlices& view : views_) {
    const ViewUse& use = *view.use;
    const bool is_known = shows_speed(view);
    const ViewFootprint likely = is_known ? fitted(view) : presume_from_range(use, all_layers_);
    if (likely.kind == ViewFootprint::Kind::untouched) continue;
    const Index slack = is_known ? 0 : std::max(use.layer_elements, span_of(use) / 256);
    const Index first =
        (use.addresses.begin - use.allocation->memory->addresses().begin) / use.element_bytes;
    const Interval own = likely.over(layers).grown(slack);
    clusters[view.array].push_back({first + own.begin, first + own.end});
  }
  return clusters;
}

std::vector<PagedArray> ObservedSlices::for_probe(const ClustersByArray& clusters, Index distance,
                                                  bool narrows_tables) const {
  if (is_cut_ && has_wide_slice()) return {};
  std::vector arrays(arrays_.begin(), arrays_.end());
  std::vector<IntervalSet> expected(arrays.size());
  for (const ViewSlices& view : views_) {
    // The probe copies the footprints of an array that sweeps, and all of any other that costs.
    PagedArray& array = arrays[view.array];
    array.sweeps = (narrows_tables || !view.is_table) && !clusters[view.array].empty();
    array.link_bytes = view.is_table || array.sweeps ? 1 : 0;
    if (view.is_table) expected[view.array].add({0, huge});
    if (!array.sweeps || view.is_table) continue;
    const double speed = view.slices.empty() ? 0 : speed_of(view.slices, *view.use);
    const auto shift = static_cast<Index>(speed * static_cast<double>(distance));
    const Index slack = std::max(view.use->layer_elements, std::abs(shift)) + edge_tolerance;
    for (const Interval& cluster : clusters[view.array])
      expected[view.array].add(Interval{cluster.begin + shift, cluster.end + shift}.grown(slack));
  }
  for (std::size_t a = 0; a < arrays.size(); ++a) {
    const Interval all{0, arrays[a].memory->addresses().size() / arrays[a].element_bytes};
    arrays[a].footprints.clear();
    for (const Interval& part : expected[a].merged_within(all))
      arrays[a].footprints.push_back({{.reach = part}, all});
    if (arrays[a].sweeps && arrays[a].footprints.empty()) arrays[a].link_bytes = 0;
  }
  return arrays;
}

}  // namespace millrace::detail
