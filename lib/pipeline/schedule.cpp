#include "pipeline/schedule.hpp"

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

Schedule::Schedule(std::span<const Stage> stages, std::span<const JobArray> arrays, int cut)
    : cut_(cut), lags_(stages.size()) {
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
    Box lagged = ranges_[s];
    lagged[cut] = {lagged[cut].begin + lags_[s], lagged[cut].end + lags_[s]};
    span = hull(span, lagged);
  }
  span_ = span.empty() ? Interval{} : span[cut];
  set_chunk(length());
}

Index Schedule::lag_behind(const JobArray& array, const Member& later,
                           const Member& earlier) const {
  // Waiting for the whole of the earlier stage is always enough.
  Index lag = earlier.range[cut_].end - later.range[cut_].begin;
  for (int d = 0; d < array.frame.rank; ++d) {
    const auto behind = array.slide(later, d, cut_);
    const auto ahead = array.slide(earlier, d, cut_);
    if (!behind || !ahead || !behind->same_pace(*ahead)) continue;
    const Index moves = ceil_div(width(*behind, *ahead), std::abs(ahead->stride));
    lag = std::min(lag, saturating_product(moves, ahead->divisor) - 1);
  }
  return lag;
}

void Schedule::set_chunk(Index chunk) { chunk_ = std::max<Index>(1, std::min(chunk, length())); }

Index Schedule::steps() const { return ceil_div(length(), chunk_); }

Box Schedule::range(int stage, Index first, Index end) const {
  Box part = ranges_[stage];
  const Index origin = span_.begin - lags_[stage];
  part[cut_] = {origin + (first * chunk_), origin + (end * chunk_)};
  return intersection(part, ranges_[stage]);
}

Box Schedule::held(const JobArray& array, Index step) const {
  Box so_far = Box::none();
  Box to_come = Box::none();
  for (const Member& member : array.members) {
    so_far = hull(so_far, array.footprint(member, range(member.stage, 0, step + 1)));
    to_come = hull(to_come, array.footprint(member, range(member.stage, step, steps())));
  }
  return intersection(so_far, to_come);
}

Schedule::Bound Schedule::bound(const JobArray& array) const {
  Bound bound{.extents = array.total.extents(), .overlaps = true};
  for (int d = 0; d < array.frame.rank; ++d) {
    std::vector<Rule> rules;
    for (const Member& member : array.members) {
      const auto rule = array.slide(member, d, cut_);
      if (rule && (rules.empty() || rule->same_pace(rules.front()))) rules.push_back(*rule);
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
