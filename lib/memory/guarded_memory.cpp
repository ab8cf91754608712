// Lays out the second addresses of memory, with a guard on each side of each part.
#include "memory/guarded_memory.hpp"

#include <algorithm>
#include <millrace/core/error.hpp>

namespace millrace::detail {

Interval SlotMemory::alias(Index bytes, std::span<const AliasedPart> parts) {
  constexpr Index most_reserved = Index{4} << 40U;
  // Linux allows a process 65530 mappings.
  constexpr std::size_t most_parts = 1 << 15;
  constexpr std::size_t most_aliases = 64;
  std::vector<Index> key{bytes};
  for (const auto& [part, offset] : parts) key.insert(key.end(), {part.begin, part.end, offset});
  const auto found =
      std::ranges::find_if(aliases_, [&](const auto& kept) { return kept.first == key; });
  if (found != aliases_.end()) {
    aliases_.splice(aliases_.begin(), aliases_, found);
    return *found->second;
  }
  Index reserved = bytes;
  std::size_t mapped = parts.size();
  std::size_t count = 1;
  aliases_.remove_if([&](const auto& kept) {
    reserved += kept.second->size();
    mapped += kept.first.size() / 3;
    return reserved > most_reserved || mapped > most_parts || ++count > most_aliases;
  });
  AliasableMemory::Alias made = memory_->alias(bytes, parts);
  if (!made) throw AllocationError("could not reserve addresses for a loop's buffers");
  return *aliases_.emplace_front(std::move(key), std::move(made)).second;
}

std::vector<Index> SlotMemory::isolate(std::span<const Interval> parts, Index reach) {
  std::vector<AliasedPart> aliased;
  Index bytes = reach;
  for (const Interval& part : parts) {
    aliased.push_back({part, bytes});
    bytes += part.size() + reach;
  }
  const Interval all = alias(bytes, aliased);
  std::vector<Index> addresses;
  addresses.reserve(aliased.size());
  for (const AliasedPart& part : aliased) addresses.push_back(all.begin + part.offset);
  return addresses;
}

std::shared_ptr<const MemoryBetweenBlocks> MemoryBetweenBlocks::make(VirtualMemory& pages,
                                                                     Index bytes, Index reach) {
  constexpr Index blocks_per_guard = 256;
  const Index block = round_up(ceil_div(reach + 1, blocks_per_guard), pages.granularity());
  const Index inner = round_up(bytes + 1, block);
  auto made = std::make_shared<MemoryBetweenBlocks>();
  made->memory = pages.allocate_aliasable(MemoryKind::pinned, inner + block, block);
  if (!made->memory) return nullptr;
  const Interval all = made->memory->addresses();
  made->inner = {all.begin, all.begin + inner};
  made->guard_block = {made->inner.end, all.end};
  made->reach = round_up(reach + 1, block);

  std::vector<AliasedPart> parts{{made->inner, made->reach}};
  for (Index at = 0; at < made->reach; at += block) {
    parts.insert(parts.end(),
                 {{made->guard_block, at}, {made->guard_block, made->reach + inner + at}});
  }
  made->alias = made->memory->alias(inner + (2 * made->reach), parts);
  if (!made->alias) return nullptr;
  made->shift = made->alias->begin + made->reach - all.begin;
  return made;
}

}  // namespace millrace::detail
