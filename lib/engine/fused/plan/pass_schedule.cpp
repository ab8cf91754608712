// Advances recorded loops behind a front, each as far as the loops before it allow.
#include "engine/fused/plan/pass_schedule.hpp"

#include <algorithm>

#include "core/arithmetic.hpp"

namespace millrace::detail {
namespace {

/// The hulls of what earlier loops have yet to touch in a region, and of what they may yet write.
struct Pending {
  Interval touched;
  Interval written;
};

class FrontScheduler {
 public:
  explicit FrontScheduler(const PassShape& shape) : shape_(&shape) {
    Index largest = 0;
    for (const Interval& region : shape.regions) largest = std::max(largest, region.size());
    for (const PassLoop& loop : shape.loops) {
      rest_.push_back(loop.layers);
      leads_.push_back(lead_of(loop, largest / 16));
    }
  }

  /// Whether a loop that has not finished needs both ends of an array.
  [[nodiscard]] bool needs_top() const {
    for (std::size_t l = 0; l < rest_.size(); ++l) {
      const PassLoop& loop = shape_->loops[l];
      for (const PassUse& use : loop.uses) {
        if (!use.footprint.wraps || rest_[l].empty()) continue;
        const Interval all = use.footprint.over(rest_[l]);
        if (all.begin < 0 || (all.end > use.span() && !loop.has_result)) return true;
      }
    }
    return false;
  }

  /// One step. `front` is a fraction of each region, or is negative to let all loops finish.
  std::vector<PassLaunch> advance(double front, bool from_top) {
    std::vector<PassLaunch> launches;
    pending_.assign(shape_->regions.size(), {});
    for (int l = 0; l < std::ssize(rest_); ++l) {
      Interval& rest = rest_[l];
      const PassLoop& loop = shape_->loops[l];
      const auto part = [&](Index count) {
        return from_top ? Interval{rest.end - count, rest.end}
                        : Interval{rest.begin, rest.begin + count};
      };
      const auto may_run = [&](Index count) {
        return front < 0 || (is_behind(l, part(count), front, from_top) && is_free(l, part(count)));
      };
      if (!rest.empty() && !(from_top && loop.has_result) && may_run(1)) {
        const Index count =
            may_run(rest.size()) ? rest.size() : largest_fitting(rest.size(), may_run);
        launches.push_back({l, part(count)});
        rest = from_top ? Interval{rest.begin, rest.end - count}
                        : Interval{rest.begin + count, rest.end};
      }
      if (!rest.empty()) add_pending(loop, rest);
    }
    return launches;
  }

 private:
  /// The use that keeps the loop behind the front: the one in the largest region, unless a single
  /// layer covers most of that. A loop on small arrays has none, and runs as soon as it can.
  [[nodiscard]] const PassUse* lead_of(const PassLoop& loop, Index least_bytes) const {
    const PassUse* lead = nullptr;
    for (const PassUse& use : loop.uses) {
      const Index bytes = shape_->regions[use.region].size();
      if (use.is(ViewFootprint::Kind::untouched) || bytes < least_bytes ||
          use.footprint.reach.size() * use.element_bytes > bytes / 2) {
        continue;
      }
      const auto rank = [&](const PassUse& one) {
        return std::pair(one.footprint.kind, shape_->regions[one.region].size());
      };
      if (lead == nullptr || rank(use) > rank(*lead)) lead = &use;
    }
    return lead;
  }

  [[nodiscard]] bool is_behind(int loop, const Interval& layers, double front,
                               bool from_top) const {
    const PassUse* const lead = leads_[loop];
    if (lead == nullptr) return true;
    const Interval region = shape_->regions[lead->region];
    const Index offset =
        region.begin + static_cast<Index>(front * static_cast<double>(region.size()));
    const Index element = floor_div(offset - lead->offsets.begin, lead->element_bytes);
    const Interval touched = lead->footprint.over(layers);
    return from_top ? touched.begin >= element : touched.end <= element;
  }

  [[nodiscard]] bool is_free(int loop, const Interval& layers) const {
    return std::ranges::none_of(shape_->loops[loop].uses, [&](const PassUse& use) {
      const Pending& pending = pending_[use.region];
      const Interval taken = use.only_reads() ? pending.written : pending.touched;
      return !taken.empty() && std::ranges::any_of(use.touched(layers), [&](const Interval& part) {
        return !part.empty() && part.overlaps(taken);
      });
    });
  }

  void add_pending(const PassLoop& loop, const Interval& rest) {
    for (const PassUse& use : loop.uses) {
      Pending& pending = pending_[use.region];
      for (const Interval& part : use.touched(rest)) {
        pending.touched = hull_of(pending.touched, part);
        if (!use.only_reads()) pending.written = hull_of(pending.written, part);
      }
    }
  }

  const PassShape* shape_;
  std::vector<Interval> rest_;
  std::vector<const PassUse*> leads_;
  std::vector<Pending> pending_;
};

}  // namespace

std::vector<std::vector<PassLaunch>> schedule_pass(const PassShape& shape, Index steps) {
  FrontScheduler scheduler(shape);
  std::vector<std::vector<PassLaunch>> all;
  const auto add = [&](std::vector<PassLaunch> launches) {
    if (!launches.empty()) all.push_back(std::move(launches));
  };
  const auto fraction = [&](Index k) {
    return static_cast<double>(k) / static_cast<double>(steps);
  };
  for (Index low = 0, high = steps; high - low > 1;) {
    const bool from_top = steps - high <= low && scheduler.needs_top();
    add(scheduler.advance(fraction(from_top ? --high : ++low), from_top));
  }
  add(scheduler.advance(-1, false));
  return all;
}

}  // namespace millrace::detail
