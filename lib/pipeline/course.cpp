// Chooses the loop index along which each stage of a fused job is split into chunks.
#include "pipeline/course.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <set>

#include "core/arithmetic.hpp"

namespace millrace::detail {
namespace {

/// The number of layers after which the middle of what `dim` touches is at the middle of `place`.
Index layers_to(const Rule& dim, const Interval& place) {
  const Index distance = ((place.begin + place.end) / 2) - ((dim.reach.begin + dim.reach.end) / 2);
  return saturating_product(distance / dim.stride, dim.divisor);
}

/// Restates `dim` for layers of `scale` iterations. Empty if it then has no constant speed.
std::optional<Rule> scaled(std::optional<Rule> dim, Index scale) {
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
Index scale_for(const Rule& dim, const Rule& speed) {
  const Index scale =
      saturating_product(speed.stride, dim.divisor) / saturating_product(dim.stride, speed.divisor);
  const std::optional<Rule> faster = scale > 1 ? scaled(dim, scale) : std::nullopt;
  return faster && faster->same_pace(speed) ? scale : 1;
}

/// Given the split index of the lead stage, derives those of the others from the arrays they share.
class AxisMatcher {
 public:
  AxisMatcher(std::span<const Stage> stages, std::span<const JobArray> groups, int lead, int split)
      : stages_(stages),
        axes_{.lead = lead,
              .cuts = std::vector(stages.size(), unknown),
              .is_one_turn = std::vector(stages.size(), false),
              .offsets = std::vector<Index>(stages.size()),
              .scales = std::vector<Index>(stages.size(), 1)} {
    for (const JobArray& group : groups) largest_first_.push_back(&group);
    std::ranges::sort(largest_first_, [](const JobArray* a, const JobArray* b) {
      return std::pair(b->total.volume(), a) < std::pair(a->total.volume(), b);
    });
    axes_.cuts[lead] = split;
    for (int s = 0; s < std::ssize(stages); ++s) {
      while (axes_.cuts[s] == unknown &&
             (propagate(&AxisMatcher::split_along) || propagate(&AxisMatcher::run_whole))) {
      }
      if (axes_.cuts[s] == unknown) axes_.cuts[s] = std::min(split, stages[s].iterations.rank - 1);
    }
  }

  [[nodiscard]] const Course& axes() const { return axes_; }

 private:
  static constexpr int unknown = -1;

  /// How a stage whose split index is known moves through one dimension of an alias group.
  struct AxisConstraint {
    const JobArray& group;
    int dimension;
    Rule dim;
    Index offset;
  };

  /// Applies `decide` to each undecided stage and each constraint. True if it decided any stage.
  bool propagate(bool (AxisMatcher::*decide)(const AxisConstraint&, const Member&)) {
    const auto is_open = [&](const Member& member) { return axes_.cuts[member.stage] == unknown; };
    std::erase_if(largest_first_, [&](const JobArray* group) {
      return std::ranges::none_of(group->members, is_open);
    });
    bool decided = false;
    for (const JobArray* group : largest_first_) {
      // Constraints with the same dimension and speed would decide the same stages.
      std::set<std::array<Index, 3>> tried;
      for (const Member& known : group->members) {
        for (int d = 0; d < group->frame.rank && !is_open(known); ++d) {
          const auto dim = axes_.slide(*group, known, d);
          if (!dim || !tried.insert({d, dim->stride, dim->divisor}).second) continue;
          const AxisConstraint constraint{*group, d, *dim, axes_.offsets[known.stage]};
          for (const Member& other : group->members) {
            if (is_open(other)) decided = (this->*decide)(constraint, other) || decided;
          }
        }
      }
    }
    return decided;
  }

  /// Splits the member's stage along the index that moves through the constrained dimension.
  bool split_along(const AxisConstraint& constraint, const Member& member) {
    for (int index = 0; index < stages_[member.stage].iterations.rank; ++index) {
      const auto own = constraint.group.slide(member, constraint.dimension, index);
      if (!own) continue;
      const Index scale = scale_for(*own, constraint.dim);
      const Rule dim = scaled(own, scale).value_or(*own);
      const bool keeps_speed = dim.same_pace(constraint.dim);
      if (!keeps_speed && is_thin(constraint, member)) continue;
      axes_.cuts[member.stage] = index;
      axes_.scales[member.stage] = scale;
      axes_.offsets[member.stage] =
          constraint.offset + (keeps_speed ? layers_to(constraint.dim, dim.reach) : 0);
      return true;
    }
    return false;
  }

  /// Runs the member's stage whole if it touches only a thin part of the constrained dimension.
  bool run_whole(const AxisConstraint& constraint, const Member& member) {
    const int rank = stages_[member.stage].iterations.rank;
    if (!is_thin(constraint, member) || rank == max_rank) return false;
    axes_.cuts[member.stage] = rank;
    axes_.is_one_turn[member.stage] = true;
    axes_.offsets[member.stage] =
        constraint.offset + layers_to(constraint.dim, place_of(constraint, member));
    return true;
  }

  static Interval place_of(const AxisConstraint& constraint, const Member& member) {
    return constraint.group.footprint(member)[constraint.dimension];
  }
  /// Whether the member touches at most a quarter of the constrained dimension.
  static bool is_thin(const AxisConstraint& constraint, const Member& member) {
    return place_of(constraint, member).size() <=
           constraint.group.total[constraint.dimension].size() / 4;
  }

  std::span<const Stage> stages_;
  std::vector<const JobArray*> largest_first_;
  Course axes_;
};

}  // namespace

std::optional<Rule> Course::slide(const JobArray& group, const Member& member, int d) const {
  return scaled(group.slide(member, d, cuts[member.stage]), scales[member.stage]);
}

std::vector<Course> courses(std::span<const Stage> stages, std::span<const JobArray> groups) {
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
  std::vector<Course> all;
  for (const auto& [rank, lead] : leads) {
    if (volume(lead) < ceil_div(largest, 16)) continue;
    for (int split = 0; split < rank; ++split)
      all.push_back(AxisMatcher(stages, groups, lead, split).axes());
  }
  return all;
}

}  // namespace millrace::detail
