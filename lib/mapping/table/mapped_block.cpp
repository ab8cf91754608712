// Translates host addresses and sections of a mapped block to device addresses.
#include "mapping/table/mapped_block.hpp"

#include <algorithm>
#include <ranges>

#include "core/arithmetic.hpp"

namespace millrace::detail {
namespace {

/// A byte offset in a strided array, split into an index in each dimension and a remainder.
struct SplitOffset {
  Indices along = {};
  Index rest = 0;

  SplitOffset(const StridedArray& array, Index distance) : rest(distance) {
    const auto order = array.fastest_first();
    for (const int d : order | std::views::reverse) {
      if (array.extents[d] <= 1) continue;
      along[d] = rest / array.strides[d];
      rest %= array.strides[d];
    }
  }

  [[nodiscard]] Index in(const StridedArray& array) const {
    Index distance = rest;
    for (int d = 0; d < array.rank; ++d) distance += along[d] * array.strides[d];
    return distance;
  }
};

/// Reinterprets a contiguous `part` as elements of the size of those of `array`, if it can.
StridedArray in_elements_of(const StridedArray& array, StridedArray part) {
  const Index bytes = part.bytes();
  if (part.element_bytes == array.element_bytes || part.run_bytes() != bytes) return part;
  part = {.data = part.data, .element_bytes = bytes};
  if (bytes % array.element_bytes != 0) return part;
  part.rank = 1;
  part.extents[0] = bytes / array.element_bytes;
  part.strides[0] = part.element_bytes = array.element_bytes;
  return part;
}

void copy_array(const StridedArray& to, const StridedArray& from) {
  const Copy copy = Copy::between(to, from);
  copy_on_host(copy, {0, copy.elements()}, nullptr, Stores::cached);
}

}  // namespace

Attachment* MappedBlock::attachment_at(Index address) const {
  const std::span list = attachments();
  const auto found = std::ranges::lower_bound(list, address, {}, &Attachment::host);
  return found != list.end() && found->host == address ? &*found : nullptr;
}

StridedArray MappedBlock::host_array() const {
  return kind == Kind::strided ? extra->shapes->first
                               : bytes_at(pointer_to(host.begin), host.size());
}

std::optional<StridedArray> MappedBlock::translate(const StridedArray& part) const {
  if (!host.contains(part.addresses())) return std::nullopt;
  if (kind == Kind::strided) {
    StridedArray on_device = extra->shapes->second;
    on_device.data = device;
    return same_part_of(part, extra->shapes->first, on_device);
  }
  StridedArray result = part;
  result.data = pointer_to(address_of(part.data) + shift());
  return result;
}

std::optional<StridedArray> same_part_of(const StridedArray& part, const StridedArray& on_host,
                                         const StridedArray& on_device) {
  if (!on_host.addresses().contains(part.addresses())) return std::nullopt;
  const Index offset = address_of(part.data) - address_of(on_host.data);
  StridedArray result = part;
  const StridedArray as_elements = in_elements_of(on_host, part);
  const SplitOffset first(on_host, offset);
  SplitOffset last = first;
  Indices strides = {};
  for (int d = 0; d < as_elements.rank; ++d) {
    const SplitOffset step(on_host, as_elements.strides[d]);
    strides[d] = step.in(on_device);
    for (int own = 0; own < on_host.rank; ++own) {
      last.along[own] += (as_elements.extents[d] - 1) * step.along[own];
    }
    last.rest += (as_elements.extents[d] - 1) * step.rest;
  }
  if (last.rest + as_elements.element_bytes > on_host.element_bytes ||
      !std::ranges::equal(last.along, on_host.extents, std::less{})) {
    return std::nullopt;
  }
  result.data = pointer_to(address_of(on_device.data) + first.in(on_device));
  if (as_elements == part) {
    result.strides = strides;
  } else if (as_elements.extents[0] > 1 && strides[0] != as_elements.element_bytes) {
    return std::nullopt;  // A run on the host is none on the device.
  }
  return result;
}

std::pair<std::byte*, Index> MappedBlock::strided_run_at(Index address) const {
  const auto& [on_host, on_device] = *extra->shapes;
  const SplitOffset offset(on_host, address - host.begin);
  return {device + offset.in(on_device), on_host.element_bytes - offset.rest};
}

std::vector<std::byte> packed_values(const StridedArray& array) {
  return packed_values(array, array);
}

std::vector<std::byte> packed_values(const StridedArray& array, const StridedArray& model) {
  std::vector<std::byte> values(array.bytes());
  copy_array(dense_in(Order::as_on_host, model, values.data()), array);
  return values;
}

void unpack_values(const StridedArray& array, std::vector<std::byte>& values) {
  copy_array(array, dense_in(Order::as_on_host, array, values.data()));
}

std::byte* twin_at(const MappedBlock& block, Index address) {
  const TypeDescriptor& type = *block.extra->twinned;
  return block.device + ((address - block.host.begin) / type.bytes * type.reaches.front()().bytes);
}

}  // namespace millrace::detail
