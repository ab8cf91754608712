// Groups observed accesses into clusters, and fits a constant speed to each.
#include "engine/paged/footprint.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <numeric>

#include "core/arithmetic.hpp"

namespace millrace::detail {
namespace {

/// The distance of `shift` from the nearest multiple of `layers`.
Index off_multiple(Index shift, Index layers) {
  return std::abs(shift - (floor_div(shift + (layers / 2), layers) * layers));
}

/// The speed of a cluster whose two edges have moved by `shifts` over `layers`.
DimAccess speed_of(const std::array<Index, 2>& shifts, Index layers) {
  const Index shift =
      std::ranges::min(shifts, {}, [&](Index s) { return off_multiple(s, layers); });
  if (off_multiple(shift, layers) <= std::min(edge_tolerance, layers / 8)) {
    return {.stride = floor_div(shift + (layers / 2), layers)};
  }
  const Index common = std::gcd(shift, layers);
  return {.stride = shift / common, .divisor = layers / common};
}

Interval reached(const DimAccess& access, const Interval& layers) {
  Box range;
  range[access.loop_index] = layers;
  return access.over(range);
}

}  // namespace

std::uint32_t part_bits_for(Index bytes) {
  // An array that starts inside a part needs one more.
  return std::bit_width(static_cast<std::size_t>(bytes / (observed_parts - 1)));
}

Observation::Observation(std::span<const AccessTally> tallies, const Interval& array,
                         Index element_bytes) {
  std::vector<Interval> touched;
  for (const AccessTally& tally : tallies) {
    escaped = escaped || tally.highest == Redirect::escaped;
    if (tally.count == 0) continue;
    accesses += static_cast<Index>(tally.count);
    touched.push_back({(static_cast<Index>(~tally.not_lowest) - array.begin) / element_bytes,
                       ((static_cast<Index>(tally.highest) - array.begin) / element_bytes) + 1});
  }
  std::ranges::sort(touched, {}, &Interval::begin);
  // Accesses closer than this may or may not share a tally, so they always count as one cluster.
  const Index part = (Index{1} << part_bits_for(array.size())) / element_bytes;
  for (const Interval& some : touched) {
    if (clusters.empty() || some.begin - clusters.back().end > part) clusters.push_back(some);
    clusters.back() = hull_of(clusters.back(), some);
  }
}

Interval Footprint::over(const Interval& layers) const {
  return reached(access, layers).within(zone);
}

bool SlicePair::is_steady() const {
  return std::ranges::equal(first.clusters, second.clusters, [](const auto& a, const auto& b) {
    return std::abs(a.size() - b.size()) <= edge_tolerance;
  });
}

std::vector<Footprint> SlicePair::footprints(Index elements, Index least_margin) const {
  if (first.escaped || second.escaped || first.clusters.size() != second.clusters.size()) return {};
  std::vector<Footprint> found;
  for (std::size_t c = 0; c < second.clusters.size(); ++c) {
    const Interval now = second.clusters[c];
    const std::array shifts{now.begin - first.clusters[c].begin, now.end - first.clusters[c].end};
    const Index unsteadiness = std::abs(shifts[0] - shifts[1]);
    DimAccess access = speed_of(shifts, layers.size());
    if (access.stride == 0 || unsteadiness > std::max(edge_tolerance, std::abs(shifts[0]) / 4)) {
      return {};
    }
    access.loop_index = index;
    access.reach = {};
    const Interval bare = reached(access, layers);
    access.reach = {now.begin - bare.begin, now.end - bare.end};
    // An error in the speed adds up over the slices that are still to come.
    const Index drift = unsteadiness * (all_layers.size() / layers.size());
    const Index reserve =
        std::max(std::abs(access.stride), least_margin) + std::min(drift, 4 * least_margin);
    const Index uncertainty =
        edge_tolerance + unsteadiness + (access.divisor > 1 ? std::abs(access.stride) : 0);

    const Interval swept = reached(access, all_layers);
    access.reach = access.reach.grown(uncertainty + reserve);
    // Two footprints that overlap, as in a stencil with distant neighbours, become one wide
    // footprint.
    if (!found.empty() && found.back().zone.end - swept.begin > swept.size() / 16) {
      Footprint& last = found.back();
      if (!last.access.same_speed(access)) return {};
      last.access.reach = {std::min(last.access.reach.begin, access.reach.begin),
                           std::max(last.access.reach.end, access.reach.end)};
      last.zone = hull_of(last.zone, swept);
    } else {
      found.push_back({access, swept});
    }
  }
  for (Index s = 0, begin = 0; s < std::ssize(found); ++s) {
    Footprint& footprint = found[s];
    const Index end = s + 1 < std::ssize(found)
                          ? std::midpoint(footprint.zone.end, found[s + 1].zone.begin)
                          : elements;
    footprint.zone = {begin, std::clamp(end, begin, elements)};
    begin = footprint.zone.end;
  }
  return found;
}

}  // namespace millrace::detail
