// Finds the length members of a struct by changing one word at a time and calling its mapper.
#include <algorithm>
#include <cstring>

#include "runtime/table/attach.hpp"

namespace millrace::detail {
namespace {

constexpr Index length_bytes = 4;

/// Adds to `found` the members whose device bytes cannot be compared with the host's.
// NOLINTNEXTLINE(misc-no-recursion): as deep as types nest by value.
void find_undefined(const Type& type, std::byte* object, std::vector<Interval>& found) {
  for_each_part(type, object, [&](const Part& part) {  // NOLINT(misc-no-recursion)
    const bool member = part.kind == Part::Kind::member;
    if (member && part.type->kind == Type::Kind::described) {
      for (Index i = 0; i < part.section.count; ++i) {
        find_undefined(*part.type, part.data + (i * part.type->bytes), found);
      }
    } else if (!member || part.type->kind != Type::Kind::plain || !Flow{}.through(part).fill) {
      found.push_back({address_of(part.slot), address_of(part.slot) + part.slot_bytes});
    }
  });
}

std::vector<Index> sections_of(const Type& type, std::byte* object) {
  std::vector<Index> numbers;
  for_each_part(type, object, [&](const Part& part) {
    numbers.insert(numbers.end(), {part.section.first, part.section.count, part.section.stride});
  });
  return numbers;
}

}  // namespace

std::vector<Interval> stale_lengths(const Reshaped& reshaped,
                                    std::span<const std::byte> on_device) {
  const Type& type = *reshaped.type;
  std::vector<Interval> undefined;
  find_undefined(type, reshaped.object, undefined);
  std::vector<std::byte> room(type.bytes + type.alignment);
  std::byte* const copy = pointer_to(round_up(address_of(room.data()), type.alignment));
  std::memcpy(copy, reshaped.object, on_device.size());
  const std::vector<Index> on_host = sections_of(type, copy);

  std::vector<Interval> stale;
  for (Index at = 0; at + length_bytes <= std::ssize(on_device); at += length_bytes) {
    const Interval host{address_of(reshaped.object) + at,
                        address_of(reshaped.object) + at + length_bytes};
    if (std::ranges::any_of(undefined,
                            [&](const Interval& member) { return member.overlaps(host); }) ||
        std::memcmp(copy + at, &on_device[at], length_bytes) == 0) {
      continue;
    }
    std::memcpy(copy + at, &on_device[at], length_bytes);
    if (sections_of(type, copy) != on_host) stale.push_back(host);
    std::memcpy(copy + at, reshaped.object + at, length_bytes);
  }
  return stale;
}

}  // namespace millrace::detail
