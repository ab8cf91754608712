// Chooses the loop index along which each stage of a fused job is split into chunks.
#include "engine/plan/split_axes.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "core/arithmetic.hpp"

namespace millrace::detail {
namespace {

/// The number of layers after which the middle of what `dim` touches is at the middle of `place`.
Index layers_to(const DimAccess& dim, const Interval& place) {
  const Index distance = ((place.begin + place.end) / 2) - ((dim.reach.begin + dim.reach.end) / 2);
  return saturating_product(distance / dim.stride, dim.divisor);
}

/// Restates `dim` for layers of `scale` iterations. Empty if it then has no constant speed.
std::optional<DimAccess> scaled(std::optional<DimAccess> dim, Index scale) {
  if (!dim || scale == 1) return dim;
  if (dim->divisor % scale == 0) {
    dim->divisor /= scale;
    return dim;
  }
  if (scale % dim->divisor != 0) return std::nullopt;
  const Index moves = scale / std::exchange(dim->divisor, 1);
  Index& front = dim->stride > 0 ? dim->reach.end : dim->reach.begin;
  front = saturate(front + saturating_product(dim->stride, moves - 1));
  dim->stride = saturating_product(dim->stride, moves);
  return dim;
}

/// How many iterations of `dim` move as far as one layer of `speed`; 1 if no whole number does.
Index scale_for(const DimAccess& dim, const DimAccess& speed) {
  const Index scale =
      saturating_product(speed.stride, dim.divisor) / saturating_product(dim.stride, speed.divisor);
  const std::optional<DimAccess> faster = scale > 1 ? scaled(dim, scale) : std::nullopt;
  return faster && faster->same_speed(speed) ? scale : 1;
}

/// Given the split index of the lead stage, derives those of the others from the arrays they share.
class AxisMatcher {
 public:
  AxisMatcher(std::span<const Stage> stages, std::span<const AliasGroup> groups, int lead,
              int split)
      : stages_(stages),
        axes_{.lead = lead,
              .split_indices = std::vector(stages.size(), unknown),
              .runs_whole = std::vector(stages.size(), false),
              .offsets = std::vector<Index>(stages.size()),
              .scales = std::vector<Index>(stages.size(), 1)} {
    for (const AliasGroup& group : groups) largest_first_.push_back(&group);
    std::ranges::sort(largest_first_, [](const AliasGroup* a, const AliasGroup* b) {
      return std::pair(b->total.volume(), a) < std::pair(a->total.volume(), b);
    });
    axes_.split_indices[lead] = split;
    for (int s = 0; s < std::ssize(stages); ++s) {
      while (axes_.split_indices[s] == unknown &&
             (propagate(&AxisMatcher::split_along) || propagate(&AxisMatcher::run_whole))) {
      }
      if (axes_.split_indices[s] == unknown)
        axes_.split_indices[s] = std::min(split, stages[s].iterations.rank - 1);
    }
  }

  [[nodiscard]] const SplitAxes& axes() const { return axes_; }

 private:
  static constexpr int unknown = -1;

  /// How a stage whose split index is known moves through one dimension of an alias group.
  struct AxisConstraint {
    const AliasGroup& group;
    int dimension;
    DimAccess dim;
    Index offset;
  };

  /// Applies `decide` to each undecided stage and each constraint. True if it decided any stage.
  bool propagate(bool (AxisMatcher::*decide)(const AxisConstraint&, const StageAccess&)) {
    const auto is_open = [&](const StageAccess& member) {
      return axes_.split_indices[member.stage] == unknown;
    };
    std::erase_if(largest_first_, [&](const AliasGroup* group) {
      return std::ranges::none_of(group->members, is_open);
    });
    bool decided = false;
    for (const AliasGroup* group : largest_first_) {
      // Constraints with the same dimension and speed would decide the same stages.
      std::set<std::array<Index, 3>> tried;
      for (const StageAccess& known : group->members) {
        for (int d = 0; d < group->frame.rank && !is_open(known); ++d) {
          const auto dim = axes_.motion(*group, known, d);
          if (!dim || !tried.insert({d, dim->stride, dim->divisor}).second) continue;
          const AxisConstraint constraint{*group, d, *dim, axes_.offsets[known.stage]};
          for (const StageAccess& other : group->members) {
            if (is_open(other)) decided = (this->*decide)(constraint, other) || decided;
          }
        }
      }
    }
    return decided;
  }

  /// Splits the member's stage along the index that moves through the constrained dimension.
  bool split_along(const AxisConstraint& constraint, const StageAccess& member) {
    for (int index = 0; index < stages_[member.stage].iterations.rank; ++index) {
      const auto own = constraint.group.motion(member, constraint.dimension, index);
      if (!own) continue;
      const Index scale = scale_for(*own, constraint.dim);
      const DimAccess dim = scaled(own, scale).value_or(*own);
      const bool keeps_speed = dim.same_speed(constraint.dim);
      if (!keeps_speed && is_thin(constraint, member)) continue;
      axes_.split_indices[member.stage] = index;
      axes_.scales[member.stage] = scale;
      axes_.offsets[member.stage] =
          constraint.offset + (keeps_speed ? layers_to(constraint.dim, dim.reach) : 0);
      return true;
    }
    return false;
  }

  /// Runs the member's stage whole if it touches only a thin part of the constrained dimension.
  bool run_whole(const AxisConstraint& constraint, const StageAccess& member) {
    const int rank = stages_[member.stage].iterations.rank;
    if (!is_thin(constraint, member) || rank == max_rank) return false;
    axes_.split_indices[member.stage] = rank;
    axes_.runs_whole[member.stage] = true;
    axes_.offsets[member.stage] =
        constraint.offset + layers_to(constraint.dim, place_of(constraint, member));
    return true;
  }

  static Interval place_of(const AxisConstraint& constraint, const StageAccess& member) {
    return constraint.group.footprint(member)[constraint.dimension];
  }
  /// Whether the member touches at most a quarter of the constrained dimension.
  static bool is_thin(const AxisConstraint& constraint, const StageAccess& member) {
    return place_of(constraint, member).size() <=
           constraint.group.total[constraint.dimension].size() / 4;
  }

  std::span<const Stage> stages_;
  std::vector<const AliasGroup*> largest_first_;
  SplitAxes axes_;
};

}  // namespace

std::optional<DimAccess> SplitAxes::motion(const AliasGroup& group, const StageAccess& member,
                                           int d) const {
  return scaled(group.motion(member, d, split_indices[member.stage]), scales[member.stage]);
}

std::vector<SplitAxes> candidate_axes(std::span<const Stage> stages,
                                      std::span<const AliasGroup> groups) {
  // Other stages can speed up to match the lead but cannot slow down, so the largest stage of each
  // rank is tried as the lead.
  const auto volume = [&](int stage) { return stages[stage].iterations.box.volume(); };
  std::map<int, int, std::greater<>> leads;
  Index largest = 0;
  for (int s = 0; s < std::ssize(stages); ++s) {
    int& lead = leads.try_emplace(stages[s].iterations.rank, s).first->second;
    if (volume(s) > volume(lead)) lead = s;
    largest = std::max(largest, volume(s));
  }
  std::vector<SplitAxes> all;
  for (const auto& [rank, lead] : leads) {
    if (volume(lead) < ceil_div(largest, 16)) continue;
    for (int split = 0; split < rank; ++split)
      all.push_back(AxisMatcher(stages, groups, lead, split).axes());
  }
  return all;
}

}  // namespace millrace::detail
