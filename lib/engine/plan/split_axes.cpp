// Chooses the loop index along which each stage of a fused job is split into chunks.
#include "engine/plan/split_axes.hpp"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <map>
#include <numeric>
#include <set>
#include <tuple>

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

/// How many layers of `speed` must be joined so that some scale lets `dim` move as fast.
Index layers_to_join(const DimAccess& dim, const DimAccess& speed) {
  if ((dim.stride > 0) != (speed.stride > 0)) return 1;
  return saturating_product(speed.divisor,
                            std::abs(dim.stride) / std::gcd(dim.stride, speed.stride));
}

/// Whether `member` touches at most a quarter of dimension `d` of its group.
bool is_thin(const AliasGroup& group, const StageAccess& member, int d) {
  return group.footprint(member)[d].size() <= group.total[d].size() / 4;
}

/// Orders the stages by how well they can set the pace for others.
struct StageRanking {
  /// For each stage, the bytes of the largest group that it moves through, and is not thin in.
  std::vector<Index> swept_bytes;
  /// The stages with the most iterations come first, and those that move through no group last.
  std::vector<int> order;

  StageRanking(std::span<const Stage> stages, std::span<const AliasGroup> groups)
      : swept_bytes(stages.size()), order(stages.size()) {
    if (stages.size() == 1) return;
    for (const AliasGroup& group : groups) {
      const Index bytes = saturating_product(group.total.volume(), group.frame.element_bytes);
      for (const StageAccess& member : group.members) {
        Index& swept = swept_bytes[member.stage];
        for (int d = 0; d < member.pattern.array.rank && swept < bytes; ++d) {
          const DimAccess& dim = member.pattern.dims[d];
          if (dim.follows(dim.loop_index) && !is_thin(group, member, group.flat ? 0 : d))
            swept = bytes;
        }
      }
    }
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](int s) {
      return std::tuple(swept_bytes[s] == 0, -stages[s].iterations.box.volume(), s);
    });
  }
};

/// Given the split index of the lead stage, derives those of the others from the arrays they share.
/// Stages that share nothing with the lead, even indirectly, follow a lead of their own.
class AxisMatcher {
 public:
  /// Only the `scales` of the leads count.
  AxisMatcher(std::span<const Stage> stages, std::span<const AliasGroup> groups,
              const StageRanking& ranking, int lead, int split, std::vector<Index> scales)
      : stages_(stages),
        ranking_(&ranking),
        axes_{.lead = lead,
              .split_indices = std::vector(stages.size(), unknown),
              .runs_whole = std::vector(stages.size(), false),
              .offsets = std::vector<Index>(stages.size()),
              .scales = std::move(scales)} {
    for (const AliasGroup& group : groups) largest_first_.push_back(&group);
    std::ranges::sort(largest_first_, [](const AliasGroup* a, const AliasGroup* b) {
      return std::pair(b->total.volume(), a) < std::pair(a->total.volume(), b);
    });
    follow_lead(lead, split);
    for (const int s : ranking.order) {
      if (axes_.split_indices[s] == unknown)
        follow_lead(s, std::min(split, stages[s].iterations.rank - 1));
    }
  }

  /// Larger scales for the leads, with which more stages keep pace. Empty if none would.
  [[nodiscard]] std::vector<Index> coarser_scales() const {
    const auto is_outrun = [](const Lead& lead) { return lead.layers_to_join > 1; };
    const bool any_outrun = std::ranges::any_of(leads_, is_outrun);
    // Once each lead has kept its own stages together, all must take about as many layers.
    const Index large = std::ranges::max(ranking_->swept_bytes) / 16;
    Index fewest = std::numeric_limits<Index>::max();
    for (const Lead& lead : leads_) {
      if (ranking_->swept_bytes[lead.stage] > large && lead.layers >= fewest_layers)
        fewest = std::min(fewest, lead.layers);
    }
    std::vector<Index> scales;
    for (const Lead& lead : leads_) {
      const Index factor = any_outrun ? lead.layers_to_join : lead.layers / fewest;
      if (factor <= 1) continue;
      if (scales.empty()) scales = axes_.scales;
      scales[lead.stage] *= factor;
    }
    return scales;
  }

  [[nodiscard]] const SplitAxes& axes() const { return axes_; }

 private:
  static constexpr int unknown = -1;
  /// Fewer layers than this would be no better than one.
  static constexpr Index fewest_layers = 4;

  struct Lead {
    int stage;
    Index layers;
    /// If this is above 1, a stage is too fast for layers that are not so many times as thick.
    Index layers_to_join = 1;
  };

  /// How a stage whose split index is known moves through one dimension of an alias group.
  struct AxisConstraint {
    const AliasGroup& group;
    int dimension;
    DimAccess dim;
    Index offset;
  };

  /// Splits `stage` along `index`, and decides all stages that are connected to it.
  void follow_lead(int stage, int index) {
    axes_.split_indices[stage] = index;
    leads_.push_back({stage, stages_[stage].iterations.box[index].size() / axes_.scales[stage]});
    while (stages_.size() > 1 &&
           (propagate(&AxisMatcher::split_along) || propagate(&AxisMatcher::run_whole))) {
    }
  }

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
      if (!keeps_speed && is_thin(constraint.group, member, constraint.dimension)) continue;
      if (Lead& lead = leads_.back(); !keeps_speed && lead.layers_to_join == 1) {
        const Index count = layers_to_join(*own, constraint.dim);
        if (count <= lead.layers / fewest_layers) lead.layers_to_join = count;
      }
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
    if (!is_thin(constraint.group, member, constraint.dimension) || rank == max_rank) return false;
    axes_.split_indices[member.stage] = rank;
    axes_.runs_whole[member.stage] = true;
    axes_.scales[member.stage] = 1;
    const Interval place = constraint.group.footprint(member)[constraint.dimension];
    axes_.offsets[member.stage] = constraint.offset + layers_to(constraint.dim, place);
    return true;
  }

  std::span<const Stage> stages_;
  const StageRanking* ranking_;
  std::vector<Lead> leads_;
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
  constexpr int most_scales = 4;
  const auto volume = [&](int stage) { return stages[stage].iterations.box.volume(); };
  const StageRanking ranking(stages, groups);
  std::map<int, int, std::greater<>> leads;
  Index largest = 0;
  for (const int s : ranking.order) {
    if (leads.try_emplace(stages[s].iterations.rank, s).second)
      largest = std::max(largest, volume(s));
  }
  std::vector<SplitAxes> all;
  for (const auto& [rank, lead] : leads) {
    if (volume(lead) < ceil_div(largest, 16)) continue;
    for (int split = 0; split < rank; ++split) {
      // Thin layers remain a candidate, as the stage that outruns them may share only small arrays.
      std::vector<Index> scales(stages.size(), 1);
      for (int tried = 0; tried < most_scales && !scales.empty(); ++tried) {
        const AxisMatcher matcher(stages, groups, ranking, lead, split, std::move(scales));
        all.push_back(matcher.axes());
        scales = matcher.coarser_scales();
      }
    }
  }
  return all;
}

}  // namespace millrace::detail
