// Redirects a step's kernel to its slots, and finds what it has changed by comparing with a copy.
#include "engine/paged/paged_steps.hpp"

#include <algorithm>
#include <iterator>

#include "core/arithmetic.hpp"

namespace millrace::detail {
namespace {

/// A slot is compared, and downloaded, in up to this many pieces.
constexpr Index pieces = 32;

Index piece_bytes(const Interval& live) { return round_up(ceil_div(live.size(), pieces), 256); }

Interval live_addresses(const AliasGroup& group, const Slot& slot) {
  return slot.live_box().empty() ? Interval{} : group.frame.section(slot.live_box()).addresses();
}

/// The parts of contiguous `copies` whose addresses in the array are in `wanted`.
std::vector<Copy> parts_within(std::span<const Copy> copies, bool to_device,
                               const IntervalSet& wanted) {
  std::vector<Copy> parts;
  for (const Copy& copy : copies) {
    const Index own = address_of(to_device ? copy.from : copy.to);
    for (const Interval& some : wanted.merged_within({own, own + copy.bytes()})) {
      const Index skipped = some.begin - own;
      parts.push_back(copy_of_bytes(address_of(copy.to) + skipped, address_of(copy.from) + skipped,
                                    some.size()));
    }
  }
  return parts;
}

}  // namespace

PagedSteps::PagedSteps(const JobPlan& plan, RedirectedLoop& loop, std::span<PagedArray> arrays,
                       std::span<const std::size_t> array_of_use, std::vector<AccessRules> rules,
                       Device& device)
    : plan_(&plan),
      loop_(&loop),
      arrays_(arrays),
      rules_(std::move(rules)),
      flags_(device.status_buffers().allocate(
          round_up((std::ssize(plan.groups) * pieces) + 1, 1 << 16))),
      memory_(device.allocate_buffers(plan.layout.bytes, BlockUse::slots)) {
  std::vector<Interval> slots;
  Index reach = 0;
  for (const AliasGroup& group : plan.groups) {
    Group& own = groups_.emplace_back(Group{array_of_use[group.members.front().use]});
    const Interval all = group.frame.addresses();
    own.needed.add(all);
    // What a slot held before may equal what the kernel writes, so no comparison can tell here.
    for (const Interval& dead : arrays_[own.array].discarded.within(all)) {
      own.needed.remove(dead);
      own.changed.add(dead);
    }
    reach = std::max(reach, arrays_[own.array].memory->range().addresses().size());
    const SlotRing& ring = plan.ring_of(group);
    for (Index s = 0, at = address_of(memory_.get()) + ring.offset; s < ring.slots;
         ++s, at += ring.slot_bytes) {
      slots.push_back({at, at + ring.slot_bytes});
    }
  }
  const std::vector<Index> isolated = device.memory().slots_of(memory_.get()).isolate(slots, reach);
  for (auto next = isolated.begin(); const AliasGroup& group : plan.groups) {
    const auto first = std::exchange(next, next + plan.ring_of(group).slots);
    groups_[index_of(group)].slots.assign(first, next);
  }
}

std::vector<Copy> PagedSteps::uploads(const AliasGroup& group, std::span<const Copy> copies) const {
  return parts_within(copies, true, groups_[index_of(group)].needed);
}

std::vector<Copy> PagedSteps::downloads(const AliasGroup& group,
                                        std::span<const Copy> copies) const {
  return parts_within(copies, false, groups_[index_of(group)].changed);
}

void PagedSteps::prepare(Queue& compute, std::byte* memory, Index step) const {
  std::vector<Copy> copies;
  for (const AliasGroup& group : plan_->groups) {
    const Slot slot(*plan_, group, memory, step);
    const Box& live = slot.live_box();
    if (live.empty()) continue;
    if (!group.is_transferred()) {
      copies.push_back(Copy::between(slot.elements_of(live), group.frame.section(live)));
      continue;
    }
    const Slot previous(*plan_, group, memory, step - 1);
    std::ranges::copy(slot.carries(previous), std::back_inserter(copies));
    if (!group.downloads()) continue;
    // The copies run in any order, so the spare slot gets each part from where that is now.
    std::ranges::copy(slot.spare().carries(previous), std::back_inserter(copies));
    for (const Box& uploaded : slot.newly_live(BoxSet(live), previous)) {
      copies.push_back(
          Copy::between(slot.spare().elements_of(uploaded), slot.elements_of(uploaded)));
    }
  }
  compute.copy_together(copies);
}

void PagedSteps::launch(Queue& compute, std::byte* memory, Index step, Index oldest) {
  std::vector<AccessRules> rules = rules_;
  // A later slot comes first, as it has the valid copy of what it shares with an earlier one.
  for (Index s = step; s >= oldest; --s) {
    for (const AliasGroup& group : plan_->groups) {
      if (s < step && !group.downloads()) continue;
      const Group& own = groups_[index_of(group)];
      rules[own.array].entries.push_back({live_addresses(group, Slot(*plan_, group, memory, s)),
                                          own.slots[s % std::ssize(own.slots)], s == step});
    }
  }
  const int index = plan_->schedule.split_index();
  loop_->launch(compute, index, plan_->schedule.range(0, step, step + 1)[index].end, rules);

  std::vector<Copy> to_resident;
  for (const AliasGroup& group : plan_->groups) {
    const Slot slot(*plan_, group, memory, step);
    const Box& live = slot.live_box();
    if (live.empty()) continue;
    if (!group.is_transferred()) {
      to_resident.push_back(Copy::between(group.frame.section(live), slot.elements_of(live)));
    } else if (group.downloads()) {
      const Copy pair = Copy::between(slot.spare().elements_of(live), slot.elements_of(live));
      std::byte* const flags = flags_.get() + (index_of(group) * pieces);
      std::fill_n(flags, pieces, std::byte{0});
      std::vector<Copy> pairs;
      const Index piece = piece_bytes({0, pair.bytes()});
      for (Index at = 0; at < pair.bytes(); at += piece) {
        pairs.push_back(copy_of_bytes(address_of(pair.to) + at, address_of(pair.from) + at,
                                      std::min(piece, pair.bytes() - at)));
      }
      compute.find_changes(pairs, flags, false);
    }
  }
  compute.copy_together(to_resident);
}

bool PagedSteps::check(std::byte* memory, Index step) {
  bool has_strayed = false;
  for (const AliasGroup& group : plan_->groups) {
    if (!group.is_written()) continue;
    Group& own = groups_[index_of(group)];
    has_strayed = has_strayed || loop_->has_unexpected_access(own.array);
    const Interval live = live_addresses(group, Slot(*plan_, group, memory, step));
    arrays_[own.array].discarded.remove(live);
    if (!group.downloads()) continue;
    const std::byte* flag = flags_.get() + (index_of(group) * pieces);
    for (Index at = live.begin; at < live.end; at += piece_bytes(live)) {
      if (*flag++ != std::byte{0}) own.changed.add(live.within({at, at + piece_bytes(live)}));
    }
  }
  for (const Group& own : groups_) {
    if (loop_->has_unexpected_access(own.array) && !own.changed.empty())
      arrays_[own.array].has_strayed_beside_changes = true;
  }
  note_unexpected_accesses(*loop_, arrays_);
  return !has_strayed;
}

void note_unexpected_accesses(const RedirectedLoop& loop, std::span<PagedArray> arrays) {
  for (std::size_t a = 0; a < arrays.size(); ++a) {
    if (loop.has_unexpected_access(a)) arrays[a].discarded = {};
  }
}

}  // namespace millrace::detail
