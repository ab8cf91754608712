#include "pipeline/course.hpp"

#include <algorithm>
#include <cstdlib>

#include "core/arithmetic.hpp"

namespace millrace::detail {
namespace {

/// The turns that it takes `rule` to move from its own middle to that of `place`.
Index turns_to(const Rule& rule, const Interval& place) {
  const Index distance =
      ((place.begin + place.end) / 2) - ((rule.reach.begin + rule.reach.end) / 2);
  return saturating_product(distance / rule.stride, rule.divisor);
}

class Navigator {
 public:
  Navigator(std::span<const Stage> stages, std::span<const JobArray> arrays, int lead, int cut)
      : stages_(stages),
        course_{.lead = lead,
                .cuts = std::vector(stages.size(), unknown),
                .is_one_turn = std::vector(stages.size(), false),
                .offsets = std::vector<Index>(stages.size())} {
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
    bool decided = false;
    for (const JobArray* array : largest_first_) {
      for (const Member& known : array->members) {
        for (int d = 0; d < array->frame.rank && course_.cuts[known.stage] != unknown; ++d) {
          const auto rule = array->slide(known, d, course_.cuts[known.stage]);
          if (!rule) continue;
          const Guide guide{*array, d, *rule, course_.offsets[known.stage]};
          for (const Member& other : array->members) {
            if (course_.cuts[other.stage] == unknown)
              decided = (this->*decide)(guide, other) || decided;
          }
        }
      }
    }
    return decided;
  }

  bool go_along(const Guide& guide, const Member& member) {
    for (int index = 0; index < stages_[member.stage].iterations.rank; ++index) {
      const auto rule = guide.array.slide(member, guide.dimension, index);
      if (!rule || (!rule->same_pace(guide.rule) && is_thin(guide, member))) continue;
      course_.cuts[member.stage] = index;
      course_.offsets[member.stage] =
          guide.offset + (rule->same_pace(guide.rule) ? turns_to(guide.rule, rule->reach) : 0);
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

std::vector<Course> courses(std::span<const Stage> stages, std::span<const JobArray> arrays) {
  const auto lead = std::ranges::max_element(
      stages, {}, [](const Stage& stage) { return stage.iterations.box.volume(); });
  std::vector<Course> all;
  all.reserve(lead->iterations.rank);
  for (int cut = 0; cut < lead->iterations.rank; ++cut) {
    all.push_back(Navigator(stages, arrays, static_cast<int>(lead - stages.begin()), cut).course());
  }
  return all;
}

}  // namespace millrace::detail
