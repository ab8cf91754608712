// Works out which elements of a streamed array are uploaded, downloaded or filled on the device.
#include <algorithm>

#include "pipeline/job_array.hpp"

namespace millrace::detail {
namespace {

/// What the `members` for which `counts` is true touch in the whole job.
template <class Predicate>
BoxSet touched_if(const JobArray& group, std::span<const Member> members, const Predicate& counts) {
  std::vector<Box> boxes;
  for (const Member& member : members) {
    if (counts(member)) boxes.push_back(group.footprint(member));
  }
  return BoxSet(std::move(boxes));
}

bool is_scratch(const Member& member) { return member.direction == Direction::alloc; }

/// Calls `visit(member, boxes)` for each member for which `picks` is true. `boxes` are its elements
/// that no earlier stage touches, nor any other member in its own stage.
template <class Picks, class Visit>
void for_each_first_touch(const JobArray& group, const Picks& picks, const Visit& visit) {
  if (std::ranges::none_of(group.members, picks)) return;
  BoxSet touched;
  for (const std::span<const Member> of_stage : group.by_stage()) {
    for (const Member& member : of_stage) {
      if (!picks(member)) continue;
      const auto is_other = [&](const Member& other) { return &other != &member; };
      visit(member, BoxSet(group.footprint(member))
                        .without(touched)
                        .without(touched_if(group, of_stage, is_other)));
    }
    for (const Member& member : of_stage) touched.add(group.footprint(member));
    if (touched.volume() == group.total.volume()) return;
  }
}

/// Removes from the uploads the scratch whose host values are never read, or are all the same.
void skip_scratch_uploads(const JobArray& group, Traffic& transfers) {
  for_each_first_touch(
      group, [](const Member& member) { return member.no_init; },
      [&](const Member& /*member*/, const BoxSet& first) {
        transfers.fetched = transfers.fetched.without(first);
      });
  const auto is_uniform = [](const Member& member) { return !member.uniform.empty(); };
  const auto member = std::ranges::find_if(group.members, is_uniform);
  if (member == group.members.end()) return;
  // A periodic box repeats the frame's elements past its ends, so it is uniform if the frame is.
  const Box box = member->uniform == group.frame.bounds() ? group.total : member->uniform;
  transfers.filled = transfers.fetched.within(box);
  transfers.fetched = transfers.fetched.without(box);
  transfers.filler = static_cast<int>(member - group.members.begin());
}

/// Finds the write-only window that saves the most uploads by touching elements first.
void find_first_writer(const JobArray& group, Traffic& transfers) {
  const auto only_writes = [](const Member& member) {
    return member.direction == Direction::from || (is_scratch(member) && member.write_only);
  };
  for_each_first_touch(group, only_writes, [&](const Member& member, const BoxSet& first) {
    BoxSet skipped = first.without(first.without(transfers.fetched));
    const Index own = group.footprint(member).volume();
    if (skipped.volume() >
        std::max(transfers.promised.volume(), is_scratch(member) ? 0 : own / 2)) {
      transfers.promised = std::move(skipped);
      transfers.promiser = static_cast<int>(&member - group.members.data());
    }
  });
}

}  // namespace

Traffic traffic_of(const JobArray& group) {
  Traffic transfers;
  transfers.returned = touched_if(group, group.members, [](const Member& member) {
                         return member.direction != Direction::to && !is_scratch(member);
                       }).rounded();
  if (group.members.front().trails) return transfers;
  transfers.marked = std::ranges::all_of(group.members, [&](const Member& member) {
    return member.direction == Direction::from &&
           member.pattern.array.element_bytes == group.frame.element_bytes;
  });
  if (transfers.marked) return transfers;

  BoxSet needed = touched_if(group, group.members, [](const Member& member) {
    return !is_scratch(member) || !member.write_only;
  });
  needed.add(transfers.returned);
  transfers.fetched = needed.rounded();
  // In a flat frame a footprint has gaps, in which the elements of other windows may lie.
  if (group.flat) return transfers;
  skip_scratch_uploads(group, transfers);
  // A periodic array has one stage, whose windows may meet an element at different indices.
  if (!group.periodic) find_first_writer(group, transfers);
  return transfers;
}

}  // namespace millrace::detail
