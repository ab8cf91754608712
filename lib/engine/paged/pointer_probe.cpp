// Repeats a slice of a loop on copies amid poison, and compares the outcome with the real one.
#include "engine/paged/pointer_probe.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "backend/host/strided_copy.hpp"
#include "backend/polling.hpp"
#include "core/arithmetic.hpp"

namespace millrace::detail {
namespace {

/// Poison repeats five words. As floats or doubles, the first three are a NaN and the two extremes,
/// so that neither `fmin` nor `fmax` can hide it. The others are small enough for `+=` to change
/// them.
constexpr std::array poison_words{poison, std::byte{0x7F}, std::byte{0xFE}, std::byte{0x11},
                                  std::byte{0x91}};
constexpr Index poison_period = 8 * std::ssize(poison_words);

std::byte poison_at(Index address) { return poison_words[address % poison_period / 8]; }

/// Writes the poison that belongs at `addresses` to `first`.
void write_poison(const Interval& addresses, std::byte* first) {
  const Index size = addresses.size();
  for (Index at = 0; at < std::min(poison_period, size); ++at)
    first[at] = poison_at(addresses.begin + at);
  for (Index done = poison_period; done < size; done *= 2)
    std::memcpy(first + done, first, std::min(done, size - done));
}

void fill_with_poison(const Interval& addresses) {
  write_poison(addresses, pointer_to(addresses.begin));
}

bool is_poison(const Interval& addresses) {
  const std::byte* const first = pointer_to(addresses.begin);
  const Index size = addresses.size();
  for (Index at = 0; at < std::min(poison_period, size); ++at) {
    if (first[at] != poison_at(addresses.begin + at)) return false;
  }
  return size <= poison_period ||
         std::memcmp(first, first + poison_period, size - poison_period) == 0;
}

/// An array that is only read, and is never streamed, serves the probe where it is.
bool needs_copy(const PagedArray& array) { return array.writable || array.sweeps; }

}  // namespace

PointerArithmeticProbe::PointerArithmeticProbe(RedirectedLoop& loop,
                                               std::span<const PagedArray> arrays,
                                               const Interval& layers, Device& device,
                                               const Queues& queues)
    : loop_(&loop), arrays_(arrays), device_(&device), queues_(&queues) {
  Index bytes = 0;
  const auto add = [&](Region region) {
    // A copy is aligned as its original is.
    region.copy =
        round_up(bytes, allocation_alignment) + (region.addresses.begin % allocation_alignment);
    region.downloaded = region.copy_addresses().end;
    bytes = region.downloaded + region.addresses.size();
    regions_.push_back(region);
  };
  add({arrays.size(), loop.reduction_storage()});
  Index reach = 0;
  for (std::size_t a = 0; a < arrays.size(); ++a) {
    const PagedArray& array = arrays[a];
    if (array.link_bytes == 0 || !needs_copy(array)) continue;
    reach = std::max(reach, array.memory->addresses().size());
    if (array.footprints.empty()) add({a, array.memory->addresses()});
    for (const Footprint& footprint : array.footprints)
      add({a, array.addresses_of(footprint.over(layers)), array.element_bytes,
           array.sweeps ? 2 : 1});
  }
  if (bytes >
      std::max(device.memory().budget() / 4 * 3, 96 * device.backend().pages().granularity()))
    return;
  memory_ = device.memory_between_blocks(bytes, reach);
  if (!memory_) return;
  fill_with_poison(memory_->inner);
  fill_with_poison(memory_->guard_block);
  for (Region& region : regions_) {
    region.copy += memory_->inner.begin;
    region.downloaded += memory_->inner.begin;
  }
  download(false);
}

bool PointerArithmeticProbe::narrow_to(std::span<const Observation> seen) {
  for (std::size_t a = 0; a < arrays_.size(); ++a) {
    const PagedArray& array = arrays_[a];
    if (!needs_copy(array)) continue;
    // Writes through a plain pointer would reach the array itself a second time. And a slice that
    // skips an array, as a ghost layer does, says nothing about it.
    if (seen[a].escaped || (array.sweeps && seen[a].accesses == 0)) return false;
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
      const Index skipped = used.begin - region.addresses.begin;
      fill_with_poison({region.downloaded, region.downloaded + skipped});
      fill_with_poison(
          {region.downloaded + skipped + used.size(), region.downloaded + region.addresses.size()});
      region.addresses = used;
      region.copy += region.spacing * skipped;
      region.downloaded += skipped;
    }
    if (!touched.empty()) return false;
  }
  return true;
}

LoopHistory::Verdict PointerArithmeticProbe::run(std::span<const Observation> seen) {
  using Verdict = LoopHistory::Verdict;
  if (!memory_ || !narrow_to(seen)) return Verdict::inconclusive;
  // What the body writes through such a pointer would be written a second time.
  if (has_read_addresses(seen)) return Verdict::may_use_pointers;
  for (const Region& region : regions_) {
    region.spread(pointer_to(region.copy));
    fill_with_poison({region.downloaded, region.downloaded + region.addresses.size()});
  }
  std::vector<AccessRules> rules(arrays_.size());
  for (const Region& region : std::span(regions_).subspan(1)) {
    rules[region.array].entries.push_back(
        {region.addresses, region.copy + memory_->shift, true, region.spacing});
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
  const Verdict verdict = compare();
  for (std::size_t a = 0; a < arrays_.size() && verdict == Verdict::uses_indices; ++a) {
    if (needs_copy(arrays_[a]) && loop_->has_unexpected_access(a)) return Verdict::may_use_pointers;
  }
  return verdict;
}

LoopHistory::Verdict PointerArithmeticProbe::compare() const {
  using Verdict = LoopHistory::Verdict;
  download(true);
  Verdict verdict = Verdict::uses_indices;
  for (const Region& region : regions_) {
    if (!is_writable(region) || region.addresses.empty()) continue;
    std::vector<std::byte> expected(region.copy_addresses().size());
    write_poison(region.copy_addresses(), expected.data());
    region.spread(expected.data());
    const auto differs = [&] {
      return std::memcmp(expected.data(), pointer_to(region.copy), expected.size()) != 0;
    };
    if (!differs()) continue;
    verdict = Verdict::may_use_pointers;
    region.spread(pointer_to(region.copy));  // Now only the gaps can differ.
    if (differs()) return Verdict::writes_through_pointers;
  }
  return verdict;
}

void PointerArithmeticProbe::Region::spread(std::byte* to) const {
  if (addresses.empty()) return;
  StridedArray from{.data = pointer_to(downloaded),
                    .element_bytes = element_bytes,
                    .rank = 1,
                    .strides = {element_bytes}};
  from.extents[0] = addresses.size() / element_bytes;
  StridedArray spaced = from;
  spaced.data = to;
  spaced.strides[0] *= spacing;
  const Copy all = Copy::between(spaced, from);
  copy_on_host(all, {0, all.elements()}, nullptr, Stores::cached);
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
  Index checked = memory_->inner.begin;
  for (const Region& region : regions_) {
    if (!is_poison({checked, region.copy})) return true;
    checked = region.copy_addresses().end;
  }
  return !is_poison({checked, memory_->inner.end}) || !is_poison(memory_->guard_block);
}

void PointerArithmeticProbe::download(bool only_writable) const {
  for (const Region& region : regions_) {
    const Index bytes = region.addresses.size();
    if (bytes == 0 || (only_writable && !is_writable(region))) continue;
    queues_->download->copy(Copy::between(bytes_at(pointer_to(region.downloaded), bytes),
                                          bytes_at(pointer_to(region.addresses.begin), bytes)));
  }
  wait_for(*queues_->download);
}

}  // namespace millrace::detail
