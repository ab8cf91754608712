// The three-way merge of downloaded structs with the host's structs and their snapshot.
#include "mapping/copy/struct_snapshot.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

#include "core/arithmetic.hpp"
#include "mapping/flatten/flatten.hpp"
#include "runtime/caching_allocator.hpp"

namespace millrace::detail {
namespace {

constexpr Index widest_member = sizeof(std::uint64_t);

bool same_bytes(const std::byte* a, const std::byte* b, Index bytes) {
  return bytes == widest_member ? std::memcmp(a, b, widest_member) == 0
                                : std::memcmp(a, b, bytes) == 0;
}

/// Returns the aligned range of `bytes` around `address`, as far as it lies in `limits`.
Interval aligned_around(Index address, Index bytes, Interval limits) {
  const Index first = floor_div(address, bytes) * bytes;
  return {std::max(first, limits.begin), std::min(first + bytes, limits.end)};
}

/// Returns the size of the member at `address`, or 0 if it is unknown.
Index known_bytes(const StructSnapshot::Array& array, Index address) {
  const TypeDescriptor& type = *array.type;
  const Index offset = (address - array.host.begin) % type.bytes;
  const Index bytes = member_bytes(type, offset);
  return bytes != 0 ? bytes : listed_number_bytes(type, pointer_to(address - offset), offset);
}

bool has_known_member(const StructSnapshot::Array& array, Interval part) {
  for (Index address = part.begin; address < part.end; ++address) {
    if (known_bytes(array, address) != 0) return true;
  }
  return false;
}

/// Whether the upper half of a word is an `int` of moderate size. That of a `double` is not, unless
/// its magnitude is below 1e-153 or above 1e154.
bool is_counter(const std::byte* half) {
  constexpr std::int32_t limit = 1 << 29;
  std::int32_t value = 0;
  std::memcpy(&value, half, sizeof(value));
  return -limit < value && value < limit;
}

MergeConflict conflict_at(const StructSnapshot::Array& array, Index address) {
  return MergeConflict(fmt::format(
      "the host and the device have both changed the word around byte {} of a {}, and no mapper "
      "tells where its members start, so the host keeps its value there; list those members, as in "
      "tofrom(t.step), or update a member with `to` after the host changes it",
      (address - array.host.begin) % array.type->bytes, name_of(*array.type)));
}

}  // namespace

Index member_bytes(const TypeDescriptor& type, Index offset) {
  if (type.members == nullptr) return 0;
  const unsigned char code = type.members()[offset];
  if (code == MemberMap::pointer) return widest_member;
  if (code == MemberMap::boolean) return 1;
  const Index bytes = code - MemberMap::number;
  return bytes == 1 || bytes == 2 || bytes == 4 || bytes == 8 ? bytes : 0;
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as types nest by value.
Index listed_number_bytes(const TypeDescriptor& type, std::byte* object, Index offset) {
  if (type.kind != TypeDescriptor::Kind::described) {
    if (type.kind != TypeDescriptor::Kind::plain || type.has_pointers) return 0;
    return type.is_class ? member_bytes(type, offset) : type.bytes;
  }
  Index bytes = 0;
  for_each_clause(type, object, [&](const ClauseDescriptor& desc) {  // NOLINT(misc-no-recursion)
    const Index in_member = address_of(object) + offset - address_of(desc.slot);
    if (desc.kind != ClauseDescriptor::Kind::member || in_member < 0 ||
        in_member >= desc.slot_bytes)
      return;
    const Index in_element = in_member % desc.type->bytes;
    bytes = listed_number_bytes(*desc.type, desc.data + (in_member - in_element), in_element);
  });
  return bytes;
}

StructSnapshot::StructSnapshot(Interval host)
    : host_(host), bytes_(static_cast<std::byte*>(allocate_cached(host.size()))) {}

StructSnapshot::~StructSnapshot() { deallocate_cached(bytes_, host_.size()); }

void StructSnapshot::add_structs(const Array& array) {
  if (!structs_.empty() && structs_.back().host.contains(array.host)) return;
  if (!structs_.empty() && array.host.contains(structs_.back().host)) structs_.pop_back();
  structs_.push_back(array);
}

std::span<const StructSnapshot::Array> StructSnapshot::structs_from(Index address) const {
  const auto first = std::ranges::partition_point(
      structs_, [&](const Array& array) { return array.host.end <= address; });
  return {first, structs_.end()};
}

void StructSnapshot::merge(Interval host, const std::byte* device,
                           std::optional<MergeConflict>& conflict) const {
  std::byte* const before = at(host.begin);
  if (same_bytes(device, before, host.size())) return;
  Index saved = 0;
  for (Index done = 0; done < host.size();) {
    const Index address = host.begin + done;
    const Index bytes =
        std::min(widest_member - (address & (widest_member - 1)), host.size() - done);
    if (!same_bytes(device + done, before + done, bytes)) {
      if (!same_bytes(pointer_to(address), before + done, bytes)) {
        if (!merge_members({address, address + bytes}, device + done, conflict)) {
          std::memcpy(before + saved, device + saved, done - saved);
          saved = done + bytes;
        }
      } else if (bytes == widest_member) {
        std::memcpy(pointer_to(address), device + done, widest_member);
      } else {
        std::memcpy(pointer_to(address), device + done, bytes);
      }
    }
    done += bytes;
  }
  std::memcpy(before + saved, device + saved, host.size() - saved);
}

bool StructSnapshot::merge_members(Interval host, const std::byte* device,
                                   std::optional<MergeConflict>& conflict) const {
  const auto device_changed = [&](Interval part) {
    return !same_bytes(device + (part.begin - host.begin), at(part.begin), part.size());
  };
  const auto host_changed = [&](Interval part) {
    return !same_bytes(pointer_to(part.begin), at(part.begin), part.size());
  };
  // If each side has changed its own half, and the word cannot have been a `double`, these are two
  // members, such as a step and a count.
  const Interval low = aligned_around(host.begin, widest_member / 2, host);
  const Interval high{low.end, host.end};
  const bool is_divided = !(host_changed(low) && device_changed(low)) &&
                          !(host_changed(high) && device_changed(high)) &&
                          (host.size() < widest_member || is_counter(at(high.begin)));

  // Only a byte that the host alone has changed can differ from the device's in the end.
  std::array<std::byte, widest_member> merged{};
  std::memcpy(merged.data(), device, host.size());
  for (Index address = host.begin; address < host.end; ++address) {
    if (!host_changed({address, address + 1}) || device_changed({address, address + 1})) continue;
    const std::span arrays = structs_from(address);
    if (!arrays.empty() && arrays.front().host.contains(address)) {
      const Array& array = arrays.front();
      const Interval limits{std::max(host.begin, array.host.begin),
                            std::min(host.end, array.host.end)};
      const auto member_of = [&](Index bytes) {
        return aligned_around(address, std::min({bytes, array.type->alignment, widest_member}),
                              limits);
      };
      if (const Index bytes = known_bytes(array, address); bytes != 0) {
        if (device_changed(member_of(bytes))) continue;
      } else {
        for (Index size = 2; size <= (is_divided ? widest_member / 2 : widest_member); size *= 2) {
          if (!device_changed(member_of(size)) || has_known_member(array, member_of(size)))
            continue;
          if (!conflict) conflict = conflict_at(array, address);
          return false;
        }
      }
    }
    merged[address - host.begin] = *pointer_to(address);
  }
  std::memcpy(pointer_to(host.begin), merged.data(), host.size());
  return true;
}

}  // namespace millrace::detail
