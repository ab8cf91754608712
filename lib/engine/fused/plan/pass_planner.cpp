// Searches for the longest pass whose ring fits, and for its best number of steps.
#include "engine/fused/plan/pass_planner.hpp"

#include <algorithm>
#include <optional>

#include "engine/paged/footprint.hpp"

namespace millrace::detail {
namespace {

constexpr std::size_t most_plans = 256;
constexpr Index most_steps = 512;
/// A launch takes as long as the link does for this share of the smallest page, 128 KiB on a GPU.
constexpr Index launches_per_page = 16;

/// A way to run a pass. Later ones need less memory.
struct PassStyle {
  Index margin;
  bool compares;
};
constexpr PassStyle wide_margins{4, true};
constexpr PassStyle narrow_margins{2, true};
constexpr PassStyle leanest{2, false};

/// The plans for the first loops of a shape, in one style.
class StepSearch {
 public:
  StepSearch(const PassShape& all, Index loops, const PassStyle& style, const PassLimits& limits)
      : shape_{all.arrays, {all.loops.begin(), all.loops.begin() + loops}, {}},
        roles_(assign_roles(shape_, style.margin)),
        style_(style),
        limits_(limits) {}

  [[nodiscard]] bool fits() const {
    return with_steps(finest()).ring.bytes() <= limits_.ring_bytes;
  }

  [[nodiscard]] std::optional<PassPlan> best() const {
    std::optional<PassPlan> best;
    for (Index steps = 1, worse = 0; worse < 2;
         steps = std::min(steps + ceil_div(steps, 3), finest())) {
      PassPlan plan = with_steps(steps);
      const bool is_better =
          plan.ring.bytes() <= limits_.ring_bytes && (!best || plan.overhead < best->overhead);
      worse = best && !is_better ? worse + 1 : 0;
      if (is_better) best = std::move(plan);
      if (steps == finest()) break;
    }
    if (best) return completed(std::move(*best));
    return best;
  }

  [[nodiscard]] PassPlan exactly(Index steps) const { return completed(with_steps(steps)); }

 private:
  [[nodiscard]] PassPlan completed(PassPlan plan) const {
    std::tie(plan.shape, plan.roles) = std::tie(shape_, roles_);
    return plan;
  }

  /// More steps than an array has pages would save no memory.
  [[nodiscard]] Index finest() const {
    Index pages = 1;
    for (std::size_t a = 0; a < roles_.size(); ++a) {
      if (roles_[a].is_streamed)
        pages = std::max(pages, ceil_div(shape_.arrays[a].bytes, limits_.page_bytes));
    }
    return std::min(pages, most_steps);
  }

  /// A plan without its shape and roles.
  [[nodiscard]] PassPlan with_steps(Index steps) const {
    std::vector<std::vector<PassLaunch>> launches = schedule_pass(shape_, steps);
    PageRing ring(shape_, roles_, launches, limits_.page_bytes, style_.compares);
    // The first upload and the last download overlap with nothing.
    Index overhead = (2 * ring.link_bytes / steps) + (std::ssize(launches) * limits_.granularity);
    for (const std::vector<PassLaunch>& step : launches) {
      for (const PassLaunch& launch : step) {
        overhead += (limits_.granularity / launches_per_page) +
                    (shape_.loops[launch.loop].teams * idle_team_bytes);
      }
    }
    // The ring displaces pages, which then have to travel too, unless they are temporaries.
    Index spare = limits_.budget - (limits_.budget / 32);
    for (std::size_t a = 0; a < roles_.size(); ++a)
      spare -= roles_[a].is_temporary ? 0 : shape_.arrays[a].bytes;
    overhead += std::max<Index>(0, ring.bytes() + (ring.bytes() / 8) - std::max<Index>(0, spare));
    return {{}, {}, std::move(launches), std::move(ring), overhead, steps};
  }

  PassShape shape_;
  std::vector<ArrayRole> roles_;
  PassStyle style_;
  PassLimits limits_;
};

std::shared_ptr<const PassPlan> plan_anew(PassShape shape, const PassLimits& limits) {
  const auto fits = [&](Index loops) { return StepSearch(shape, loops, leanest, limits).fits(); };
  const Index all = std::ssize(shape.loops);
  const Index loops = fits(all) ? all : largest_fitting(all, fits);
  if (loops == 1) return nullptr;
  PassStyle style = narrow_margins;
  std::optional<PassPlan> best = StepSearch(shape, loops, style, limits).best();
  if (!best) best = StepSearch(shape, loops, style = leanest, limits).best();
  if (!best) return nullptr;
  // A plan that assumes less of the loops is worth a little more time.
  const Index most_overhead = best->overhead + std::max(limits.budget / 128, 8 * limits.page_bytes);
  const auto take = [&](std::optional<PassPlan> safer) {
    const bool is_taken =
        safer && safer->ring.bytes() <= limits.ring_bytes && safer->overhead <= most_overhead;
    if (is_taken) best = std::move(safer);
    return is_taken;
  };
  for (std::size_t a = 0; a < shape.arrays.size(); ++a) {
    if (!best->roles[a].is_watched) continue;
    shape.arrays[a].is_ordered = true;
    shape.arrays[a].is_ordered =
        take(StepSearch(shape, loops, style, limits).exactly(best->front_steps));
  }
  if (style.compares) take(StepSearch(shape, loops, wide_margins, limits).best());
  return std::make_shared<const PassPlan>(std::move(*best));
}

std::vector<Index> key_of(const PassShape& shape, const PassLimits& limits) {
  // The default budget follows the device's free memory, whose small changes must not count.
  std::vector<Index> key{limits.ring_bytes / limits.page_bytes / 16, limits.page_bytes};
  for (const PassArray& array : shape.arrays) {
    key.insert(key.end(), {array.bytes, array.resident_bytes, array.may_stream ? -1 : -2});
    for (const Interval& dead : array.dead.merged_within({0, array.bytes}))
      key.insert(key.end(), {dead.begin, dead.end});
    key.push_back(-3);
  }
  for (const PassLoop& loop : shape.loops) {
    key.insert(key.end(), {-4, loop.version});
    for (const PassUse& use : loop.uses) key.insert(key.end(), {use.array, use.offsets.begin});
    for (const PassDiscard& discard : loop.discards)
      key.insert(key.end(), {discard.array, discard.offsets.begin, discard.offsets.end});
  }
  return key;
}

}  // namespace

std::shared_ptr<const PassPlan> PassPlanner::plan(const PassShape& shape,
                                                  const PassLimits& limits) {
  if (shape.loops.size() == 1) return nullptr;
  std::vector<Index> key = key_of(shape, limits);
  const auto found = plans_.find(key);
  if (found != plans_.end() && (!found->second || found->second->ring.bytes() <= limits.ring_bytes))
    return found->second;
  if (plans_.size() >= most_plans) plans_.clear();
  return plans_[std::move(key)] = plan_anew(shape, limits);
}

}  // namespace millrace::detail
