#include "pipeline/job_array.hpp"

#include <algorithm>
#include <list>
#include <numeric>

#include "core/arithmetic.hpp"
#include "pipeline/traffic.hpp"
#include "pipeline/uniform_scratch.hpp"

namespace millrace::detail {
namespace {

StridedArray touched_by(const Member& member) {
  return member.pattern.array.section(member.pattern.footprint(member.range));
}

/// The addresses of all members, in the largest unit that divides every element, stride and gap.
StridedArray flat_frame(std::span<const Member> members) {
  StridedArray lowest = touched_by(members.front());
  Index end = 0;
  Index unit = 0;
  for (const Member& member : members) {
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

/// Whether `member` lies on the units of a flat `frame`, within its addresses.
bool lies_in(const StridedArray& frame, const Member& member) {
  const StridedArray part = touched_by(member);
  const auto is_whole = [&](Index bytes) { return bytes % frame.element_bytes == 0; };
  return frame.addresses().contains(part.addresses()) && is_whole(part.element_bytes) &&
         is_whole(part.addresses().begin - frame.addresses().begin) &&
         std::ranges::all_of(part.strides, is_whole);
}

/// Derives the frame and the boxes from the members. Those before number `known` are accounted for.
// NOLINTNEXTLINE(misc-no-recursion): a flat frame never overlaps itself.
void measure(JobArray& array, std::size_t known = 0) {
  const std::span<Member> added = std::span(array.members).subspan(known);
  if (array.flat || array.resident) {
    for (Member& member : added) member.pattern = member.pattern.unwrapped();
  }
  if (known == 0) {
    array.frame = array.flat ? flat_frame(array.members) : array.members.front().pattern.array;
    array.total = array.written = Box::none();
  }
  for (const Member& member : added) {
    if (known > 0 && array.flat && !lies_in(array.frame, member)) return measure(array);
    const Box box = array.footprint(member, member.range);
    array.total = hull(array.total, box);
    if (member.direction != Direction::to) array.written = hull(array.written, box);
  }
  // Where two indices mean one element, a write must show at both.
  if (array.is_written() && may_overlap_itself(array.touched())) {
    array.flat = true;
    measure(array);
  }
}

bool must_share(const JobArray& a, const JobArray& b, Readers readers) {
  if (a.members.front().trails || b.members.front().trails) return false;
  if (!a.is_written() && !b.is_written()) {
    if (readers == Readers::apart) return false;
    if (readers == Readers::share_if_alike && a.frame != b.frame) return false;
  }
  return may_overlap(a.touched(), b.touched());
}

/// Merges an `earlier` array into `array`, in a time that grows only with the members of `array`.
void absorb(JobArray& array, JobArray earlier) {
  const bool keeps_frame = earlier.resident == array.resident &&
                           (earlier.flat || (!array.flat && array.frame == earlier.frame));
  const std::size_t known = earlier.members.size();
  earlier.flat = earlier.flat || array.flat || earlier.frame != array.frame;
  earlier.resident = array.resident;
  earlier.alignment = std::max(array.alignment, earlier.alignment);
  if (!array.label.empty()) earlier.label = array.label;
  std::ranges::move(array.members, std::back_inserter(earlier.members));
  array = std::move(earlier);
  measure(array, keeps_frame ? known : 0);
  const auto added = array.members.begin() + static_cast<Index>(known);
  if (added[-1].stage <= added->stage) return;
  // With the library of g++ 12, clang warns of std::inplace_merge.
  std::vector<Member> merged;
  std::ranges::merge(array.members.begin(), added, added, array.members.end(),
                     std::back_inserter(merged), {}, &Member::stage, &Member::stage);
  array.members = std::move(merged);
}

}  // namespace

bool JobArray::has(Direction direction) const {
  return std::ranges::find(members, direction, &Member::direction) != members.end();
}

std::vector<std::span<const Member>> JobArray::by_stage() const {
  std::vector<std::span<const Member>> parts;
  for (auto first = members.begin(); first != members.end();) {
    const auto end = std::find_if(first, members.end(),
                                  [&](const Member& other) { return other.stage != first->stage; });
    parts.emplace_back(std::exchange(first, end), end);
  }
  return parts;
}

StridedArray JobArray::touched() const {
  const Box bounds = frame.bounds();
  Box box = total;
  for (int d = 0; d < frame.rank; ++d) {
    if (!bounds[d].contains(box[d])) box[d] = bounds[d];
  }
  return frame.section(box);
}

void JobArray::settle(std::span<const int> cuts, bool never_periodic) {
  // Lags know nothing of periods, and scratch has no way back through the host.
  const bool can_meet_twice =
      !is_written() || !(never_periodic || has(Direction::alloc) || spans_stages());
  for (int d = 0; d < frame.rank; ++d) {
    const auto wraps = [d](const Member& member) { return member.pattern.rules[d].wraps; };
    if (total[d].size() < frame.extents[d] || std::ranges::none_of(members, wraps)) continue;
    const bool slides = std::ranges::all_of(members, [&](const Member& member) {
      return member.pattern.rules[d].follows(cuts[member.stage]);
    });
    const bool meets_twice = total[d].size() > frame.extents[d];
    if (slides && (can_meet_twice || !meets_twice)) {
      periodic = periodic || (meets_twice && is_written());
    } else {
      for (Member& member : members) member.pattern.unwrap(d);
    }
  }
  measure(*this);
  traffic = resident ? Traffic{} : traffic_of(*this);
}

Box JobArray::footprint(const Member& member, const Box& range) const {
  const Box own = member.pattern.footprint(range);
  if (!flat || own.empty()) return own;
  const Interval addresses = member.pattern.array.section(own).addresses();
  const Index base = frame.addresses().begin;
  Box box;
  box[0] = {(addresses.begin - base) / frame.element_bytes,
            (addresses.end - base) / frame.element_bytes};
  return box;
}

std::optional<Rule> JobArray::slide(const Member& member, int d, int cut) const {
  const Pattern& pattern = member.pattern;
  if (!flat)
    return pattern.rules[d].moves_with(cut) ? std::optional(pattern.rules[d]) : std::nullopt;

  // An address is a sum over the dimensions, and so is its rule if the moving ones keep step.
  // If they go opposite ways, a chunk's box spans more addresses than its iterations do.
  const Index unit = frame.element_bytes;
  const Index start = (pattern.array.addresses().begin - frame.addresses().begin) / unit;
  const Box all = pattern.footprint(member.range);
  Rule sum{.loop_index = cut, .reach = {start, start + (pattern.array.element_bytes / unit)}};
  for (int own = 0; own < pattern.array.rank; ++own) {
    const Rule& rule = pattern.rules[own];
    const Index step = pattern.array.strides[own] / unit;
    const bool moves = rule.moves_with(cut);
    if (moves) {
      const bool in_step = rule.divisor == sum.divisor && (rule.stride > 0) == (sum.stride > 0);
      if (sum.stride != 0 && !in_step) return std::nullopt;
      sum.divisor = rule.divisor;
      sum.stride = saturate(sum.stride + saturating_product(rule.stride, step));
    }
    const Interval reach = moves ? rule.reach : all[own];
    sum.reach = {saturate(sum.reach.begin + saturating_product(reach.begin, step)),
                 saturate(sum.reach.end + saturating_product(reach.end - 1, step))};
  }
  return sum.stride != 0 ? std::optional(sum) : std::nullopt;
}

std::vector<JobArray> arrays_of(std::span<const Stage> stages, const IsResident& is_resident,
                                Index blocks) {
  std::vector<JobArray> arrays;
  for (int s = 0; s < std::ssize(stages); ++s) {
    const Iterations& iterations = stages[s].iterations;
    for (int u = 0; u < std::ssize(stages[s].uses); ++u) {
      const Use& use = stages[s].uses[u];
      if (!use.is_bound() || has_structs(use)) continue;
      const Pattern pattern(*use.declaration, iterations, blocks);
      if (pattern.footprint(iterations.box).empty()) continue;

      JobArray& array = arrays.emplace_back();
      array.resident = is_resident(use);
      array.alignment = static_cast<Index>(use.alignment);
      array.label = use.declaration->label();
      array.members = {{s, u, use.direction, pattern, iterations.box, use.trusted, use.trails,
                        use.write_only, use.no_init, uniform_box(use, iterations)}};
      measure(array);
    }
  }
  return arrays;
}

std::vector<JobArray> gather(std::span<const JobArray> separate, Readers readers) {
  std::list<JobArray> arrays;
  // The addresses of each, which rule out most pairs quickly.
  std::vector<std::pair<Interval, std::list<JobArray>::iterator>> places;
  for (JobArray array : separate) {
    // An array that grows may come to overlap one that it did not before.
    for (;;) {
      const Interval own = array.touched().addresses();
      const auto other = std::ranges::find_if(places, [&](const auto& place) {
        return place.first.overlaps(own) && must_share(array, *place.second, readers);
      });
      if (other == places.end()) {
        places.emplace_back(own, arrays.insert(arrays.end(), std::move(array)));
        break;
      }
      absorb(array, std::move(*other->second));
      arrays.erase(other->second);
      places.erase(other);
    }
  }
  return {std::move_iterator(arrays.begin()), std::move_iterator(arrays.end())};
}

}  // namespace millrace::detail
