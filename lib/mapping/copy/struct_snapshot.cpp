// The three-way merge of downloaded structs with the host's structs and their snapshot.
#include "mapping/copy/struct_snapshot.hpp"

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

void StructSnapshot::merge(Interval host, const std::byte* device) const {
  std::byte* const before = at(host.begin);
  if (same_bytes(device, before, host.size())) return;
  for (Index done = 0; done < host.size();) {
    const Index address = host.begin + done;
    const Index bytes =
        std::min(widest_member - (address & (widest_member - 1)), host.size() - done);
    if (!same_bytes(device + done, before + done, bytes)) {
      if (!same_bytes(pointer_to(address), before + done, bytes)) {
        merge_members({address, address + bytes}, device + done);
      } else if (bytes == widest_member) {
        std::memcpy(pointer_to(address), device + done, widest_member);
      } else {
        std::memcpy(pointer_to(address), device + done, bytes);
      }
    }
    done += bytes;
  }
  std::memcpy(before, device, host.size());
}

void StructSnapshot::merge_members(Interval host, const std::byte* device) const {
  const std::span arrays = structs_from(host.begin);
  const Array* const array =
      !arrays.empty() && arrays.front().host.contains(host) ? arrays.data() : nullptr;
  const Index alignment =
      array != nullptr ? std::min(array->type->alignment, widest_member) : widest_member;
  const auto changed_on_device = [&](Index address) {
    return device[address - host.begin] != *at(address);
  };
  const auto known_bytes = [&](Index address) -> Index {
    if (array == nullptr) return 0;
    const TypeDescriptor& type = *array->type;
    const Index offset = (address - array->host.begin) % type.bytes;
    const Index bytes = member_bytes(type, offset);
    return bytes != 0 ? bytes : listed_number_bytes(type, pointer_to(address - offset), offset);
  };
  std::array<bool, widest_member> from_device{};
  for (Index address = host.begin; address < host.end; ++address) {
    if (from_device[address - host.begin] || !changed_on_device(address)) continue;
    Index bytes = known_bytes(address);
    // If the member is unknown, assume that a byte changed on both sides is in the widest possible.
    if (bytes == 0 || bytes > alignment) {
      bytes = *pointer_to(address) != *at(address) ? alignment : 1;
    }
    const Index first = floor_div(address, bytes) * bytes;
    for (Index b = std::max(first, host.begin); b < std::min(first + bytes, host.end); ++b) {
      from_device[b - host.begin] = true;
    }
  }
  for (Index b = 0; b < host.size(); ++b) {
    if (from_device[b]) pointer_to(host.begin)[b] = device[b];
  }
}

}  // namespace millrace::detail
