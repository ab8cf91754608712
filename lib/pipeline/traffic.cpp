#include "pipeline/traffic.hpp"

#include <algorithm>

namespace millrace::detail {
namespace {

/// What those of `members` that `counts` picks touch in the whole job.
template <class Predicate>
BoxSet touched_if(const JobArray& array, std::span<const Member> members, const Predicate& counts) {
  std::vector<Box> boxes;
  for (const Member& member : members) {
    if (counts(member)) boxes.push_back(array.footprint(member, member.range));
  }
  return BoxSet(std::move(boxes));
}

bool is_scratch(const Member& member) { return member.direction == Direction::alloc; }

/// Calls `visit(member, boxes)` for each member that `picks`, with the elements that no earlier
/// stage touches, and no other member of its own.
template <class Picks, class Visit>
void for_each_first_touch(const JobArray& array, const Picks& picks, const Visit& visit) {
  if (std::ranges::none_of(array.members, picks)) return;
  BoxSet met;
  for (const std::span<const Member> of_stage : array.by_stage()) {
    for (const Member& member : of_stage) {
      if (!picks(member)) continue;
      const auto is_other = [&](const Member& other) { return &other != &member; };
      visit(member, BoxSet(array.footprint(member, member.range))
                        .without(met)
                        .without(touched_if(array, of_stage, is_other)));
    }
    for (const Member& member : of_stage) met.add(array.footprint(member, member.range));
    if (met.volume() == array.total.volume()) return;
  }
}

/// Takes from `fetched` the scratch whose host values are not read, or are all the same.
void spare_scratch(const JobArray& array, Traffic& traffic) {
  for_each_first_touch(
      array, [](const Member& member) { return member.no_init; },
      [&](const Member& /*member*/, const BoxSet& first) {
        traffic.fetched = traffic.fetched.without(first);
      });
  const auto is_uniform = [](const Member& member) { return !member.uniform.empty(); };
  const auto member = std::ranges::find_if(array.members, is_uniform);
  if (member == array.members.end()) return;
  // Beyond the ends of the frame, a box that wraps meets the same elements again.
  const Box box = member->uniform == array.frame.bounds() ? array.total : member->uniform;
  traffic.filled = traffic.fetched.within(box);
  traffic.fetched = traffic.fetched.without(box);
  traffic.filler = static_cast<int>(member - array.members.begin());
}

/// Finds the window that can only write, and spares the most uploads.
void find_promise(const JobArray& array, Traffic& traffic) {
  const auto only_writes = [](const Member& member) {
    return member.direction == Direction::from || (is_scratch(member) && member.write_only);
  };
  for_each_first_touch(array, only_writes, [&](const Member& member, const BoxSet& first) {
    BoxSet spared = first.without(first.without(traffic.fetched));
    const Index own = array.footprint(member, member.range).volume();
    if (spared.volume() > std::max(traffic.promised.volume(), is_scratch(member) ? 0 : own / 2)) {
      traffic.promised = std::move(spared);
      traffic.promiser = static_cast<int>(&member - array.members.data());
    }
  });
}

}  // namespace

Traffic traffic_of(const JobArray& array) {
  Traffic traffic;
  traffic.returned = touched_if(array, array.members, [](const Member& member) {
                       return member.direction != Direction::to && !is_scratch(member);
                     }).rounded();
  if (array.members.front().trails) return traffic;
  traffic.marked = std::ranges::all_of(array.members, [&](const Member& member) {
    return member.direction == Direction::from &&
           member.pattern.array.element_bytes == array.frame.element_bytes;
  });
  if (traffic.marked) return traffic;

  BoxSet needed = touched_if(array, array.members, [](const Member& member) {
    return !is_scratch(member) || !member.write_only;
  });
  needed.add(traffic.returned);
  traffic.fetched = needed.rounded();
  // In a flat frame a footprint has gaps, where the elements of other windows may lie.
  if (array.flat) return traffic;
  spare_scratch(array, traffic);
  // A periodic array has one stage, whose windows may meet an element at different indices.
  if (!array.periodic) find_promise(array, traffic);
  return traffic;
}

}  // namespace millrace::detail
