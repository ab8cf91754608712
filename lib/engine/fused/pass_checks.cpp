// Gives the Views of a pass their expected offsets, and judges what its kernels have recorded.
#include "engine/fused/pass_checks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <millrace/core/detail/text.hpp>
#include <millrace/core/error.hpp>

#include "engine/paged/redirected_loop.hpp"

namespace millrace::detail {

PassChecks::PassChecks(const PassPlan& plan, std::span<const RecordedLoop> loops,
                       std::span<ViewMemory* const> arrays, Device& device)
    : plan_(&plan),
      loops_(loops),
      arrays_(arrays),
      first_use_{0},
      records_offset_(
          round_up(as_index(loops.back().stage.reduction_storage.bytes), allocation_alignment)),
      watched_(arrays.size()) {
  for (const PassLoop& loop : plan.shape.loops)
    first_use_.push_back(first_use_.back() + std::ssize(loop.uses));
  is_surprise_.resize(first_use_.back());
  has_strayed_.resize(first_use_.back());
  // An array starts at a multiple of `allocation_alignment`, so no other lies in its padding.
  const auto watched_bytes = [&](std::size_t a) {
    return plan.roles[a].is_watched ? round_up(arrays[a]->addresses().size(), 16) : 0;
  };
  const Index copies_offset = round_up(records_offset_ + records_bytes(), allocation_alignment);
  Index bytes = copies_offset;
  for (std::size_t a = 0; a < arrays.size(); ++a) bytes += watched_bytes(a);
  const Index unit = device.backend().pages().granularity() / 2;
  block_ = device.memory().allocate("millrace::checks", round_up(bytes, unit), BlockUse::paging);
  pinned_ = device.status_buffers().allocate(
      round_up(((most_unchecked_steps + 1) * records_bytes()) + first_use_.back(), 1 << 20));
  std::byte* place = block_.get() + copies_offset;
  for (std::size_t a = 0; a < arrays.size(); place += watched_bytes(a++)) {
    if (watched_bytes(a) == 0) continue;
    watched_[a] = copy_of_bytes(address_of(place), arrays[a]->addresses().begin, watched_bytes(a));
  }
}

PassChecks::Record* PassChecks::device_records() const {
  return reinterpret_cast<Record*>(block_.get() + records_offset_);
}

PassChecks::Record* PassChecks::host_records(Index step) const {
  // Those of step -1 are the initial ones.
  const Index place = step < 0 ? most_unchecked_steps : step % most_unchecked_steps;
  return reinterpret_cast<Record*>(pinned_.get() + (place * records_bytes()));
}

std::byte* PassChecks::changed_flags(int loop) const {
  return pinned_.get() + ((most_unchecked_steps + 1) * records_bytes()) + first_use_[loop];
}

void PassChecks::begin(Queue& compute) {
  for (Index r = 0; const PassLoop& loop : plan_->shape.loops) {
    for (const PassUse& use : loop.uses) {
      AccessTally* const touches = use.wants_touches ? &device_records()[r].touches : nullptr;
      host_records(-1)[r++] = {.table = {.tallies = touches}};
    }
  }
  std::fill_n(changed_flags(0), first_use_.back(), std::byte{0});
  compute.copy(copy_of_words(device_records(), host_records(-1), records_bytes()));
  std::vector<Copy> copies = watched_;
  std::erase_if(copies, [](const Copy& copy) { return copy.to == nullptr; });
  compute.copy_together(copies);
}

std::vector<ViewBinding> PassChecks::bindings(const PassLaunch& launch) const {
  std::vector<ViewBinding> all;
  for (Index r = first_use_[launch.loop];
       const PassUse& use : plan_->shape.loops[launch.loop].uses) {
    ViewBinding& binding = all.emplace_back(ViewBinding{&device_records()[r++].table});
    if (!use.is_checked) continue;
    binding.expected = use.footprint.expected(launch.layers, use.span());
    binding.expected.flag = offsetof(Record, is_in_bounds);
  }
  return all;
}

void PassChecks::after_launch(Queue& compute, int loop) const {
  // The flags go by the position among the loop's watched arrays, each of which counts once.
  std::vector<Copy> pairs;
  for (const PassUse& use : plan_->shape.loops[loop].uses) {
    const Copy& pair = watched_[use.array];
    if (pair.to != nullptr && std::ranges::count(pairs, pair.to, &Copy::to) == 0)
      pairs.push_back(pair);
  }
  if (!pairs.empty()) compute.find_changes(pairs, changed_flags(loop), true);
}

bool PassChecks::may_have_changed(int loop, std::size_t u) const {
  const std::vector<PassUse>& uses = plan_->shape.loops[loop].uses;
  if (!uses[u].writable || !plan_->roles[uses[u].array].is_watched) return uses[u].writable;
  std::vector<int> earlier;
  for (const PassUse& use : uses) {
    if (use.array == uses[u].array) break;
    if (plan_->roles[use.array].is_watched && std::ranges::count(earlier, use.array) == 0)
      earlier.push_back(use.array);
  }
  return changed_flags(loop)[earlier.size()] != std::byte{0};
}

void PassChecks::after_step(Queue& compute, Index step) const {
  compute.copy(copy_of_words(host_records(step), device_records(), records_bytes()));
}

void PassChecks::check_step(Index step, std::span<IntervalSet> dead) {
  const Record* record = host_records(step);
  for (int l = 0; l < std::ssize(plan_->shape.loops); ++l) {
    const std::vector<PassUse>& uses = plan_->shape.loops[l].uses;
    for (std::size_t u = 0; u < uses.size(); ++u, ++record) {
      const PassUse& use = uses[u];
      const bool has_strayed = record->is_in_bounds == 0;
      if (!has_strayed && record->touches.count == 0) continue;
      const ArrayRole& role = plan_->roles[use.array];
      // For these, `check_pass` can tell whether the order of the loops has mattered.
      const bool may_be_harmless =
          role.is_watched || (use.is(ViewFootprint::Kind::untouched) && !role.is_streamed);
      if (has_strayed && !may_be_harmless) {
        refuse(l, u, "used other indices than it did when it was observed");
      }
      is_surprise_[first_use_[l] + as_index(u)] = true;
      if (has_strayed) has_strayed_[first_use_[l] + as_index(u)] = true;
      if (use.writable) dead[use.array].remove(use.offsets);
    }
  }
}

void PassChecks::check_pass() const {
  struct Toucher {
    int loop;
    std::size_t use;
    /// The schedule has kept it apart from no other loop, or only from those that write.
    bool is_unordered;
    bool only_reads;
  };
  std::vector<std::vector<Toucher>> touchers(arrays_.size());
  for (int l = 0; l < std::ssize(plan_->shape.loops); ++l) {
    const std::vector<PassUse>& uses = plan_->shape.loops[l].uses;
    for (std::size_t u = 0; u < uses.size(); ++u) {
      const bool has_strayed = has_strayed_[first_use_[l] + as_index(u)];
      if (has_strayed || !uses[u].is(ViewFootprint::Kind::untouched))
        touchers[uses[u].array].push_back({l, u, has_strayed, uses[u].only_reads()});
    }
  }
  for (const std::vector<Toucher>& all : touchers) {
    for (const Toucher& one : all) {
      if (!one.is_unordered && !one.only_reads) continue;
      const bool has_changed = may_have_changed(one.loop, one.use);
      for (const Toucher& other : all) {
        if (other.loop == one.loop || (!has_changed && !one.is_unordered)) continue;
        if (one.is_unordered && (has_changed || may_have_changed(other.loop, other.use)))
          refuse(one.loop, one.use, "accessed elements that it did not when it was observed");
        if (has_changed && other.only_reads)
          refuse(one.loop, one.use, "changed it, which it did not when it was observed");
      }
    }
  }
}

bool PassChecks::has_surprised(int loop) const {
  const std::vector<PassUse>& uses = plan_->shape.loops[loop].uses;
  for (std::size_t u = 0; u < uses.size(); ++u) {
    const bool has_changed_table = uses[u].footprint.seems_read_only &&
                                   plan_->roles[uses[u].array].is_watched &&
                                   may_have_changed(loop, u);
    if (has_changed_table || is_surprise_[first_use_[loop] + as_index(u)]) return true;
  }
  return false;
}

void PassChecks::refuse(int loop, std::size_t u, std::string_view deed) const {
  const RecordedLoop& recorded = loops_[loop];
  const std::string& label = arrays_[plan_->shape.loops[loop].uses[u].array]->label();
  recorded.footprint->obstacle = "it once left what was observed of " + named("View", label);
  throw AccessError(fmt::format(
      "{} holds {} and has {}, while it was fused with other loops. The arrays of the loops since "
      "the last result have no useful values. To run the loop alone, put this line before it, in "
      "the same scope: const auto lent = mr::lend({});",
      named("loop", recorded.stage.label), named("View", label), deed,
      label.empty() ? "view" : label));
}

}  // namespace millrace::detail
