#include "pipeline/timetable.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>

#include "core/arithmetic.hpp"

namespace millrace::detail {
namespace {

/// Whether each element of the footprint of `member` is in that of one of its iterations.
bool has_no_gaps(const JobArray& array, const Member& member) {
  std::array<int, max_rank> followers = {};
  return !array.flat && std::ranges::all_of(member.pattern.rules, [&](const Rule& rule) {
    return !rule.envelope && (rule.stride == 0 || ++followers[rule.loop_index] == 1);
  });
}

/// The members that an array has had in the stages so far.
class History {
 public:
  explicit History(const JobArray& array) : array_(&array) {}

  /// Calls `visit` with the members that `later` must stay behind. For each element those are the
  /// ones since its last write, as that write stays behind the rest.
  template <class Visit>
  void for_each_conflict(const Member& later, const Visit& visit) const {
    const bool writes = later.direction != Direction::to;
    BoxSet open = writes ? BoxSet(footprint(later)) : written_.within(footprint(later));
    const auto& stages = writes ? stages_ : writing_stages_;
    for (auto stage = stages.rbegin();
         stage != stages.rend() && !open.within(stage->so_far).empty(); ++stage) {
      for (const Member& earlier : stage->members) {
        const bool either_writes = writes || earlier.direction != Direction::to;
        if (either_writes && !open.within(footprint(earlier)).empty()) visit(earlier);
      }
      for (const Member& earlier : stage->members) {
        if (earlier.direction != Direction::to && has_no_gaps(*array_, earlier)) {
          open = open.without(footprint(earlier));
        }
      }
    }
  }

  void add(std::span<const Member> of_stage) {
    Entry entry{of_stage, stages_.empty() ? Box::none() : stages_.back().so_far};
    bool writes = false;
    for (const Member& member : of_stage) {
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
    std::span<const Member> members;
    /// Around all that this stage and those before it touch.
    Box so_far;
  };

  [[nodiscard]] Box footprint(const Member& member) const {
    return array_->footprint(member, member.range);
  }

  const JobArray* array_;
  std::vector<Entry> stages_;
  std::vector<Entry> writing_stages_;
  BoxSet written_;
};

/// From the rear edge of `rear` to the front edge of `front`, in one iteration of both.
Index width(const Rule& front, const Rule& rear) {
  return front.stride > 0 ? front.reach.end - rear.reach.begin : rear.reach.end - front.reach.begin;
}

}  // namespace

Timetable::Timetable(std::span<const Stage> stages, std::span<const JobArray> arrays, Course course)
    : course_(std::move(course)), lags_(course_.offsets) {
  for (const Stage& stage : stages) ranges_.push_back(stage.iterations.box);
  std::vector<History> histories(arrays.begin(), arrays.end());
  std::vector<std::vector<std::pair<std::size_t, std::span<const Member>>>> members(stages.size());
  for (std::size_t a = 0; a < arrays.size(); ++a) {
    for (const auto& some : arrays[a].by_stage()) members[some.front().stage].emplace_back(a, some);
  }
  Box span = Box::none();
  for (int s = 0; s < std::ssize(stages); ++s) {
    for (const auto& [a, of_stage] : members[s]) {
      const JobArray& array = arrays[a];
      for (const Member& later : of_stage) {
        histories[a].for_each_conflict(later, [&](const Member& earlier) {
          lags_[s] = std::max(lags_[s], lags_[earlier.stage] + lag_behind(array, later, earlier));
        });
      }
      histories[a].add(of_stage);
    }
    if (ranges_[s].empty()) continue;
    const Interval turns = turns_of(s);
    Box lagged;
    lagged[0] = {saturate(turns.begin + lags_[s]), saturate(turns.end + lags_[s])};
    span = hull(span, lagged);
  }
  span_ = span[0];
  set_chunk(length());
}

Interval Timetable::turns_of(int stage) const {
  const Interval iterations = ranges_[stage][course_.cuts[stage]];
  const Index scale = course_.scales[stage];
  return {floor_div(iterations.begin, scale), ceil_div(iterations.end, scale)};
}

std::optional<Rule> Timetable::at_pace(const JobArray& array, const Member& member, int d,
                                       const Rule& pace) const {
  if (course_.is_one_turn[member.stage]) {
    return Rule{.stride = pace.stride,
                .divisor = pace.divisor,
                .reach = array.footprint(member, member.range)[d]};
  }
  auto rule = course_.slide(array, member, d);
  return rule && rule->same_pace(pace) ? rule : std::nullopt;
}

Index Timetable::lag_behind(const JobArray& array, const Member& later,
                            const Member& earlier) const {
  // Waiting for the whole of the earlier stage is always enough.
  Index lag = turns_of(earlier.stage).end - 1 - turns_of(later.stage).begin;
  for (int d = 0; d < array.frame.rank; ++d) {
    auto pace = course_.slide(array, later, d);
    if (!pace) pace = course_.slide(array, earlier, d);
    if (!pace) continue;
    const auto behind = at_pace(array, later, d, *pace);
    const auto ahead = at_pace(array, earlier, d, *pace);
    if (!behind || !ahead) continue;
    const Index moves = ceil_div(width(*behind, *ahead), std::abs(pace->stride));
    lag = std::min(lag, saturating_product(moves, pace->divisor) - 1);
  }
  return lag;
}

void Timetable::set_chunk(Index chunk) { chunk_ = std::max<Index>(1, std::min(chunk, length())); }

Index Timetable::steps() const { return ceil_div(length(), chunk_); }

Box Timetable::range(int stage, Index first, Index end) const {
  Box part = ranges_[stage];
  const Index origin = span_.begin - lags_[stage];
  const Index scale = course_.scales[stage];
  part[course_.cuts[stage]] = {origin + (first * chunk_), origin + (end * chunk_)};
  if (Interval& side = part[course_.cuts[stage]]; scale > 1) {
    side = {saturating_product(side.begin, scale), saturating_product(side.end, scale)};
  }
  return intersection(part, ranges_[stage]);
}

Index Timetable::first_step(int stage) const {
  return (turns_of(stage).begin + lags_[stage] - span_.begin) / chunk_;
}

Box Timetable::held(const JobArray& array, Index first, Index end) const {
  Box so_far = Box::none();
  Box to_come = Box::none();
  for (const Member& member : array.members) {
    so_far = hull(so_far, array.footprint(member, range(member.stage, 0, end)));
    to_come = hull(to_come, array.footprint(member, range(member.stage, first, steps())));
  }
  return intersection(so_far, to_come);
}

Timetable::Bound Timetable::bound(const JobArray& array) const {
  Index block = 0;
  for (const Member& member : array.members) {
    for (const Rule& rule : member.pattern.rules) {
      if (rule.envelope && rule.follows(course_.cuts[member.stage])) {
        block = std::max(block, rule.envelope->block());
      }
    }
  }
  if (block == 0) return steady_bound(array);
  // Steps within a block are alike, so they are visited together.
  const Index together = std::max<Index>(1, block / chunk_);
  Bound bound{.extents = {1, 1, 1, 1, 1, 1, 1, 1}, .overlaps = true};
  for (Index step = 0; step < steps(); step += together) {
    const Indices extents = held(array, step, step + together).extents();
    std::ranges::transform(extents, bound.extents, bound.extents.begin(), std::ranges::max);
  }
  return bound;
}

StridedArray Timetable::slab(const JobArray& array) const {
  StridedArray part = array.frame;
  part.extents = bound(array).extents;
  return part;
}

Timetable::Bound Timetable::steady_bound(const JobArray& array) const {
  Bound bound{.extents = array.total.extents(), .overlaps = true};
  for (int d = 0; d < array.frame.rank; ++d) {
    std::optional<Rule> pace;
    for (const Member& member : array.members) {
      if (!pace) pace = course_.slide(array, member, d);
    }
    if (!pace) continue;
    std::vector<Rule> rules;
    for (const Member& member : array.members) {
      if (const auto rule = at_pace(array, member, d, *pace)) rules.push_back(*rule);
    }
    // Members that stand still, or move at different paces, may need everything at once.
    if (rules.size() != array.members.size()) continue;

    const Index stride = std::abs(rules.front().stride);
    const Index divisor = rules.front().divisor;
    // The edges in turn 0 of the members that are furthest ahead and behind, along the way that
    // they move. Only members whose lags leave one remainder keep their distance.
    std::map<Index, Interval> edges;
    for (std::size_t m = 0; m < rules.size(); ++m) {
      const Index lag = lags_[array.members[m].stage];
      const Index behind = saturating_product(floor_div(lag, divisor), stride);
      const Interval reach = rules[m].reach;
      const Interval own = rules[m].stride > 0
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
