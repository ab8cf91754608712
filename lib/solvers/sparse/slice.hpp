#pragma once

/// \file
/// How the entries off the diagonal are stored, and the one loop over them.
///
/// Rows are numbered by their *position* in a layout, and 32 positions make a slice. In a padded
/// slice, entry k of lane l has slot 32 k + l. Where padding would waste too much, a slice is
/// ragged: 32 slots hold the lengths of its rows, and their entries follow row by row.

#include "solvers/sparse/site.hpp"

namespace millrace::sparse::detail {

inline constexpr int lanes = 32;

KOKKOS_INLINE_FUNCTION Index slices_up_to(Index position) { return (position + lanes - 1) / lanes; }

/// Slots come in multiples of 32, so the lowest bit of an offset is free to say `ragged`.
struct Slice {
  Index first_slot;
  Index width;
  bool ragged;

  KOKKOS_FUNCTION Slice(const Index* offsets, Index number)
      : first_slot(slot_of(offsets[number])),
        width(static_cast<std::uint64_t>(offsets[number + 1] - first_slot) / lanes),
        ragged(offsets[number] != first_slot) {}

  KOKKOS_FUNCTION static Index slot_of(Index offset) {
    return static_cast<std::uint64_t>(offset) / lanes * lanes;
  }
};

template <class T>
struct Entry {
  int column;
  T value;
};

template <class T>
struct Entries {
  const int* columns;
  const T* values;

  KOKKOS_FUNCTION Entry<T> operator[](Index slot) const { return {columns[slot], values[slot]}; }
  [[nodiscard]] KOKKOS_FUNCTION int length(int lane) const { return columns[lane]; }
  [[nodiscard]] KOKKOS_FUNCTION Entries from(Index slot) const {
    return {columns + slot, values + slot};
  }
};

/// The entries inside a tile, each in one word: the upper half of a float, and a column that counts
/// from the tile's first slice. Cutting the float never makes it larger.
struct PackedEntries {
  static constexpr std::uint32_t column_bits = 0xFFFF;
  const std::uint32_t* words;

  KOKKOS_FUNCTION static std::uint32_t pack(int column, float value) {
    return (Kokkos::bit_cast<std::uint32_t>(value) & ~column_bits) +
           (static_cast<std::uint32_t>(column) & column_bits);
  }
  KOKKOS_FUNCTION Entry<float> operator[](Index slot) const {
    const std::uint32_t word = words[slot];
    return {static_cast<int>(word & column_bits), Kokkos::bit_cast<float>(word & ~column_bits)};
  }
  [[nodiscard]] KOKKOS_FUNCTION int length(int lane) const { return words[lane]; }
  [[nodiscard]] KOKKOS_FUNCTION PackedEntries from(Index slot) const { return {words + slot}; }
};

/// A host thread, in the place of a GPU's team.
struct Alone {};

/// Adds `Count` products of one lane. All loads are under way before the first is needed.
template <int Count, class Sum, class Stored, class Gather>
KOKKOS_FORCEINLINE_FUNCTION void add_products(Sum& sum, const Stored& stored,
                                              const Gather& gather) {
  Kokkos::Array<decltype(stored[0]), Count> entries;
  Kokkos::Array<Sum, Count> factors;
  for (int k = 0; k < Count; ++k) entries[k] = stored[k * lanes];
  for (int k = 0; k < Count; ++k) factors[k] = gather(entries[k].column);
  for (int k = 0; k < Count; ++k) sum += entries[k].value * factors[k];
}

template <class Sum, class Stored, class Gather, class Finish>
KOKKOS_FORCEINLINE_FUNCTION void sum_lanes(Index width, int low, int high, const Stored& stored,
                                           const Gather& gather, const Finish& finish) {
  Kokkos::Array<Sum, lanes> sums{};
  for (Index k = 0; k < width; ++k) {
    for (int lane = low; lane < high; ++lane) {
      const auto entry = stored[(k * lanes) + lane];
      sums[lane] += entry.value * static_cast<Sum>(gather(entry.column));
    }
  }
  for (int lane = low; lane < high; ++lane) finish(lane, sums[lane]);
}

/// Calls `finish(lane, sum)` for the lanes from `low` up to `high`, with the sum of each entry's
/// value times `gather(column)`. `stored` starts at the slice. The team has 32 vector lanes.
template <class Sum, class Team, class Stored, class Gather, class Finish>
KOKKOS_FORCEINLINE_FUNCTION void sum_rows(const Team& team, const Slice& slice, int low, int high,
                                          const Stored& stored, const Gather& gather,
                                          const Finish& finish) {
  if (slice.ragged) {
    Index first = lanes;
    for (int lane = 0; lane < high; first += stored.length(lane++)) {
      if (lane < low) continue;
      Sum sum = 0;
      const auto add = [&](int k, Sum& part) {
        const auto entry = stored[first + k];
        part += entry.value * static_cast<Sum>(gather(entry.column));
      };
      if constexpr (std::same_as<Team, Alone>) {
        for (int k = 0; k < stored.length(lane); ++k) add(k, sum);
        finish(lane, sum);
      } else {
        Kokkos::parallel_reduce(Kokkos::ThreadVectorRange(team, stored.length(lane)), add, sum);
        Kokkos::single(Kokkos::PerThread(team), [&] { finish(lane, sum); });
      }
    }
  } else if constexpr (std::same_as<Team, Alone>) {
    // With constant bounds, the usual case compiles to vectors.
    high - low == lanes ? sum_lanes<Sum>(slice.width, 0, lanes, stored, gather, finish)
                        : sum_lanes<Sum>(slice.width, low, high, stored, gather, finish);
  } else {
    Kokkos::parallel_for(Kokkos::ThreadVectorRange(team, lanes), [&](int lane) {
      if (lane < low || lane >= high) return;
      Sum sum = 0;
      Stored next = stored.from(lane);
      int left = slice.width;
      for (; left >= 6; left -= 6, next = next.from(6 * lanes)) add_products<6>(sum, next, gather);
      if (left >= 4) {
        add_products<4>(sum, next, gather);
        next = next.from(4 * lanes);
      } else if (left >= 2) {
        add_products<2>(sum, next, gather);
        next = next.from(2 * lanes);
      }
      if (left % 2 != 0) add_products<1>(sum, next, gather);
      finish(lane, sum);
    });
  }
}

/// Positions, and the lanes of a slice that they cover.
struct Span {
  int begin = 0;
  int end = 0;

  [[nodiscard]] KOKKOS_FUNCTION bool empty() const { return end <= begin; }
  [[nodiscard]] KOKKOS_FUNCTION int first_slice() const { return begin / lanes; }
  [[nodiscard]] KOKKOS_FUNCTION int end_slice() const { return (end + lanes - 1) / lanes; }
  [[nodiscard]] KOKKOS_FUNCTION int slices() const { return end_slice() - first_slice(); }
  [[nodiscard]] KOKKOS_FUNCTION int low(int slice) const {
    return Kokkos::max(begin - (slice * lanes), 0);
  }
  [[nodiscard]] KOKKOS_FUNCTION int high(int slice) const {
    return Kokkos::min(end - (slice * lanes), int{lanes});
  }
};

}  // namespace millrace::sparse::detail
