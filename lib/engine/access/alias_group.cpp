// Merges the windows of a job that overlap in memory into groups that share a buffer.
#include "engine/access/alias_group.hpp"

#include <algorithm>
#include <list>
#include <numeric>

#include "core/arithmetic.hpp"
#include "engine/access/uniform_scratch.hpp"

namespace millrace::detail {
namespace {

StridedArray touched_by(const StageAccess& member) {
  return member.pattern.array.section(member.pattern.footprint(member.range));
}

/// A 1D frame over all members, in the largest unit that divides every element, stride and offset.
StridedArray flat_frame(std::span<const StageAccess> members) {
  StridedArray lowest = touched_by(members.front());
  Index end = 0;
  Index unit = 0;
  for (const StageAccess& member : members) {
    const StridedArray part = touched_by(member);
    unit = std::gcd(std::gcd(unit, part.element_bytes),
                    part.addresses().begin - lowest.addresses().begin);
    for (const Index stride : part.strides) unit = std::gcd(unit, stride);
    if (part.addresses().begin < lowest.addresses().begin) lowest = part;
    end = std::max(end, part.addresses().end);
  }
  StridedArray frame{.data = lowest.data, .element_bytes = unit, .rank = 1, .strides = {unit}};
  frame.extents[0] = (end - lowest.addresses().begin) / unit;
  return frame;
}

/// Whether `member` lies within a flat `frame`, and is aligned to its unit.
bool lies_in(const StridedArray& frame, const StageAccess& member) {
  const StridedArray part = touched_by(member);
  const auto is_whole = [&](Index bytes) { return bytes % frame.element_bytes == 0; };
  return frame.addresses().contains(part.addresses()) && is_whole(part.element_bytes) &&
         is_whole(part.addresses().begin - frame.addresses().begin) &&
         std::ranges::all_of(part.strides, is_whole);
}

/// Updates the group's frame and boxes. The first `known` members are included in them already.
/// NOLINTNEXTLINE(misc-no-recursion): a flat frame never overlaps itself.
void update_bounds(AliasGroup& group, std::size_t known = 0) {
  const std::span<StageAccess> added = std::span(group.members).subspan(known);
  if (group.flat || group.resident) {
    for (StageAccess& member : added) member.pattern = member.pattern.unwrapped();
  }
  if (known == 0) {
    group.frame = group.flat ? flat_frame(group.members) : group.members.front().pattern.array;
    group.total = group.written = Box::none();
  }
  for (const StageAccess& member : added) {
    if (known > 0 && group.flat && !lies_in(group.frame, member)) return update_bounds(group);
    const Box box = group.footprint(member);
    group.total = hull(group.total, box);
    if (member.direction != Direction::to) group.written = hull(group.written, box);
  }
  // If two indices name one element, a write must show at both, so the buffer mirrors addresses.
  if (group.is_written() && may_overlap_itself(group.touched())) {
    group.flat = true;
    update_bounds(group);
  }
}

bool must_share(const AliasGroup& a, const AliasGroup& b, ReaderSharing readers) {
  if (a.members.front().writes_behind_reads || b.members.front().writes_behind_reads) return false;
  if (!a.is_written() && !b.is_written()) {
    if (readers == ReaderSharing::apart) return false;
    if (readers == ReaderSharing::share_if_alike && a.frame != b.frame) return false;
  }
  return may_overlap(a.touched(), b.touched());
}

/// Merges `earlier` into `group`, in a time that grows only with the members of `group`.
void merge_into(AliasGroup& group, AliasGroup earlier) {
  const bool keeps_frame = earlier.resident == group.resident &&
                           (earlier.flat || (!group.flat && group.frame == earlier.frame));
  const std::size_t known = earlier.members.size();
  earlier.flat = earlier.flat || group.flat || earlier.frame != group.frame;
  earlier.resident = group.resident;
  earlier.alignment = std::max(group.alignment, earlier.alignment);
  if (!group.label.empty()) earlier.label = group.label;
  std::ranges::move(group.members, std::back_inserter(earlier.members));
  group = std::move(earlier);
  update_bounds(group, keeps_frame ? known : 0);
  const auto added = group.members.begin() + static_cast<Index>(known);
  if (added[-1].stage <= added->stage) return;
  // With the library of g++ 12, clang warns of std::inplace_merge.
  std::vector<StageAccess> merged;
  std::ranges::merge(group.members.begin(), added, added, group.members.end(),
                     std::back_inserter(merged), {}, &StageAccess::stage, &StageAccess::stage);
  group.members = std::move(merged);
}

}  // namespace

bool AliasGroup::has(Direction direction) const {
  return std::ranges::find(members, direction, &StageAccess::direction) != members.end();
}

std::vector<std::span<const StageAccess>> AliasGroup::by_stage() const {
  std::vector<std::span<const StageAccess>> parts;
  for (auto first = members.begin(); first != members.end();) {
    const auto end = std::find_if(first, members.end(), [&](const StageAccess& other) {
      return other.stage != first->stage;
    });
    parts.emplace_back(std::exchange(first, end), end);
  }
  return parts;
}

StridedArray AliasGroup::touched() const {
  const Box bounds = frame.bounds();
  Box box = total;
  for (int d = 0; d < frame.rank; ++d) {
    if (!bounds[d].contains(box[d])) box[d] = bounds[d];
  }
  return frame.section(box);
}

void AliasGroup::plan_transfers(std::span<const int> splits, bool never_periodic) {
  // An element that is met twice returns to the host in between. Scratch cannot do that, and the
  // lags between stages do not allow for it.
  const bool can_meet_twice =
      !is_written() || !(never_periodic || has(Direction::alloc) || spans_stages());
  for (int d = 0; d < frame.rank; ++d) {
    const auto wraps = [d](const StageAccess& member) { return member.pattern.dims[d].wraps; };
    if (total[d].size() < frame.extents[d] || std::ranges::none_of(members, wraps)) continue;
    const bool slides = std::ranges::all_of(members, [&](const StageAccess& member) {
      return member.pattern.dims[d].follows(splits[member.stage]);
    });
    const bool meets_twice = total[d].size() > frame.extents[d];
    if (slides && (can_meet_twice || !meets_twice)) {
      periodic = periodic || (meets_twice && is_written());
    } else {
      for (StageAccess& member : members) member.pattern.unwrap(d);
    }
  }
  update_bounds(*this);
  transfers = resident ? TransferSets{} : transfer_sets_of(*this);
}

Box AliasGroup::footprint(const StageAccess& member, const Box& range) const {
  const Box own = member.pattern.footprint(range);
  if (!flat || own.empty()) return own;
  const Interval addresses = member.pattern.array.section(own).addresses();
  const Index base = frame.addresses().begin;
  Box box;
  box[0] = {(addresses.begin - base) / frame.element_bytes,
            (addresses.end - base) / frame.element_bytes};
  return box;
}

std::optional<DimAccess> AliasGroup::motion(const StageAccess& member, int d, int split) const {
  const AccessPattern& pattern = member.pattern;
  if (!flat)
    return pattern.dims[d].moves_with(split) ? std::optional(pattern.dims[d]) : std::nullopt;

  // An address is a sum over the dimensions, and so is its motion, provided that the moving
  // dimensions have the same divisor and direction. Otherwise a chunk's box spans more addresses
  // than its iterations do.
  const Index unit = frame.element_bytes;
  const Index start = (pattern.array.addresses().begin - frame.addresses().begin) / unit;
  const Box all = pattern.footprint(member.range);
  DimAccess sum{.loop_index = split,
                .reach = {start, start + (pattern.array.element_bytes / unit)}};
  for (int own = 0; own < pattern.array.rank; ++own) {
    const DimAccess& dim = pattern.dims[own];
    const Index step = pattern.array.strides[own] / unit;
    const bool moves = dim.moves_with(split);
    if (moves) {
      const bool in_step = dim.divisor == sum.divisor && (dim.stride > 0) == (sum.stride > 0);
      if (sum.stride != 0 && !in_step) return std::nullopt;
      sum.divisor = dim.divisor;
      sum.stride = saturate(sum.stride + saturating_product(dim.stride, step));
    }
    const Interval reach = moves ? dim.reach : all[own];
    sum.reach = {saturate(sum.reach.begin + saturating_product(reach.begin, step)),
                 saturate(sum.reach.end + saturating_product(reach.end - 1, step))};
  }
  return sum.stride != 0 ? std::optional(sum) : std::nullopt;
}

std::vector<AliasGroup> group_per_window(std::span<const Stage> stages,
                                         const IsResident& is_resident, Index blocks) {
  std::vector<AliasGroup> groups;
  for (int s = 0; s < std::ssize(stages); ++s) {
    const Iterations& iterations = stages[s].iterations;
    for (int u = 0; u < std::ssize(stages[s].uses); ++u) {
      const WindowUse& use = stages[s].uses[u];
      if (!use.is_bound() || has_structs(use)) continue;
      const AccessPattern pattern(*use.spec, iterations, blocks);
      if (pattern.footprint(iterations.box).empty()) continue;

      AliasGroup& group = groups.emplace_back();
      group.resident = is_resident(use);
      group.page_bytes = static_cast<Index>(use.page_bytes);
      group.alignment = static_cast<Index>(use.alignment);
      group.label = use.spec->label();
      group.members = {{s, u, use.direction, pattern, iterations.box, use.declared_read_only,
                        use.writes_behind_reads, use.write_only, use.no_init,
                        uniform_box(use, iterations)}};
      update_bounds(group);
    }
  }
  return groups;
}

std::vector<AliasGroup> merge_aliases(std::span<const AliasGroup> separate, ReaderSharing readers) {
  std::list<AliasGroup> groups;
  // The address range of each group, which rules out most pairs quickly.
  std::vector<std::pair<Interval, std::list<AliasGroup>::iterator>> places;
  for (AliasGroup group : separate) {
    // A group that has grown may overlap one that it did not overlap before.
    for (;;) {
      const Interval own = group.touched().addresses();
      const auto other = std::ranges::find_if(places, [&](const auto& place) {
        return place.first.overlaps(own) && must_share(group, *place.second, readers);
      });
      if (other == places.end()) {
        places.emplace_back(own, groups.insert(groups.end(), std::move(group)));
        break;
      }
      merge_into(group, std::move(*other->second));
      groups.erase(other->second);
      places.erase(other);
    }
  }
  return {std::move_iterator(groups.begin()), std::move_iterator(groups.end())};
}

}  // namespace millrace::detail
