// Copies a CRS matrix into sliced ELLPACK storage, and compares it with that copy.
#include "solvers/sparse/sweeps/permuted_system.hpp"

#include "core/arithmetic.hpp"

namespace millrace::sparse::detail {
namespace {

/// The indices of one row's entries in the sliced storage.
struct Slots {
  Index first, step, count;
};

/// Prefetches the element some tens of rows after `at`, which may lie past the array's end.
[[maybe_unused, gnu::always_inline]] inline void prefetch_beyond(const void* array, Index at,
                                                                 Index element_bytes) {
  const Index address = millrace::detail::address_of(array) + ((at + 256) * element_bytes);
  __builtin_prefetch(millrace::detail::pointer_to(address), 0, 2);
}

/// The rows of a slice take turns at its cache lines, so a CPU sees no stream to prefetch. Each row
/// therefore prefetches an equal part of a later slice, and the entries of `a` beyond `entry`.
template <class T>
[[maybe_unused, gnu::always_inline]] inline void prefetch_rows(const Crs<T>& a, Index entry,
                                                               const Entries<T>& copy,
                                                               const Slice<Index>& slice,
                                                               int lane) {
  const Index slot = slice.first_slot + (lane * slice.width);
  prefetch_beyond(copy.columns, slot, sizeof(int));
  prefetch_beyond(copy.values, slot, sizeof(T));
  prefetch_beyond(a.columns.data, entry, a.columns.wide ? sizeof(Index) : sizeof(int));
  prefetch_beyond(a.values, entry, sizeof(T));
}

template <class T>
struct FillRow {
  Crs<T> a;
  FillOptions options;
  const int* row_at;
  const int* position_of;
  const int* starts;
  int blocks, colours;
  const Index* offsets;
  int* columns;
  T* entries;
  T* diagonal;
  T* divisor;
  std::uint32_t* packed;

  [[nodiscard]] KOKKOS_FUNCTION Slots slots_of(int position) const {
    const Slice slice(offsets, position / lanes);
    const int lane = position % lanes;
    if (!slice.ragged) return {slice.first_slot + lane, lanes, slice.width};
    Slots slots{slice.first_slot + lanes, 1, a.length(row_at[position]) - 1};
    for (int before = 1; before <= lane; ++before) {
      slots.first += a.length(row_at[position - before]) - 1;
    }
    columns[slice.first_slot + lane] = slots.count;
    if (options.packs) packed[slice.first_slot + lane] = slots.count;
    return slots;
  }

  KOKKOS_FUNCTION void operator()(int number) const {
    const int position = options.by_position ? number : position_of[number];
    const Slots slots = slots_of(position);
    const Index row = options.by_position ? row_at[position] : number;
    const Index end = a.offsets[row + 1];
    KOKKOS_IF_ON_HOST((prefetch_rows<T>(a, end, {columns, entries}, {offsets, position / lanes},
                                        position % lanes);))
    const Index last = slots.first + (slots.count * slots.step);
    Index slot = slots.first;
    T own = 0;
    for (Index k = a.offsets[row]; k < end; ++k) {
      const Index column = a.columns[k];
      if (column == row) {
        own += a.values[k];
        continue;
      }
      columns[slot] = position_of[column];
      entries[slot] = a.values[k];
      slot += slots.step;
    }
    for (; slot < last; slot += slots.step) {
      columns[slot] = position;
      entries[slot] = 0;
    }
    diagonal[position] = own;
    if (options.packs || options.l1 != FillOptions::L1::none) scale(position, slots, own);
  }

  KOKKOS_FUNCTION void scale(int position, const Slots& slots, T own) const {
    const int block = segment_of(starts, blocks * colours, position) / colours;
    const IntInterval range{starts[block * colours], starts[(block + 1) * colours]};
    const Index last = slots.first + (slots.count * slots.step);
    if (options.l1 != FillOptions::L1::none) {
      T sum = 0;
      for (Index slot = slots.first; slot < last; slot += slots.step) {
        if (options.l1 == FillOptions::L1::all || !range.contains(columns[slot])) {
          sum += Kokkos::abs(entries[slot]);
        }
      }
      own = divisor[position] = own + Kokkos::copysign(sum, own);
    }
    if (!options.packs) return;
    const T weight = static_cast<T>(options.omega) / own;
    for (Index slot = slots.first; slot < last; slot += slots.step) {
      // An entry outside the tile becomes a zero in the row's own column, which no other row
      // writes.
      const bool counts = range.contains(columns[slot]);
      packed[slot] =
          PackedEntries::pack((counts ? columns[slot] : position) - (first_slice(range) * lanes),
                              counts ? static_cast<float>(entries[slot] * weight) : 0);
    }
  }
};

/// Counts the rows that differ from their copies.
template <class T>
struct CompareRow {
  Crs<T> a;
  bool by_position;
  const int* row_at;
  const int* position_of;
  const Index* offsets;
  Entries<T> copy;
  const T* diagonal;

  KOKKOS_FUNCTION void operator()(Index number, Index& changed) const {
    const int position = by_position ? static_cast<int>(number) : position_of[number];
    if (!is_same(by_position ? row_at[number] : number, position)) ++changed;
  }

  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION bool is_same(Index row, int position) const {
    const Slice slice(offsets, position / lanes);
    const int lane = position % lanes;
    Slots slots{slice.first_slot + lane, lanes, slice.width};
    if (slice.ragged) {
      const Entries<T> lengths = copy.from(slice.first_slot);
      slots = {slice.first_slot + lanes, 1, lengths.length(lane)};
      for (int before = 0; before < lane; ++before) slots.first += lengths.length(before);
    }
    const Index begin = a.offsets[row];
    const Index end = a.offsets[row + 1];
    if (begin < 0 || begin > end || end > a.entries) return false;
    KOKKOS_IF_ON_HOST((prefetch_rows(a, end, copy, slice, lane);))
    const Index last = slots.first + (slots.count * slots.step);
    Index slot = slots.first;
    T own = 0;
    for (Index k = begin; k < end; ++k) {
      const Index column = a.columns[k];
      if (column == row) {
        own += a.values[k];
        continue;
      }
      if (slot == last) return false;
      const Entry<T> entry = copy[slot];
      if (entry.value != a.values[k] || row_at[entry.column] != column) return false;
      slot += slots.step;
    }
    return own == diagonal[position] && (slot == last || copy.columns[slot] == position);
  }
};

}  // namespace

template <class T>
bool is_filled_from(const HostOrDevice& where, const RowPermutation& perm, const Crs<T>& a,
                    bool by_position, const PermutedValues<T>& values) {
  const CompareRow<T> compare{a,
                              by_position,
                              perm.row_at.get(),
                              perm.position_of.get(),
                              perm.offsets.get(),
                              {values.columns.get(), values.entries.get()},
                              values.diagonal.get()};
  return where.reduce<Index>("millrace::compare", perm.rows, compare) == 0;
}

template <class T>
void fill(const HostOrDevice& where, const RowPermutation& perm, const Crs<T>& a,
          const FillOptions& options, PermutedValues<T>& values) {
  if (!values.diagonal) {
    values.columns = where.array<int>(perm.slots);
    values.entries = where.array<T>(perm.slots);
    values.diagonal = where.array<T>(perm.rows);
    if (options.l1 != FillOptions::L1::none) values.divisor = where.array<T>(perm.rows);
    if (options.packs) values.packed = where.array<std::uint32_t>(perm.slots);
  }
  where.each("millrace::fill", perm.rows,
             FillRow<T>{a, options, perm.row_at.get(), perm.position_of.get(),
                        perm.kernel_starts.get(), perm.blocks, perm.colours, perm.offsets.get(),
                        values.columns.get(), values.entries.get(), values.diagonal.get(),
                        values.divisor.get(), values.packed.get()});
  where.fence();
}

template bool is_filled_from(const HostOrDevice&, const RowPermutation&, const Crs<float>&, bool,
                             const PermutedValues<float>&);
template bool is_filled_from(const HostOrDevice&, const RowPermutation&, const Crs<double>&, bool,
                             const PermutedValues<double>&);
template void fill(const HostOrDevice&, const RowPermutation&, const Crs<float>&,
                   const FillOptions&, PermutedValues<float>&);
template void fill(const HostOrDevice&, const RowPermutation&, const Crs<double>&,
                   const FillOptions&, PermutedValues<double>&);

}  // namespace millrace::sparse::detail
