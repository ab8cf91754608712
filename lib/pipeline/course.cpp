#include "pipeline/course.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <set>

#include "core/arithmetic.hpp"

namespace millrace::detail {
namespace {

/// The turns that it takes `rule` to move from its own middle to that of `place`.
Index turns_to(const Rule& rule, const Interval& place) {
  const Index distance =
      ((place.begin + place.end) / 2) - ((rule.reach.begin + rule.reach.end) / 2);
  return saturating_product(distance / rule.stride, rule.divisor);
}

/// The same rule for turns of `scale` iterations, if it is steady in those.
std::optional<Rule> scaled(std::optional<Rule> rule, Index scale) {
  if (!rule || scale == 1) return rule;
  if (rule->divisor % scale == 0) {
    rule->divisor /= scale;
    return rule;
  }
  if (scale % rule->divisor != 0) return std::nullopt;
  const Index moves = scale / std::exchange(rule->divisor, 1);
  Index& front = rule->stride > 0 ? rule->reach.end : rule->reach.begin;
  front = saturate(front + saturating_product(rule->stride, moves - 1));
  rule->stride = saturating_product(rule->stride, moves);
  return rule;
}

/// The iterations of `rule` that keep up with one turn of `pace`, or 1 if no whole number does.
Index scale_for(const Rule& rule, const Rule& pace) {
  const Index scale =
      saturating_product(pace.stride, rule.divisor) / saturating_product(rule.stride, pace.divisor);
  const std::optional<Rule> faster = scale > 1 ? scaled(rule, scale) : std::nullopt;
  return faster && faster->same_pace(pace) ? scale : 1;
}

class Navigator {
 public:
  Navigator(std::span<const Stage> stages, std::span<const JobArray> arrays, int lead, int cut)
      : stages_(stages),
        course_{.lead = lead,
                .cuts = std::vector(stages.size(), unknown),
                .is_one_turn = std::vector(stages.size(), false),
                .offsets = std::vector<Index>(stages.size()),
                .scales = std::vector<Index>(stages.size(), 1)} {
    for (const JobArray& array : arrays) largest_first_.push_back(&array);
    std::ranges::sort(largest_first_, [](const JobArray* a, const JobArray* b) {
      return std::pair(b->total.volume(), a) < std::pair(a->total.volume(), b);
    });
    course_.cuts[lead] = cut;
    for (int s = 0; s < std::ssize(stages); ++s) {
      while (course_.cuts[s] == unknown &&
             (spread(&Navigator::go_along) || spread(&Navigator::go_across))) {
      }
      if (course_.cuts[s] == unknown)
        course_.cuts[s] = std::min(cut, stages[s].iterations.rank - 1);
    }
  }

  [[nodiscard]] const Course& course() const { return course_; }

 private:
  static constexpr int unknown = -1;

  /// A member whose stage has its cut, and how it moves through one dimension of its array.
  struct Guide {
    const JobArray& array;
    int dimension;
    Rule rule;
    Index offset;
  };

  /// Lets `decide` try each stage that has no cut against each guide; true if any got one.
  bool spread(bool (Navigator::*decide)(const Guide&, const Member&)) {
    const auto is_open = [&](const Member& member) {
      return course_.cuts[member.stage] == unknown;
    };
    std::erase_if(largest_first_, [&](const JobArray* array) {
      return std::ranges::none_of(array->members, is_open);
    });
    bool decided = false;
    for (const JobArray* array : largest_first_) {
      // Guides of one dimension and pace all decide the same stages.
      std::set<std::array<Index, 3>> tried;
      for (const Member& known : array->members) {
        for (int d = 0; d < array->frame.rank && !is_open(known); ++d) {
          const auto rule = course_.slide(*array, known, d);
          if (!rule || !tried.insert({d, rule->stride, rule->divisor}).second) continue;
          const Guide guide{*array, d, *rule, course_.offsets[known.stage]};
          for (const Member& other : array->members) {
            if (is_open(other)) decided = (this->*decide)(guide, other) || decided;
          }
        }
      }
    }
    return decided;
  }

  bool go_along(const Guide& guide, const Member& member) {
    for (int index = 0; index < stages_[member.stage].iterations.rank; ++index) {
      const auto own = guide.array.slide(member, guide.dimension, index);
      if (!own) continue;
      const Index scale = scale_for(*own, guide.rule);
      const Rule rule = scaled(own, scale).value_or(*own);
      const bool keeps_pace = rule.same_pace(guide.rule);
      if (!keeps_pace && is_thin(guide, member)) continue;
      course_.cuts[member.stage] = index;
      course_.scales[member.stage] = scale;
      course_.offsets[member.stage] =
          guide.offset + (keeps_pace ? turns_to(guide.rule, rule.reach) : 0);
      return true;
    }
    return false;
  }

  bool go_across(const Guide& guide, const Member& member) {
    const int rank = stages_[member.stage].iterations.rank;
    if (!is_thin(guide, member) || rank == max_rank) return false;
    course_.cuts[member.stage] = rank;
    course_.is_one_turn[member.stage] = true;
    course_.offsets[member.stage] = guide.offset + turns_to(guide.rule, place_of(guide, member));
    return true;
  }

  static Interval place_of(const Guide& guide, const Member& member) {
    return guide.array.footprint(member, member.range)[guide.dimension];
  }
  static bool is_thin(const Guide& guide, const Member& member) {
    return place_of(guide, member).size() <= guide.array.total[guide.dimension].size() / 4;
  }

  std::span<const Stage> stages_;
  std::vector<const JobArray*> largest_first_;
  Course course_;
};

}  // namespace

std::optional<Rule> Course::slide(const JobArray& array, const Member& member, int d) const {
  return scaled(array.slide(member, d, cuts[member.stage]), scales[member.stage]);
}

std::vector<Course> courses(std::span<const Stage> stages, std::span<const JobArray> arrays) {
  // Other stages can keep up with a lead, but cannot go slower. So the largest of each rank is
  // tried.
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
    for (int cut = 0; cut < rank; ++cut)
      all.push_back(Navigator(stages, arrays, lead, cut).course());
  }
  return all;
}

}  // namespace millrace::detail
