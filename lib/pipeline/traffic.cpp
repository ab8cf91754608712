#include "pipeline/traffic.hpp"

#include <algorithm>

namespace millrace::detail {
namespace {

/// What the members that `counts` picks touch in the whole job.
template <class Predicate>
BoxSet touched_if(const JobArray& array, const Predicate& counts) {
  std::vector<Box> boxes;
  for (const Member& member : array.members) {
    if (counts(member)) boxes.push_back(array.footprint(member, member.range));
  }
  return BoxSet(std::move(boxes));
}

bool is_scratch(const Member& member) { return member.direction == Direction::alloc; }

/// What an `alloc` window meets before any other does. Its host values mean nothing.
BoxSet scratch_of(const JobArray& array) {
  BoxSet scratch;
  // In a flat frame a footprint has gaps, where the elements of other windows may lie.
  if (array.flat) return scratch;
  for (const Member& member : array.members) {
    if (!is_scratch(member)) continue;
    const BoxSet earlier = touched_if(array, [&](const Member& other) {
      return !is_scratch(other) && other.stage <= member.stage;
    });
    scratch.add(BoxSet(array.footprint(member, member.range)).without(earlier));
  }
  return scratch;
}

/// Finds the `from` window that spares the most uploads.
void find_promise(const JobArray& array, Traffic& traffic) {
  if (array.flat || array.has(Direction::alloc)) return;
  for (int m = 0; m < std::ssize(array.members); ++m) {
    const Member& member = array.members[m];
    if (member.direction != Direction::from) continue;
    const Box own = array.footprint(member, member.range);
    BoxSet first = BoxSet(own).without(touched_if(array, [&](const Member& other) {
      return &other != &member && other.stage <= member.stage;
    }));
    if (first.volume() > std::max(traffic.promised.volume(), own.volume() / 2)) {
      traffic.promised = std::move(first);
      traffic.promiser = m;
    }
  }
}

}  // namespace

Traffic traffic_of(const JobArray& array) {
  Traffic traffic;
  traffic.returned = touched_if(array, [](const Member& member) {
                       return member.direction != Direction::to && !is_scratch(member);
                     }).rounded();
  if (array.members.front().trails) return traffic;
  traffic.marked = std::ranges::all_of(array.members, [&](const Member& member) {
    return member.direction == Direction::from &&
           member.pattern.array.element_bytes == array.frame.element_bytes;
  });
  if (traffic.marked) return traffic;

  BoxSet needed = touched_if(array, [](const Member& member) { return !is_scratch(member); });
  needed.add(traffic.returned);
  traffic.fetched = needed.rounded().without(scratch_of(array));
  // A periodic array has one stage, whose windows may meet an element at different indices.
  if (!array.periodic) find_promise(array, traffic);
  traffic.guarded = touched_if(array, [](const Member& member) { return member.trusted; })
                        .without(traffic.returned)
                        .without(touched_if(array, is_scratch));
  return traffic;
}

}  // namespace millrace::detail
