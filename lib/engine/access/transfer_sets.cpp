// Works out which elements of a streamed array are uploaded, downloaded or filled on the device.
// The members of a group are its windows, and its frame is the host array that they index.
#include <algorithm>

#include "engine/access/alias_group.hpp"

namespace millrace::detail {
namespace {

/// What the `members` for which `counts` is true touch in the whole job.
template <class Predicate>
BoxSet touched_if(const AliasGroup& group, std::span<const StageAccess> members,
                  const Predicate& counts) {
  std::vector<Box> boxes;
  for (const StageAccess& member : members) {
    if (counts(member)) boxes.push_back(group.footprint(member));
  }
  return BoxSet(std::move(boxes));
}

bool is_scratch(const StageAccess& member) { return member.direction == Direction::alloc; }

/// Calls `visit(member, boxes)` for each member for which `picks` is true. `boxes` are its elements
/// that no earlier stage touches, nor any other member in its own stage.
template <class Picks, class Visit>
void for_each_first_touch(const AliasGroup& group, const Picks& picks, const Visit& visit) {
  if (std::ranges::none_of(group.members, picks)) return;
  BoxSet touched;
  for (const std::span<const StageAccess> of_stage : group.by_stage()) {
    for (const StageAccess& member : of_stage) {
      if (!picks(member)) continue;
      const auto is_other = [&](const StageAccess& other) { return &other != &member; };
      visit(member, BoxSet(group.footprint(member))
                        .without(touched)
                        .without(touched_if(group, of_stage, is_other)));
    }
    for (const StageAccess& member : of_stage) touched.add(group.footprint(member));
    if (touched.volume() == group.total.volume()) return;
  }
}

/// Removes from the uploads the scratch whose host values are never read, or are all the same.
void skip_scratch_uploads(const AliasGroup& group, TransferSets& transfers) {
  for_each_first_touch(
      group, [](const StageAccess& member) { return member.no_init; },
      [&](const StageAccess& /*member*/, const BoxSet& first) {
        transfers.upload = transfers.upload.without(first);
      });
  const auto is_uniform = [](const StageAccess& member) { return !member.uniform.empty(); };
  const auto member = std::ranges::find_if(group.members, is_uniform);
  if (member == group.members.end()) return;
  // A periodic box repeats the frame's elements past its ends, so it is uniform if the frame is.
  const Box box = member->uniform == group.frame.bounds() ? group.total : member->uniform;
  transfers.fill = transfers.upload.within(box);
  transfers.upload = transfers.upload.without(box);
  transfers.fill_source = static_cast<int>(member - group.members.begin());
}

/// Finds the write-only window that saves the most uploads by touching elements first.
void find_first_writer(const AliasGroup& group, TransferSets& transfers) {
  const auto only_writes = [](const StageAccess& member) {
    return member.direction == Direction::from || (is_scratch(member) && member.write_only);
  };
  for_each_first_touch(group, only_writes, [&](const StageAccess& member, const BoxSet& first) {
    BoxSet skipped = first.without(first.without(transfers.upload));
    const Index own = group.footprint(member).volume();
    if (skipped.volume() >
        std::max(transfers.deferred_upload.volume(), is_scratch(member) ? 0 : own / 2)) {
      transfers.deferred_upload = std::move(skipped);
      transfers.first_writer = static_cast<int>(&member - group.members.data());
    }
  });
}

}  // namespace

TransferSets transfer_sets_of(const AliasGroup& group) {
  TransferSets transfers;
  transfers.download = touched_if(group, group.members, [](const StageAccess& member) {
                         return member.direction != Direction::to && !is_scratch(member);
                       }).coalesced();
  if (group.members.front().writes_behind_reads) return transfers;
  transfers.masked = std::ranges::all_of(group.members, [&](const StageAccess& member) {
    return member.direction == Direction::from &&
           member.pattern.array.element_bytes == group.frame.element_bytes;
  });
  if (transfers.masked) return transfers;

  BoxSet needed = touched_if(group, group.members, [](const StageAccess& member) {
    return !is_scratch(member) || !member.write_only;
  });
  needed.add(transfers.download);
  transfers.upload = needed.coalesced();
  // In a flat frame a footprint has gaps, in which the elements of other windows may lie.
  if (group.flat) return transfers;
  skip_scratch_uploads(group, transfers);
  // A periodic array has one stage, whose windows may meet an element at different indices.
  if (!group.periodic) find_first_writer(group, transfers);
  return transfers;
}

}  // namespace millrace::detail
