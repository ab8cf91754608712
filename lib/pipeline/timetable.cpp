#include "pipeline/timetable.hpp"

#include <algorithm>
#include <cstdlib>

#include "core/arithmetic.hpp"

namespace millrace::detail {
namespace {

bool conflict(const JobArray& array, const Member& a, const Member& b) {
  return (a.direction != Direction::to || b.direction != Direction::to) &&
         !intersection(array.footprint(a, a.range), array.footprint(b, b.range)).empty();
}

/// From the rear edge of `rear` to the front edge of `front`, in one iteration of both.
Index width(const Rule& front, const Rule& rear) {
  return front.stride > 0 ? front.reach.end - rear.reach.begin : rear.reach.end - front.reach.begin;
}

}  // namespace

Timetable::Timetable(std::span<const Stage> stages, std::span<const JobArray> arrays, Course course)
    : course_(std::move(course)), lags_(course_.offsets) {
  for (const Stage& stage : stages) ranges_.push_back(stage.iterations.box);
  Box span = Box::none();
  for (int s = 0; s < std::ssize(stages); ++s) {
    for (const JobArray& array : arrays) {
      for (const Member& later : array.members) {
        for (const Member& earlier : array.members) {
          if (later.stage != s || earlier.stage >= s || !conflict(array, later, earlier)) continue;
          lags_[s] = std::max(lags_[s], lags_[earlier.stage] + lag_behind(array, later, earlier));
        }
      }
    }
    if (ranges_[s].empty()) continue;
    const Interval turns = ranges_[s][course_.cuts[s]];
    Box lagged;
    lagged[0] = {saturate(turns.begin + lags_[s]), saturate(turns.end + lags_[s])};
    span = hull(span, lagged);
  }
  span_ = span[0];
  set_chunk(length());
}

std::optional<Rule> Timetable::at_pace(const JobArray& array, const Member& member, int d,
                                       const Rule& pace) const {
  if (course_.is_one_turn[member.stage]) {
    return Rule{.stride = pace.stride,
                .divisor = pace.divisor,
                .reach = array.footprint(member, member.range)[d]};
  }
  auto rule = array.slide(member, d, course_.cuts[member.stage]);
  return rule && rule->same_pace(pace) ? rule : std::nullopt;
}

Index Timetable::lag_behind(const JobArray& array, const Member& later,
                            const Member& earlier) const {
  const int later_cut = course_.cuts[later.stage];
  const int earlier_cut = course_.cuts[earlier.stage];
  // Waiting for the whole of the earlier stage is always enough.
  Index lag = earlier.range[earlier_cut].end - 1 - later.range[later_cut].begin;
  for (int d = 0; d < array.frame.rank; ++d) {
    auto pace = array.slide(later, d, later_cut);
    if (!pace) pace = array.slide(earlier, d, earlier_cut);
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
  part[course_.cuts[stage]] = {origin + (first * chunk_), origin + (end * chunk_)};
  return intersection(part, ranges_[stage]);
}

Index Timetable::first_step(int stage) const {
  return (ranges_[stage][course_.cuts[stage]].begin + lags_[stage] - span_.begin) / chunk_;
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
      if (!pace) pace = array.slide(member, d, course_.cuts[member.stage]);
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
    Index widest = 0;
    for (std::size_t front = 0; front < rules.size(); ++front) {
      for (std::size_t rear = 0; rear < rules.size(); ++rear) {
        const Index apart =
            chunk_ - 1 + lags_[array.members[rear].stage] - lags_[array.members[front].stage];
        widest = std::max(widest, saturating_product(ceil_div(apart, divisor), stride) +
                                      width(rules[front], rules[rear]));
      }
    }
    bound.extents[d] = std::min(bound.extents[d], widest);
    if (widest <= saturating_product(chunk_ / divisor, stride)) bound.overlaps = false;
  }
  return bound;
}

}  // namespace millrace::detail
