// Finds the length members of a struct by changing one word at a time and calling its mapper.
#include <algorithm>
#include <cstring>

#include "mapping/pointers/attach.hpp"

namespace millrace::detail {
namespace {

constexpr Index length_bytes = 4;

/// Adds to `found` the members whose device bytes cannot be compared with the host's.
// NOLINTNEXTLINE(misc-no-recursion): as deep as types nest by value.
void find_undefined(const TypeDescriptor& type, std::byte* object, std::vector<Interval>& found) {
  for_each_clause(type, object, [&](const ClauseDescriptor& desc) {  // NOLINT(misc-no-recursion)
    const bool member = desc.kind == ClauseDescriptor::Kind::member;
    if (member && desc.type->kind == TypeDescriptor::Kind::described) {
      for (Index i = 0; i < desc.section.count; ++i) {
        find_undefined(*desc.type, desc.data + (i * desc.type->bytes), found);
      }
    } else if (!member || desc.type->kind != TypeDescriptor::Kind::plain ||
               !MapFlags{}.combined_with(desc).upload_if_new) {
      found.push_back({address_of(desc.slot), address_of(desc.slot) + desc.slot_bytes});
    }
  });
}

std::vector<Index> sections_of(const TypeDescriptor& type, std::byte* object) {
  std::vector<Index> numbers;
  for_each_clause(type, object, [&](const ClauseDescriptor& desc) {
    numbers.insert(numbers.end(), {desc.section.first, desc.section.count, desc.section.stride});
  });
  return numbers;
}

}  // namespace

std::vector<Interval> stale_lengths(const RepointedStruct& repointed,
                                    std::span<const std::byte> on_device) {
  const TypeDescriptor& type = *repointed.type;
  std::vector<Interval> undefined;
  find_undefined(type, repointed.object, undefined);
  std::vector<std::byte> room(type.bytes + type.alignment);
  std::byte* const copy = pointer_to(round_up(address_of(room.data()), type.alignment));
  std::memcpy(copy, repointed.object, on_device.size());
  const std::vector<Index> on_host = sections_of(type, copy);

  std::vector<Interval> stale;
  for (Index at = 0; at + length_bytes <= std::ssize(on_device); at += length_bytes) {
    const Interval host{address_of(repointed.object) + at,
                        address_of(repointed.object) + at + length_bytes};
    if (std::ranges::any_of(undefined,
                            [&](const Interval& member) { return member.overlaps(host); }) ||
        std::memcmp(copy + at, &on_device[at], length_bytes) == 0) {
      continue;
    }
    std::memcpy(copy + at, &on_device[at], length_bytes);
    if (sections_of(type, copy) != on_host) stale.push_back(host);
    std::memcpy(copy + at, repointed.object + at, length_bytes);
  }
  return stale;
}

}  // namespace millrace::detail
