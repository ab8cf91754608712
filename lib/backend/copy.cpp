// Builds strided copies, merges their dimensions, and splits them into smaller copies.
#include "backend/copy.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

#include "core/arithmetic.hpp"

namespace millrace::detail {

Copy Copy::between(const StridedArray& to, const StridedArray& from, const std::byte* mask) {
  Copy copy{.to = to.data,
            .from = from.data,
            .write_mask = mask,
            .element_bytes = to.element_bytes,
            .rank = to.rank};
  const auto order = to.fastest_first();
  for (int d = 0; d < to.rank; ++d) {
    copy.extents[d] = to.extents[order[d]];
    copy.to_strides[d] = to.strides[order[d]];
    copy.from_strides[d] = from.strides[order[d]];
  }
  return copy.merged();
}

Copy Copy::in_source_order(const StridedArray& to, const StridedArray& from) {
  Copy copy = between(from, to);  // NOLINT(readability-suspicious-call-argument)
  copy.to = to.data;
  copy.from = from.data;
  std::swap(copy.to_strides, copy.from_strides);
  return copy;
}

Index Copy::elements() const {
  return std::accumulate(extents.begin(), extents.end(), Index{1}, std::multiplies{});
}

Copy Copy::packing(std::byte* buffer) const {
  Copy half = *this;
  half.to = buffer;
  half.to_strides = dense_strides();
  half.write_mask = nullptr;
  return half.merged();
}

Copy Copy::unpacking(const std::byte* buffer) const {
  Copy half = *this;
  half.from = buffer;
  half.from_strides = dense_strides();
  half.write_mask = nullptr;
  return half.merged();
}

// NOLINTNEXTLINE(misc-no-recursion): at most one level for each dimension.
std::vector<Copy> Copy::split(Index most_bytes) const {
  if (bytes() <= most_bytes) return {*this};
  const int slowest = rank - 1;
  const Index layers = extents[slowest];
  const Index most_layers = std::max<Index>(1, most_bytes / (bytes() / layers));
  const Index step = ceil_div(layers, ceil_div(layers, most_layers));
  std::vector<Copy> parts;
  for (Index first = 0; first < layers; first += step) {
    Copy part = *this;
    part.to += first * to_strides[slowest];
    part.from += first * from_strides[slowest];
    if (write_mask != nullptr) part.write_mask += first * from_strides[slowest] / element_bytes;
    part.extents[slowest] = std::min(step, layers - first);
    std::ranges::copy(part.merged().split(most_bytes), std::back_inserter(parts));
  }
  return parts;
}

Indices Copy::dense_strides() const {
  Indices strides;
  std::exclusive_scan(extents.begin(), extents.end(), strides.begin(), element_bytes,
                      std::multiplies{});
  return strides;
}

Copy Copy::merged() const {
  Copy result{.to = to,
              .from = from,
              .write_mask = write_mask,
              .element_bytes = element_bytes,
              .to_strides = {element_bytes},
              .from_strides = {element_bytes}};
  for (int d = 0; d < rank; ++d) {
    if (extents[d] == 1) continue;
    int last = result.rank - 1;
    const Index length = result.extents[last];
    if (to_strides[d] == length * result.to_strides[last] &&
        from_strides[d] == length * result.from_strides[last]) {
      result.extents[last] *= extents[d];
      continue;
    }
    if (length > 1) last = result.rank++;
    result.extents[last] = extents[d];
    result.to_strides[last] = to_strides[d];
    result.from_strides[last] = from_strides[d];
  }
  return result;
}

Copy copy_of_bytes(Index to, Index from, Index bytes) {
  return Copy::between(bytes_at(pointer_to(to), bytes), bytes_at(pointer_to(from), bytes));
}

Copy copy_of_words(void* to, const void* from, Index bytes) {
  Copy copy{.to = static_cast<std::byte*>(to),
            .from = static_cast<const std::byte*>(from),
            .element_bytes = 8,
            .to_strides = {8},
            .from_strides = {8}};
  copy.extents[0] = bytes / 8;
  return copy;
}

}  // namespace millrace::detail
