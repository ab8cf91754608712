// A stable sort by address, in linear time.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <millrace/core/index.hpp>
#include <numeric>
#include <utility>

#include "runtime/caching_allocator.hpp"

namespace millrace::detail {

/// Data that was allocated in order forms a few rising runs, which are merged. Otherwise a short
/// list gets an insertion sort, and a long one a radix sort.
template <class T, class Address>
void sort_by_address(PooledVector<T>& items, const Address& address) {
  constexpr int most_merges = 4;
  const auto before = [&](const T& a, const T& b) { return address(a) < address(b); };
  PooledVector<T> other;
  for (int merges = 0; merges < most_merges; ++merges) {
    const auto first_end = std::is_sorted_until(items.begin(), items.end(), before);
    if (first_end == items.end()) return;
    const auto second_end = std::is_sorted_until(first_end, items.end(), before);
    other.resize(items.size());
    std::copy(second_end, items.end(),
              std::merge(items.begin(), first_end, first_end, second_end, other.begin(), before));
    items.swap(other);
  }
  if (items.size() < 256) {
    for (auto next = items.begin(); next != items.end(); ++next) {
      std::rotate(std::upper_bound(items.begin(), next, *next, before), next, next + 1);
    }
    return;
  }

  constexpr unsigned digit_bits = 11;
  std::uint64_t differing = 0;
  for (const T& item : items) differing |= address(item) ^ address(items.front());
  for (unsigned shift = 0; shift < 64 && (differing >> shift) != 0; shift += digit_bits) {
    shift += std::countr_zero(differing >> shift);
    std::array<std::size_t, 1U << digit_bits> starts{};
    const auto digit = [&](const T& item) {
      return (static_cast<std::uint64_t>(address(item)) >> shift) % starts.size();
    };
    for (const T& item : items) ++starts[digit(item)];
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), std::size_t{0});
    for (const T& item : items) other[starts[digit(item)]++] = item;
    items.swap(other);
  }
}

}  // namespace millrace::detail
