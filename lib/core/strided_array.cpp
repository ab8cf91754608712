// Computes the sections, dense layouts and overlaps of strided arrays.
#include <algorithm>
#include <map>
#include <millrace/core/detail/strided_array.hpp>
#include <numeric>
#include <span>

#include "core/arithmetic.hpp"

namespace millrace::detail {
namespace {

/// One dimension's part of an offset: `stride` times any integer from `least` to `most`.
struct Term {
  Index stride = 0;
  Index least = 0;
  Index most = 0;
};

/// Whether the terms, sorted by falling stride, can add up to a value from `low` to `high`. It
/// returns true once `budget` steps are spent, which happens only with irregular strides.
// NOLINTNEXTLINE(misc-no-recursion): at most one level for each dimension.
bool can_reach(std::span<const Term> terms, Index low, Index high, int& budget) {
  if (terms.empty()) return low <= 0 && 0 <= high;
  const Term& term = terms.front();
  const auto rest = terms.subspan(1);
  Index rest_least = 0;
  Index rest_most = 0;
  for (const Term& other : rest) {
    rest_least += other.least * other.stride;
    rest_most += other.most * other.stride;
  }
  const Index last = std::min(term.most, floor_div(high - rest_least, term.stride));
  for (Index n = std::max(term.least, ceil_div(low - rest_most, term.stride)); n <= last; ++n) {
    if (--budget < 0) return true;
    if (can_reach(rest, low - (n * term.stride), high - (n * term.stride), budget)) return true;
  }
  return false;
}

}  // namespace

Box StridedArray::bounds() const {
  Box box;
  for (int d = 0; d < rank; ++d) box[d] = {0, extents[d]};
  return box;
}

StridedArray StridedArray::section(const Box& box) const {
  StridedArray part = *this;
  for (int d = 0; d < rank; ++d) {
    part.data += box[d].begin * strides[d];
    part.extents[d] = box[d].size();
  }
  return part;
}

Index StridedArray::bytes() const { return saturating_product(bounds().volume(), element_bytes); }

Interval StridedArray::addresses() const {
  const Index first = address_of(data);
  Index last = first;
  for (int d = 0; d < rank; ++d) last += (extents[d] - 1) * strides[d];
  return {first, last + element_bytes};
}

std::array<int, max_rank> StridedArray::fastest_first() const {
  std::array<int, max_rank> order{};
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int d) { return std::tuple(d >= rank, strides[d], d); });
  return order;
}

Index StridedArray::run_bytes() const {
  Index run = element_bytes;
  for (const int d : fastest_first()) {
    if (extents[d] == 1) continue;
    if (strides[d] != run) break;
    run *= extents[d];
  }
  return run;
}

StridedArray dense_like(const StridedArray& model, const Indices& extents, std::byte* data) {
  StridedArray dense{
      .data = data, .element_bytes = model.element_bytes, .rank = model.rank, .extents = extents};
  Index stride = model.element_bytes;
  for (const int d : model.fastest_first()) {
    dense.strides[d] = stride;
    stride = saturating_product(stride, extents[d]);
  }
  return dense;
}

StridedArray dense_in(Order order, const StridedArray& model, std::byte* data) {
  StridedArray ordered = model;
  for (int d = 0; d < model.rank && order != Order::as_on_host; ++d) {
    ordered.strides[d] = order == Order::left ? d : -d;
  }
  return dense_like(ordered, model.extents, data);
}

StridedArray bytes_at(std::byte* data, Index bytes) {
  StridedArray array{.data = data, .rank = 1, .strides = {1}};
  array.extents[0] = bytes;
  return array;
}

bool may_overlap(const StridedArray& a, const StridedArray& b) {
  const Interval in_a = a.addresses();
  const Interval in_b = b.addresses();
  if (in_a.end <= in_b.begin || in_b.end <= in_a.begin) return false;

  // Elements overlap if their offset in a minus their offset in b is about the arrays' distance.
  std::map<Index, Term, std::greater<>> by_stride;
  for (int d = 0; d < max_rank; ++d) {
    if (a.strides[d] > 0) by_stride[a.strides[d]].most += a.extents[d] - 1;
    if (b.strides[d] > 0) by_stride[b.strides[d]].least -= b.extents[d] - 1;
  }
  std::vector<Term> terms;
  terms.reserve(by_stride.size());
  for (const auto& [stride, term] : by_stride) terms.push_back({stride, term.least, term.most});
  const Index distance = in_b.begin - in_a.begin;
  int budget = 4096;
  return can_reach(terms, distance - a.element_bytes + 1, distance + b.element_bytes - 1, budget);
}

bool may_overlap_itself(const StridedArray& array) {
  Index covered = array.element_bytes;
  for (const int d : array.fastest_first()) {
    if (array.extents[d] <= 1) continue;
    if (array.strides[d] < covered) return true;
    covered += (array.extents[d] - 1) * array.strides[d];
  }
  return false;
}

}  // namespace millrace::detail
