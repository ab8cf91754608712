// Runs a slice of a loop on copies amid poison, and compares the outcome with that of the real run.
#include "engine/paged/pointer_trial.hpp"

#include <algorithm>
#include <cstring>

#include "backend/polling.hpp"
#include "core/arithmetic.hpp"

namespace millrace::detail {
namespace {

bool is_poison(const Interval& addresses) {
  const std::byte* const first = pointer_to(addresses.begin);
  return addresses.empty() ||
         (*first == poison && std::memcmp(first, first + 1, addresses.size() - 1) == 0);
}

/// The parts of an array that the trial must copy. One that is only read, and never streamed,
/// stays.
std::vector<Interval> parts_to_copy(const PagedArray& array, const Interval& layers) {
  if (array.link_bytes == 0 || (!array.writable && !array.sweeps)) return {};
  if (array.streams.empty()) return {array.memory->addresses()};
  std::vector<Interval> parts;
  for (const Stream& stream : array.streams)
    parts.push_back(array.addresses_of(stream.just_over(layers)));
  return parts;
}

}  // namespace

PointerTrial::PointerTrial(RedirectedLoop& loop, std::span<const PagedArray> arrays, int index,
                           Index end, Device& device, const Queues& queues)
    : queues_(&queues) {
  std::vector<AccessRules> rules(arrays.size());
  Index bytes = 0;
  const auto add = [&](const Interval& addresses, bool writable) {
    // A copy is aligned as its original is.
    const Index offset =
        round_up(bytes, allocation_alignment) + (addresses.begin % allocation_alignment);
    regions_.push_back({addresses, offset, writable});
    bytes = offset + (2 * addresses.size());
    return offset;
  };
  add(loop.reduction_storage(), true);
  Index reach = 0;
  for (std::size_t a = 0; a < arrays.size(); ++a) {
    // The trial could not keep its writes from an array that it reaches through a plain pointer.
    if (arrays[a].writable && arrays[a].has_escaped) return;
    reach = std::max(reach, arrays[a].memory->addresses().size());
    for (const Interval& part : parts_to_copy(arrays[a], {loop.rest()[index].begin, end})) {
      rules[a].entries.push_back({part, add(part, arrays[a].writable)});
    }
  }
  if (bytes > std::max(device.memory().budget() / 2, 64 * device.backend().pages().granularity()))
    return;
  memory_ = device.guarded_memory(bytes, reach);
  if (memory_ == nullptr) return;

  const Interval inner = memory_->inner;
  std::fill_n(pointer_to(inner.begin), inner.size(), poison);
  std::fill_n(pointer_to(memory_->guard_block.begin), memory_->guard_block.size(), poison);
  for (Region& region : regions_) region.copy += inner.begin;
  for (std::size_t a = 0; a < arrays.size(); ++a) {
    if (!arrays[a].writable && rules[a].entries.empty()) continue;
    for (AccessRules::Entry& entry : rules[a].entries) entry.place += inner.begin;
    // An access that was not predicted goes to the guard, and is flagged.
    rules[a].entries.push_back({arrays[a].memory->addresses(), inner.end, false});
    rules[a].tally = AccessRules::Tally::flag;
  }
  download(false);
  loop.launch_trial(*queues.compute, index, end, rules, pointer_to(regions_.front().copy));
  wait_for(*queues.compute);
  for (std::size_t a = 0; a < arrays.size(); ++a) {
    loop.refuse_escape(a);
    has_strayed_ = has_strayed_ || loop.has_unexpected_access(a);
  }
}

void PointerTrial::download(bool after_copies) const {
  for (const auto& [addresses, copy, writable] : regions_) {
    if (addresses.empty() || (after_copies && !writable)) continue;
    const Index bytes = addresses.size();
    queues_->download->copy(
        Copy::between(bytes_at(pointer_to(copy + (after_copies ? bytes : 0)), bytes),
                      bytes_at(pointer_to(addresses.begin), bytes)));
  }
  wait_for(*queues_->download);
}

LoopHistory::Verdict PointerTrial::verdict() {
  using Verdict = LoopHistory::Verdict;
  if (memory_ == nullptr || has_strayed_) return Verdict::inconclusive;
  Index checked = memory_->inner.begin;
  for (const Region& region : regions_) {
    if (!is_poison({checked, region.copy})) return Verdict::uses_pointers;
    checked = region.copy + region.addresses.size();
  }
  if (!is_poison({checked, memory_->inner.end}) || !is_poison(memory_->guard_block))
    return Verdict::uses_pointers;
  download(true);
  const bool same = std::ranges::all_of(regions_, [](const Region& region) {
    const Index bytes = region.addresses.size();
    return !region.writable ||
           std::memcmp(pointer_to(region.copy), pointer_to(region.copy + bytes), bytes) == 0;
  });
  return same ? Verdict::uses_indices : Verdict::uses_pointers;
}

}  // namespace millrace::detail
