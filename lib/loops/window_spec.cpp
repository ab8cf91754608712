// Validates the array and the access of a new window, and counts references to its `WindowSpec`.
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <millrace/core/detail/text.hpp>
#include <millrace/core/error.hpp>
#include <millrace/loops/detail/window/window_spec.hpp>
#include <millrace/runtime/detail/dual_views.hpp>

#include "core/arithmetic.hpp"

namespace millrace::detail {
namespace {

/// What is wrong with a dimension, for an error message. Empty if it is valid.
std::string problem_with(const Dimension& dimension) {
  if (dimension.kind == Dimension::Kind::fixed && dimension.end < dimension.begin) {
    return fmt::format("has the fixed range [{}, {}), which ends before it begins", dimension.begin,
                       dimension.end);
  }
  if (dimension.kind == Dimension::Kind::ends && dimension.end < 0) {
    return fmt::format("has {} indices at each end", dimension.end);
  }
  if (dimension.kind != Dimension::Kind::follow) return {};
  if (dimension.loop_index < 0 || dimension.loop_index >= max_rank) {
    return fmt::format("follows loop index {}, which no loop has", dimension.loop_index);
  }
  if (dimension.mapping.stride == 0) return "has stride 0; use fixed(begin, end)";
  if (dimension.mapping.divisor < 1) {
    return fmt::format("has divisor {}; it must be 1 or more", dimension.mapping.divisor);
  }
  return {};
}

std::string problem_with(const Storage& storage, const Access& access, bool written) {
  const StridedArray& array = storage.array;
  if (written && !storage.writable) return "would write to const data";
  if (array.data == nullptr && !array.bounds().empty()) return "has elements at a null pointer";
  if (std::ranges::any_of(array.strides, [](Index stride) { return stride < 0; })) {
    return "has a negative stride in memory; take the array forwards, and follow with stride -1";
  }
  if (std::ssize(access.dims) > array.rank) {
    return fmt::format("lists {} dims, but has rank {}", access.dims.size(), array.rank);
  }
  const auto& halos = access.halo.list();
  if (halos.size() > 1 && std::ssize(halos) != array.rank) {
    return fmt::format(
        "lists {} halos, but has rank {}; give one for each dimension, or Halo(below, above) for "
        "two sides",
        halos.size(), array.rank);
  }
  if (std::ranges::any_of(halos, [](const Halo& h) { return h.below < 0 || h.above < 0; })) {
    return "has a negative halo; shift a window with follow(index, {.offset = n})";
  }
  for (std::size_t d = 0; d < access.dims.size(); ++d) {
    const std::string problem = problem_with(access.dims[d]);
    if (!problem.empty()) return fmt::format("in dimension {} {}", d, problem);
  }
  return {};
}

/// Whether all indices, and their offsets from the element at index zero, fit in an int.
bool is_narrow(const Storage& storage) {
  const StridedArray& array = storage.array;
  Index farthest = array.addresses().size();
  for (int d = 0; d < array.rank; ++d) {
    const Index stride = std::max(array.strides[d], array.element_bytes);
    farthest =
        saturate(farthest + saturating_product(std::abs(saturate(storage.origin[d])), stride));
  }
  return farthest <= array.element_bytes << 31U;
}

}  // namespace

const WindowSpec* WindowSpec::make(Storage storage, const Access& access, const AccessMode& mode) {
  const std::string problem = problem_with(storage, access, mode.direction != Direction::to);
  auto spec = std::make_unique<WindowSpec>();
  spec->storage = std::move(storage);
  spec->access = access;
  spec->mode = mode;
  if (!problem.empty()) throw ArgumentError(named("window", spec->label()) + " " + problem);
  spec->narrow = is_narrow(spec->storage);
  if (spec->storage.dual) use_host_side(spec->storage, false);
  // The host cannot read the pointers in structs that are in device memory, so no mapper applies.
  if (spec->storage.placement == Placement::device) spec->storage.nesting = {};
  for (const Dimension& dimension : access.dims) {
    if (dimension.kind != Dimension::Kind::follow) continue;
    spec->loop_rank = std::max(spec->loop_rank, dimension.loop_index + 1);
  }
  return spec.release();
}

void WindowSpec::retain() const noexcept { owners.fetch_add(1, std::memory_order_relaxed); }

void WindowSpec::release() const noexcept {
  if (owners.fetch_sub(1, std::memory_order_acq_rel) == 1) delete this;
}

SharedWindowSpec adopt(const WindowSpec* spec) {
  return {spec, [](const WindowSpec* owned) { owned->release(); }};
}

}  // namespace millrace::detail
