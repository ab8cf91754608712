// Repeats a slice of a loop on copies amid poison, and compares the outcome with the real one.
#include "engine/paged/pointer_probe.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>

#include "backend/polling.hpp"
#include "core/arithmetic.hpp"

namespace millrace::detail {
namespace {

/// Poison repeats three words. As floats or doubles, they are the two extremes, so that neither
/// `fmin` nor `fmax` can hide them, and a signalling NaN, which any arithmetic changes.
constexpr std::array<std::uint64_t, 3> poison_words{0x7F7F7F7F7F7F7F7F, 0xFEFEFEFEFEFEFEFE,
                                                    0x7FF400007FA00000};
constexpr Index poison_period = sizeof(poison_words);

std::byte poison_at(Index address) {
  return std::as_bytes(std::span(poison_words))[address % poison_period];
}

/// Fills `addresses` with copies of their first `period` bytes.
void repeat_start(const Interval& addresses, Index period) {
  std::byte* const first = pointer_to(addresses.begin);
  for (Index done = period; done < addresses.size(); done *= 2)
    std::memcpy(first + done, first, std::min(done, addresses.size() - done));
}

bool repeats_start(const Interval& addresses, Index period) {
  const std::byte* const first = pointer_to(addresses.begin);
  return addresses.size() <= period ||
         std::memcmp(first, first + period, addresses.size() - period) == 0;
}

void fill_with_poison(const Interval& addresses) {
  std::byte* const first = pointer_to(addresses.begin);
  const Index size = addresses.size();
  for (Index at = 0; at < std::min(poison_period, size); ++at)
    first[at] = poison_at(addresses.begin + at);
  repeat_start(addresses, poison_period);
}

bool is_poison(const Interval& addresses) {
  const std::byte* const first = pointer_to(addresses.begin);
  const Index size = addresses.size();
  for (Index at = 0; at < std::min(poison_period, size); ++at) {
    if (first[at] != poison_at(addresses.begin + at)) return false;
  }
  return repeats_start(addresses, poison_period);
}

/// Fills the elements next to a copy. Those that are not real numbers may be indices or the bounds
/// of a loop, where poison would make a body crash. So they repeat the copy's `nearest` element.
void fill_margin(const Interval& margin, const PagedArray& array, const std::byte* nearest) {
  constexpr auto float_nan = std::numeric_limits<float>::signaling_NaN();
  constexpr auto double_nan = std::numeric_limits<double>::signaling_NaN();
  const void* value = nearest;
  if (array.is_real)
    value =
        array.element_bytes == sizeof(float) ? static_cast<const void*>(&float_nan) : &double_nan;
  std::memcpy(pointer_to(margin.begin), value, array.element_bytes);
  repeat_start(margin, array.element_bytes);
}

/// An array that is only read, and is never streamed, serves the probe where it is.
bool needs_copy(const PagedArray& array) { return array.writable || array.sweeps; }

}  // namespace

PointerArithmeticProbe::PointerArithmeticProbe(RedirectedLoop& loop,
                                               std::span<const PagedArray> arrays,
                                               const Interval& layers, Device& device,
                                               const Queues& queues)
    : loop_(&loop), arrays_(arrays), device_(&device), queues_(&queues) {
  const auto add = [&](std::size_t array, const Interval& addresses) {
    // A copy is aligned as its original is.
    const Index offset =
        round_up(bytes_, allocation_alignment) + (addresses.begin % allocation_alignment);
    regions_.push_back({array, addresses, offset});
    bytes_ = offset + (2 * addresses.size());
  };
  add(arrays.size(), loop.reduction_storage());
  Index reach = 0;
  for (std::size_t a = 0; a < arrays.size(); ++a) {
    const PagedArray& array = arrays[a];
    if (array.link_bytes == 0 || !needs_copy(array)) continue;
    reach = std::max(reach, array.memory->addresses().size());
    if (array.footprints.empty()) add(a, array.memory->addresses());
    for (const Footprint& footprint : array.footprints)
      add(a, array.addresses_of(footprint.over(layers)));
  }
  if (bytes_ > std::max(device.memory().budget() / 2, 64 * device.backend().pages().granularity()))
    return;
  memory_ = device.memory_between_blocks(bytes_, reach);
  if (!memory_) return;
  fill_with_poison(memory_->inner);
  fill_with_poison(memory_->guard_block);
  for (Region& region : regions_) region.copy += memory_->inner.begin;
  download(false);
}

bool PointerArithmeticProbe::narrow_to(std::span<const Observation> seen, bool may_skip) {
  for (std::size_t a = 0; a < arrays_.size(); ++a) {
    const PagedArray& array = arrays_[a];
    if (!needs_copy(array)) continue;
    // Writes through a plain pointer would reach the array itself a second time.
    if (seen[a].escaped || (array.sweeps && seen[a].accesses == 0 && !may_skip)) return false;
    std::vector<Interval> touched;
    for (const Interval& cluster : seen[a].clusters) touched.push_back(array.addresses_of(cluster));
    for (Region& region : regions_) {
      if (region.array != a) continue;
      Interval used;
      std::erase_if(touched, [&](const Interval& part) {
        if (region.addresses.contains(part)) used = hull_of(used, part);
        return region.addresses.contains(part);
      });
      if (!array.sweeps || used.empty()) continue;
      const Index copy = region.copy + used.begin - region.addresses.begin;
      const Index end = copy + used.size();
      const auto add_margin = [&](const Interval& margin, Index nearest) {
        if (margin.empty()) return;
        fill_margin(margin, array, pointer_to(nearest));
        margins_.push_back(
            {margin, {pointer_to(margin.begin), pointer_to(margin.begin + array.element_bytes)}});
      };
      add_margin({region.copy, copy}, copy);
      add_margin({end, region.copy + region.addresses.size()}, end - array.element_bytes);
      region = {a, used, copy};
    }
    if (!touched.empty()) return false;
  }
  return true;
}

LoopHistory::Verdict PointerArithmeticProbe::run(std::span<const Observation> seen, bool may_skip) {
  using Verdict = LoopHistory::Verdict;
  if (!memory_ || !narrow_to(seen, may_skip)) return Verdict::inconclusive;
  // What the body writes through such a pointer would be written a second time.
  if (has_read_addresses(seen)) return Verdict::may_use_pointers;
  std::vector<AccessRules> rules(arrays_.size());
  for (const Region& region : std::span(regions_).subspan(1)) {
    rules[region.array].entries.push_back({region.addresses, region.copy + memory_->shift});
  }
  for (std::size_t a = 0; a < arrays_.size(); ++a) {
    const Interval own = arrays_[a].memory->addresses();
    if (!needs_copy(arrays_[a])) rules[a].entries.push_back({own, own.begin});
    // An index that was computed from poison may lead anywhere.
    rules[a].tally = AccessRules::Tally::flag;
    rules[a].dummy = memory_->inner.end + memory_->shift;
  }
  loop_->repeat(*queues_->compute, rules, pointer_to(regions_.front().copy + memory_->shift));
  wait_for(*queues_->compute);
  if (has_written_outside()) return Verdict::writes_through_pointers;
  for (std::size_t a = 0; a < arrays_.size(); ++a) {
    if (needs_copy(arrays_[a]) && loop_->has_unexpected_access(a)) return Verdict::may_use_pointers;
  }
  download(true);
  const bool same = std::ranges::all_of(regions_, [&](const Region& region) {
    const Index bytes = region.addresses.size();
    return !is_writable(region) ||
           std::memcmp(pointer_to(region.copy), pointer_to(region.copy + bytes), bytes) == 0;
  });
  return same ? Verdict::uses_indices : Verdict::may_use_pointers;
}

bool PointerArithmeticProbe::has_read_addresses(std::span<const Observation> seen) const {
  constexpr Index sample_bytes = 4096;
  constexpr Index word = sizeof(void*);
  Backend& backend = device_->backend();
  const PinnedPool::Allocation sample = device_->status_buffers().allocate(Index{1} << 16U);
  for (std::size_t a = 0; a < arrays_.size(); ++a) {
    if (arrays_[a].element_bytes % word != 0) continue;
    for (const Interval& cluster : seen[a].clusters) {
      const Interval part = arrays_[a].addresses_of(cluster);
      const Index bytes = std::min(part.size(), sample_bytes);
      queues_->download->copy(
          Copy::between(bytes_at(sample.get(), bytes), bytes_at(pointer_to(part.begin), bytes)));
      wait_for(*queues_->download);
      for (Index at = 0; at < bytes; at += word) {
        const Index value = word_at(sample.get() + at);
        if (!may_be_address(value)) continue;
        if (backend.memory_kind_of(bytes_at(pointer_to(value), 1)) != MemoryKind::pageable ||
            (backend.can_access_pageable() && is_host_address(pointer_to(value)))) {
          return true;
        }
      }
    }
  }
  return false;
}

bool PointerArithmeticProbe::has_written_outside() const {
  IntervalSet used;
  for (const Region& region : regions_)
    used.add({region.copy, region.copy + region.addresses.size()});
  for (const auto& [addresses, element] : margins_) {
    used.add(addresses);
    if (std::memcmp(pointer_to(addresses.begin), element.data(), element.size()) != 0 ||
        !repeats_start(addresses, std::ssize(element))) {
      return true;
    }
  }
  return !std::ranges::all_of(used.gaps_within(memory_->inner), is_poison) ||
         !is_poison(memory_->guard_block);
}

void PointerArithmeticProbe::download(bool after_copies) const {
  for (const Region& region : regions_) {
    const Index bytes = region.addresses.size();
    if (bytes == 0 || (after_copies && !is_writable(region))) continue;
    queues_->download->copy(
        Copy::between(bytes_at(pointer_to(region.copy + (after_copies ? bytes : 0)), bytes),
                      bytes_at(pointer_to(region.addresses.begin), bytes)));
  }
  wait_for(*queues_->download);
}

}  // namespace millrace::detail
