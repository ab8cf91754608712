// Computes the lags between fused loops (time skewing), and the buffer sizes that follow.
#include "engine/plan/stage_schedule.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>

#include "core/arithmetic.hpp"

namespace millrace::detail {
namespace {

/// The accesses to one alias group by the stages that have been scheduled so far.
class AccessHistory {
 public:
  explicit AccessHistory(const AliasGroup& group) : group_(&group) {}

  /// Calls `visit` with each member that `later` must stay behind. For each element, the search
  /// ends at its last write, since that write already stays behind all earlier accesses.
  template <class Visit>
  void for_each_conflict(const StageAccess& later, const Visit& visit) const {
    const bool writes = later.direction != Direction::to;
    BoxSet open = writes ? BoxSet(footprint(later)) : written_.within(footprint(later));
    const auto& stages = writes ? stages_ : writing_stages_;
    for (auto stage = stages.rbegin();
         stage != stages.rend() && !open.within(stage->so_far).empty(); ++stage) {
      for (const StageAccess& earlier : stage->members) {
        const bool either_writes = writes || earlier.direction != Direction::to;
        if (either_writes && !open.within(footprint(earlier)).empty()) visit(earlier);
      }
      for (const StageAccess& earlier : stage->members) {
        if (earlier.direction != Direction::to && !group_->flat && earlier.pattern.has_no_gaps()) {
          open = open.without(footprint(earlier));
        }
      }
    }
  }

  void add(std::span<const StageAccess> of_stage) {
    Entry entry{of_stage, stages_.empty() ? Box::none() : stages_.back().so_far};
    bool writes = false;
    for (const StageAccess& member : of_stage) {
      entry.so_far = hull(entry.so_far, footprint(member));
      if (member.direction == Direction::to) continue;
      written_.add(footprint(member));
      writes = true;
    }
    stages_.push_back(entry);
    if (writes) writing_stages_.push_back(entry);
  }

 private:
  struct Entry {
    std::span<const StageAccess> members;
    /// The hull of all that this stage and those before it touch.
    Box so_far;
  };

  [[nodiscard]] Box footprint(const StageAccess& member) const { return group_->footprint(member); }

  const AliasGroup* group_;
  std::vector<Entry> stages_;
  std::vector<Entry> writing_stages_;
  BoxSet written_;
};

/// The distance from the trailing edge of `rear` to the leading edge of `front`, in the same layer.
Index width(const DimAccess& front, const DimAccess& rear) {
  return front.stride > 0 ? front.reach.end - rear.reach.begin : rear.reach.end - front.reach.begin;
}

}  // namespace

StageSchedule::StageSchedule(std::span<const Stage> stages, std::span<const AliasGroup> groups,
                             SplitAxes axes)
    : axes_(std::move(axes)), lags_(axes_.offsets) {
  for (const Stage& stage : stages) ranges_.push_back(stage.iterations.box);
  std::vector<AccessHistory> histories(groups.begin(), groups.end());
  std::vector<std::vector<std::pair<std::size_t, std::span<const StageAccess>>>> members(
      stages.size());
  for (std::size_t g = 0; g < groups.size(); ++g) {
    for (const auto& some : groups[g].by_stage()) members[some.front().stage].emplace_back(g, some);
  }
  for (int s = 0; s < std::ssize(stages); ++s) {
    for (const auto& [g, of_stage] : members[s]) {
      const AliasGroup& group = groups[g];
      for (const StageAccess& later : of_stage) {
        histories[g].for_each_conflict(later, [&](const StageAccess& earlier) {
          lags_[s] = std::max(lags_[s], lags_[earlier.stage] + lag_behind(group, later, earlier));
        });
      }
      histories[g].add(of_stage);
    }
    if (ranges_[s].empty()) continue;
    const Interval layers = layers_of(s);
    span_ = hull_of(span_, {saturate(layers.begin + lags_[s]), saturate(layers.end + lags_[s])});
  }
  set_chunk(length());
}

Interval StageSchedule::layers_of(int stage) const {
  const Interval iterations = ranges_[stage][axes_.split_indices[stage]];
  const Index scale = axes_.scales[stage];
  return {floor_div(iterations.begin, scale), ceil_div(iterations.end, scale)};
}

std::optional<DimAccess> StageSchedule::at_speed(const AliasGroup& group, const StageAccess& member,
                                                 int d, const DimAccess& speed) const {
  if (axes_.runs_whole[member.stage]) {
    return DimAccess{
        .stride = speed.stride, .divisor = speed.divisor, .reach = group.footprint(member)[d]};
  }
  auto dim = axes_.motion(group, member, d);
  return dim && dim->same_speed(speed) ? dim : std::nullopt;
}

Index StageSchedule::lag_behind(const AliasGroup& group, const StageAccess& later,
                                const StageAccess& earlier) const {
  // Waiting for the whole of the earlier stage is always enough.
  Index lag = layers_of(earlier.stage).end - 1 - layers_of(later.stage).begin;
  for (int d = 0; d < group.frame.rank; ++d) {
    auto speed = axes_.motion(group, later, d);
    if (!speed) speed = axes_.motion(group, earlier, d);
    if (!speed) continue;
    const auto behind = at_speed(group, later, d, *speed);
    const auto ahead = at_speed(group, earlier, d, *speed);
    if (!behind || !ahead) continue;
    const Index moves = ceil_div(width(*behind, *ahead), std::abs(speed->stride));
    lag = std::min(lag, saturating_product(moves, speed->divisor) - 1);
  }
  return lag;
}

void StageSchedule::set_chunk(Index chunk) {
  chunk_ = std::max<Index>(1, std::min(chunk, length()));
}

Index StageSchedule::steps() const { return ceil_div(length(), chunk_); }

Box StageSchedule::range(int stage, Index first, Index end) const {
  Box part = ranges_[stage];
  const Index origin = span_.begin - lags_[stage];
  const Index scale = axes_.scales[stage];
  Interval& side = part[axes_.split_indices[stage]];
  side = {origin + (first * chunk_), origin + (end * chunk_)};
  if (scale > 1)
    side = {saturating_product(side.begin, scale), saturating_product(side.end, scale)};
  return intersection(part, ranges_[stage]);
}

Index StageSchedule::first_step(int stage) const {
  return (layers_of(stage).begin + lags_[stage] - span_.begin) / chunk_;
}

Box StageSchedule::live_box(const AliasGroup& group, Index first, Index end) const {
  Box so_far = Box::none();
  Box to_come = Box::none();
  for (const StageAccess& member : group.members) {
    so_far = hull(so_far, group.footprint(member, range(member.stage, 0, end)));
    to_come = hull(to_come, group.footprint(member, range(member.stage, first, steps())));
  }
  return intersection(so_far, to_come);
}

StageSchedule::Bound StageSchedule::bound(const AliasGroup& group) const {
  Index block = 0;
  for (const StageAccess& member : group.members) {
    for (const DimAccess& dim : member.pattern.dims) {
      if (dim.bounds && dim.follows(axes_.split_indices[member.stage])) {
        block = std::max(block, dim.bounds->block_size());
      }
    }
  }
  if (block == 0) return steady_bound(group);
  // Range functions are sampled by block, so the steps within a block are bounded together.
  const Index together = std::max<Index>(1, block / chunk_);
  Bound bound{.extents = {1, 1, 1, 1, 1, 1, 1, 1}, .overlaps = true};
  for (Index step = 0; step < steps(); step += together) {
    const Indices extents = live_box(group, step, step + together).extents();
    std::ranges::transform(extents, bound.extents, bound.extents.begin(), std::ranges::max);
  }
  return bound;
}

StridedArray StageSchedule::slab(const AliasGroup& group) const {
  StridedArray part = group.frame;
  part.extents = bound(group).extents;
  return part;
}

StageSchedule::Bound StageSchedule::steady_bound(const AliasGroup& group) const {
  Bound bound{.extents = group.total.extents(), .overlaps = true};
  for (int d = 0; d < group.frame.rank; ++d) {
    std::optional<DimAccess> speed;
    for (const StageAccess& member : group.members) {
      if (!speed) speed = axes_.motion(group, member, d);
    }
    if (!speed) continue;
    std::vector<DimAccess> dims;
    for (const StageAccess& member : group.members) {
      if (const auto dim = at_speed(group, member, d, *speed)) dims.push_back(*dim);
    }
    // If a member stands still or has another speed, the whole dimension may be needed at once.
    if (dims.size() != group.members.size()) continue;

    const Index stride = std::abs(dims.front().stride);
    const Index divisor = dims.front().divisor;
    // Find the leading and trailing edges in layer 0, measured in the direction of motion. Members
    // keep their distance only if their lags are equal modulo the divisor, so group them by that.
    std::map<Index, Interval> edges;
    for (std::size_t m = 0; m < dims.size(); ++m) {
      const Index lag = lags_[group.members[m].stage];
      const Index behind = saturating_product(floor_div(lag, divisor), stride);
      const Interval reach = dims[m].reach;
      const Interval own = dims[m].stride > 0
                               ? Interval{reach.begin - behind, reach.end - behind}
                               : Interval{-reach.end - behind, -reach.begin - behind};
      Interval& both =
          edges.try_emplace(lag - (floor_div(lag, divisor) * divisor), own).first->second;
      both = {std::min(both.begin, own.begin), std::max(both.end, own.end)};
    }
    Index widest = 0;
    for (const auto& [front_lag, front] : edges) {
      for (const auto& [rear_lag, rear] : edges) {
        const Index moves = ceil_div(chunk_ - 1 + rear_lag - front_lag, divisor);
        widest = std::max(widest, saturating_product(moves, stride) + front.end - rear.begin);
      }
    }
    bound.extents[d] = std::min(bound.extents[d], widest);
    if (widest <= saturating_product(chunk_ / divisor, stride)) bound.overlaps = false;
  }
  return bound;
}

}  // namespace millrace::detail
