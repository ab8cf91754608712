// Fits a footprint to observed slices, and presumes one for a View that they did not touch.
#include "engine/fused/footprint/view_footprint.hpp"

#include <algorithm>
#include <cmath>

#include "core/arithmetic.hpp"

namespace millrace::detail {
namespace {

/// Staggered grids and ghost cells make the layers of alike Views differ by at most so many.
constexpr Index most_extra_layers = 8;

Index layers_in(const ViewUse& view) { return ceil_div(span_of(view), view.layer_elements); }
double real(Index value) { return static_cast<double>(value); }

struct Vote {
  double value;
  double weight;
};

double weighted_median(std::vector<Vote> votes) {
  std::ranges::sort(votes, {}, &Vote::value);
  double rest = 0;
  for (const Vote& vote : votes) rest += vote.weight / 2;
  for (const Vote& vote : votes) {
    rest -= vote.weight;
    if (rest <= 0) return vote.value;
  }
  return 0;
}

/// Each edge of each pair of slices votes, if they are at most `most_apart` slices apart. Distant
/// pairs count more, unless only neighbours vote.
double median_speed(std::span<const TouchedSlice> slices, std::size_t most_apart) {
  std::vector<Vote> votes;
  for (std::size_t s = 0; s < slices.size(); ++s) {
    const TouchedSlice& a = slices[s];
    for (const TouchedSlice& b :
         slices.subspan(s + 1, std::min(most_apart, slices.size() - s - 1))) {
      const double begins = real(b.layers.begin - a.layers.begin);
      const double ends = real(b.layers.end - a.layers.end);
      const double weight = most_apart > 1 ? begins : 1;
      votes.push_back({real(b.elements.begin - a.elements.begin) / begins, weight});
      votes.push_back({real(b.elements.end - a.elements.end) / ends, weight});
    }
  }
  return weighted_median(std::move(votes));
}

}  // namespace

Interval ViewFootprint::over(const Interval& layers) const {
  const auto [low, high] = std::minmax({speed * real(layers.begin), speed * real(layers.end - 1)});
  return {static_cast<Index>(std::floor(low)) + reach.begin,
          static_cast<Index>(std::ceil(high)) + reach.end};
}

std::array<Interval, 2> ViewFootprint::parts(const Interval& layers, Index span) const {
  if (kind == Kind::untouched || layers.empty()) return {};
  const Interval all = over(layers);
  if (!wraps) return {all.within({0, span}), Interval{}};
  if (all.size() >= span) return {Interval{0, span}, Interval{}};
  const Index begin = all.begin - (floor_div(all.begin, span) * span);
  const Index end = begin + all.size();
  return {Interval{begin, std::min(end, span)}, Interval{0, std::max<Index>(0, end - span)}};
}

ExpectedOffsets ViewFootprint::expected(const Interval& layers, Index span) const {
  const auto [main, wrapped] = parts(layers, span);
  const Index end = wrapped.empty() ? main.end : wrapped.end;
  return {.first = static_cast<std::uint32_t>(main.begin),
          .count = static_cast<std::uint32_t>(end - main.begin)};
}

void ViewFootprint::widen_to(Index span) {
  speed = 0;
  reach = {0, span};
  wraps = false;
}

Interval cyclic_hull(std::span<const Interval> clusters, Index span) {
  Interval shortest{clusters.front().begin, clusters.back().end};
  for (std::size_t c = 1; c < clusters.size(); ++c) {
    const Interval wrapped{clusters[c].begin - span, clusters[c - 1].end};
    if (2 * wrapped.size() < shortest.size()) shortest = wrapped;
  }
  return shortest;
}

double speed_of(std::span<const TouchedSlice> slices, const ViewUse& view) {
  // A slice at a periodic boundary may lie a period away from where its neighbours lead.
  const double rough = median_speed(slices, 1);
  const Index span = span_of(view);
  std::vector unwrapped(slices.begin(), slices.end());
  for (std::size_t s = 1; s < unwrapped.size(); ++s) {
    const TouchedSlice& before = unwrapped[s - 1];
    Interval& own = unwrapped[s].elements;
    const auto moved =
        static_cast<Index>(rough * real(unwrapped[s].layers.begin - before.layers.begin));
    const Index shift =
        floor_div(before.elements.begin + moved - own.begin + (span / 2), span) * span;
    own = {own.begin + shift, own.end + shift};
  }
  const double speed = median_speed(unwrapped, slices.size());
  // An upwind branch can shift a slice by a layer, which must not pass for another speed.
  const double layer = real(view.layer_elements);
  const double distance = real(slices.back().layers.begin - slices.front().layers.begin);
  const bool follows_layers =
      view.layer_elements > 1 && std::abs(speed - layer) <= layer * std::min(0.3, 2 / distance);
  return follows_layers ? layer : speed;
}

void cover(ViewFootprint& footprint, std::span<const TouchedSlice> slices, Index span) {
  const ViewFootprint line{.speed = footprint.speed, .reach = {}};
  const auto reach_of = [&](const TouchedSlice& slice) {
    const Interval bare = line.over(slice.layers);
    return Interval{slice.elements.begin - bare.begin, slice.elements.end - bare.end};
  };
  std::vector<Vote> middles;
  for (const TouchedSlice& slice : slices)
    middles.push_back({real(reach_of(slice).begin + reach_of(slice).end) / 2, 1});
  const bool is_new = footprint.kind == ViewFootprint::Kind::untouched;
  const Index usual = is_new ? static_cast<Index>(weighted_median(std::move(middles)))
                             : (footprint.reach.begin + footprint.reach.end) / 2;
  if (is_new) footprint.reach = {usual, usual + 1};
  for (const TouchedSlice& slice : slices) {
    const Interval reach = reach_of(slice);
    const Index shift =
        floor_div(usual - ((reach.begin + reach.end) / 2) + (span / 2), span) * span;
    footprint.wraps = footprint.wraps || shift != 0 || slice.elements.begin < 0;
    footprint.reach = {std::min(footprint.reach.begin, reach.begin + shift),
                       std::max(footprint.reach.end, reach.end + shift)};
  }
  footprint.kind = ViewFootprint::Kind::observed;
}

ViewFootprint presume_like(const ViewUse& view, const ViewUse& model, const ViewFootprint& known) {
  const Index extra = std::abs(layers_in(view) - layers_in(model));
  const bool has_same_layers =
      view.layer_elements > 1 && model.layer_elements > 1 && extra <= most_extra_layers;
  const double ratio = has_same_layers ? real(view.layer_elements) / real(model.layer_elements)
                                       : real(span_of(view)) / real(span_of(model));
  if (!has_same_layers && std::abs(ratio - 1) > 0.1) return {};
  const Interval reach{static_cast<Index>(std::floor(real(known.reach.begin) * ratio)),
                       static_cast<Index>(std::ceil(real(known.reach.end) * ratio))};
  return {.kind = ViewFootprint::Kind::presumed,
          .speed = known.speed * ratio,
          .reach = reach.grown(has_same_layers ? extra * view.layer_elements : 0),
          .wraps = known.wraps};
}

ViewFootprint presume_from_range(const ViewUse& view, const Interval& layers) {
  const Index own = layers_in(view);
  if (layers.end > own || layers.end < own - std::max(most_extra_layers, own / 10)) return {};
  return {.kind = ViewFootprint::Kind::presumed,
          .speed = real(view.layer_elements),
          .reach = {0, view.layer_elements}};
}

}  // namespace millrace::detail
