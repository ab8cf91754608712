// The sliced ELLPACK storage of the off-diagonal entries, and the loop that multiplies them by x.
//
// A row's *position* is its number after reordering. 32 positions form a *slice*, in which each row
// is a *lane*. A *slot* is an index into the arrays of entries. In a padded slice, entry k of lane
// l is in slot 32 k + l. If padding would waste too much, the slice is *ragged*: 32 slots hold the
// lengths of its rows, and the entries follow row by row.
#pragma once

#include <millrace/core/detail/interval.hpp>

#include "solvers/sparse/host_or_device.hpp"

// Keeps nvcc from unrolling a loop that mostly runs once.
#ifdef __CUDA_ARCH__
#define MILLRACE_ROLLED _Pragma("unroll 1")
#else
#define MILLRACE_ROLLED
#endif

namespace millrace::sparse::detail {

using millrace::detail::IntInterval;

inline constexpr int lanes = 32;

KOKKOS_INLINE_FUNCTION Index slices_up_to(Index position) { return (position + lanes - 1) / lanes; }

// The slices that a range of positions touches, and the lanes that it covers in one of them.
KOKKOS_INLINE_FUNCTION int first_slice(const IntInterval& rows) { return rows.begin / lanes; }
KOKKOS_INLINE_FUNCTION int end_slice(const IntInterval& rows) {
  return (rows.end + lanes - 1) / lanes;
}
KOKKOS_INLINE_FUNCTION int slice_count(const IntInterval& rows) {
  return end_slice(rows) - first_slice(rows);
}
KOKKOS_INLINE_FUNCTION int first_lane(const IntInterval& rows, int slice) {
  return Kokkos::max(rows.begin - (slice * lanes), 0);
}
KOKKOS_INLINE_FUNCTION int end_lane(const IntInterval& rows, int slice) {
  return Kokkos::min(rows.end - (slice * lanes), int{lanes});
}

/// A slice starts at a multiple of 32 slots, so the lowest bit of its offset flags it as ragged.
template <class Offset>
KOKKOS_FUNCTION Offset slot_of(Offset offset) {
  return static_cast<std::make_unsigned_t<Offset>>(offset) / lanes * lanes;
}

template <class Offset>
struct Slice {
  Offset first_slot;
  Offset width;
  bool ragged;

  KOKKOS_FUNCTION Slice(const Offset* offsets, int number)
      : first_slot(slot_of(offsets[number])),
        width(static_cast<std::make_unsigned_t<Offset>>(offsets[number + 1] - first_slot) / lanes),
        ragged(offsets[number] != first_slot) {}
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

/// The entries of a tile, each in 32 bits: the upper half of a float, and a column relative to the
/// tile's first slice. Truncating the float never increases its magnitude.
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

/// Stands in for a `TeamMember` when one host thread does the work of a whole GPU team.
struct SerialMember {};

/// One thread of a GPU team whose vector length is 32. `number` is its lane.
struct TeamMember {
  using KokkosMember = Kokkos::TeamPolicy<DeviceExec>::member_type;

  const KokkosMember& team;
  int number = 0;

  KOKKOS_FUNCTION explicit TeamMember(const KokkosMember& member) : team(member) {
    Kokkos::parallel_for(Kokkos::ThreadVectorRange(team, lanes), [&](int own) { number = own; });
  }
};

/// Adds `Count` products of one lane to `sum`. All loads are issued before the first is used.
template <int Count, class Sum, class Stored, class Gather>
KOKKOS_FORCEINLINE_FUNCTION void add_products(Sum& sum, const Stored& stored,
                                              const Gather& gather) {
  Kokkos::Array<decltype(stored[0]), Count> entries;
  Kokkos::Array<Sum, Count> factors;
  for (int k = 0; k < Count; ++k) entries[k] = stored[k * lanes];
  for (int k = 0; k < Count; ++k) factors[k] = gather(entries[k].column);
  for (int k = 0; k < Count; ++k) sum += entries[k].value * factors[k];
}

template <class Sum, class Member, class Stored, class Gather, class Finish>
KOKKOS_FUNCTION void sum_ragged(const Member& member, int low, int high, const Stored& stored,
                                const Gather& gather, const Finish& finish) {
  Index first = lanes;
  for (int lane = 0; lane < high; first += stored.length(lane++)) {
    if (lane < low) continue;
    Sum sum = 0;
    const auto add = [&](int k, Sum& part) {
      add_products<1>(part, stored.from(first + k), gather);
    };
    if constexpr (std::same_as<Member, SerialMember>) {
      for (int k = 0; k < stored.length(lane); ++k) add(k, sum);
      finish(lane, sum);
    } else {
      Kokkos::parallel_reduce(Kokkos::ThreadVectorRange(member.team, stored.length(lane)), add,
                              sum);
      if (member.number == 0) finish(lane, sum);
    }
  }
}

/// Sums the rows of a padded slice on a host.
template <class Sum, class Stored, class Gather, class Finish>
KOKKOS_FORCEINLINE_FUNCTION void sum_lanes(int width, int low, int high, const Stored& stored,
                                           const Gather& gather, const Finish& finish) {
  Kokkos::Array<Sum, lanes> sums{};
  int k = 0;
  for (; k + 6 <= width; k += 6) {
    for (int lane = low; lane < high; ++lane)
      add_products<6>(sums[lane], stored.from((k * lanes) + lane), gather);
  }
  for (; k < width; ++k) {
    for (int lane = low; lane < high; ++lane)
      add_products<1>(sums[lane], stored.from((k * lanes) + lane), gather);
  }
  for (int lane = low; lane < high; ++lane) finish(lane, sums[lane]);
}

/// Sums one row of a padded slice on a GPU.
template <class Sum, class Stored, class Gather>
KOKKOS_FORCEINLINE_FUNCTION Sum sum_lane(int width, Stored next, const Gather& gather) {
  Sum sum = 0;
  MILLRACE_ROLLED
  for (; width >= 6; width -= 6, next = next.from(6 * lanes)) add_products<6>(sum, next, gather);
  if (width == 0) return sum;
  if (width >= 4) {
    add_products<4>(sum, next, gather);
    next = next.from(4 * lanes);
  } else if (width >= 2) {
    add_products<2>(sum, next, gather);
    next = next.from(2 * lanes);
  }
  if (width % 2 != 0) add_products<1>(sum, next, gather);
  return sum;
}

/// Calls `finish(lane, start(lane), sum)` for each lane in [`low`, `high`), where `sum` adds up
/// each entry's value times `gather(column)`. The loads in `start` overlap with those of the
/// entries. `stored` must start at the slice's first slot.
template <class Sum, class Member, class Offset, class Stored, class Gather, class Start,
          class Finish>
KOKKOS_FORCEINLINE_FUNCTION void sum_rows(const Member& member, const Slice<Offset>& slice, int low,
                                          int high, const Stored& stored, const Gather& gather,
                                          const Start& start, const Finish& finish) {
  const auto both = [&](int lane, Sum sum) { finish(lane, start(lane), sum); };
  if (slice.ragged) {
    sum_ragged<Sum>(member, low, high, stored, gather, both);
  } else if constexpr (std::same_as<Member, SerialMember>) {
    // Constant bounds let the compiler vectorise the usual case of a full slice.
    high - low == lanes ? sum_lanes<Sum>(slice.width, 0, lanes, stored, gather, both)
                        : sum_lanes<Sum>(slice.width, low, high, stored, gather, both);
  } else if (member.number >= low && member.number < high) {
    const auto own = start(member.number);
    finish(member.number, own, sum_lane<Sum>(slice.width, stored.from(member.number), gather));
  }
}

}  // namespace millrace::sparse::detail
