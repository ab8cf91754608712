// Recognises a loop that has been observed before, and learns which of its integers do not matter.
#include "engine/fused/footprint/loop_footprint.hpp"

#include <algorithm>
#include <utility>

#include "engine/paged/captured_integers.hpp"

namespace millrace::detail {
namespace {

constexpr std::size_t most_families = 1 << 13;
constexpr std::size_t most_variants = 64;
/// Beyond this, each observation of a body must have been repaid by a call that needed none.
constexpr Index free_observations = 48;

std::vector<Index> shapes_of(const Stage& stage) {
  std::vector<Index> shapes(stage.view_order.begin(), stage.view_order.end());
  shapes.push_back(stage.iterations.team_size);
  for (int d = 0; d < stage.iterations.rank; ++d)
    shapes.insert(shapes.end(), {stage.iterations.box[d].begin, stage.iterations.box[d].end});
  for (const ViewUse& view : stage.views)
    shapes.insert(shapes.end(), {view.addresses.size(), view.layer_elements});
  return shapes;
}

bool touch_the_same(const LoopFootprint& a, const LoopFootprint& b, const Stage& stage) {
  const Interval layers = stage.iterations.box[a.split_index];
  const auto same = [&](const ViewFootprint& x, const ViewFootprint& y) {
    const auto same_in = [&](Index k) { return x.over({k, k + 1}) == y.over({k, k + 1}); };
    return x.kind == y.kind && x.wraps == y.wraps &&
           (x.seems_read_only ? y.seems_read_only
                              : same_in(layers.begin) && same_in(layers.end - 1));
  };
  return a.split_index == b.split_index && a.obstacle == b.obstacle &&
         std::ranges::equal(a.views, b.views, same);
}

}  // namespace

FootprintCache::Lookup FootprintCache::find(const Stage& stage) {
  if (families_.size() >= most_families) families_.clear();
  Family& family = families_[{typeid(*stage.loop), shapes_of(stage)}];
  Usage& usage = usage_[typeid(*stage.loop)];
  const Words integers = captured_integers(stage, family.is_part_of_double);
  for (std::size_t w = 0; w < integers.size(); ++w) {
    if (w == family.trends.size()) family.trends.push_back({integers[w]});
    Trend& trend = family.trends[w];
    const auto change =
        static_cast<std::int32_t>(integers[w] - std::exchange(trend.last, integers[w]));
    trend.has_risen = trend.has_risen || change > 0;
    trend.has_fallen = trend.has_fallen || change < 0;
  }
  const auto matches = [&](const Variant& variant) {
    for (std::size_t w = 0; w < integers.size(); ++w) {
      if (variant.integers[w] == integers[w] || family.is_part_of_double[w]) continue;
      if (!family.trends[w].is_ignored()) return false;
    }
    return true;
  };
  const auto found = std::ranges::find_if(family.variants, matches);
  const bool is_known = found != family.variants.end();
  if (is_known && !found->footprint->is_stale) ++usage.hits;
  return {is_known ? found->footprint : nullptr,
          usage.observations < free_observations + usage.hits, &family, &usage, integers};
}

void FootprintCache::store(const Lookup& lookup, const Stage& stage, LoopFootprint observed) {
  Family& family = *lookup.family;
  ++lookup.usage->observations;
  std::vector<const Words*> alike;
  for (const Variant& variant : family.variants) {
    // A loop that has once changed a table may this time have written the values that it had.
    for (std::size_t v = 0; v < observed.views.size(); ++v) {
      const ViewFootprint& earlier = variant.footprint->views[v];
      if (earlier.kind == ViewFootprint::Kind::observed && !earlier.seems_read_only)
        observed.views[v].seems_read_only = false;
    }
    if (touch_the_same(*variant.footprint, observed, stage)) alike.push_back(&variant.integers);
  }
  for (std::size_t w = 0; w < lookup.integers.size(); ++w) {
    std::vector values{lookup.integers[w]};
    for (const Words* other : alike) {
      if (std::ranges::count(values, (*other)[w]) == 0) values.push_back((*other)[w]);
    }
    family.trends[w].alike_values = std::max(family.trends[w].alike_values, values.size());
  }
  std::erase_if(family.variants, [&](const Variant& v) { return v.footprint == lookup.footprint; });
  observed.version = ++versions_;
  if (family.variants.size() == most_variants) family.variants.pop_back();
  family.variants.insert(family.variants.begin(),
                         {lookup.integers, std::make_shared<LoopFootprint>(std::move(observed))});
}

}  // namespace millrace::detail
