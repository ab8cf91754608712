// The reordered system A x = b, the update of its rows, and the order of the colours in a sweep.
#pragma once

#include <millrace/solvers/sparse/options.hpp>

#include "solvers/sparse/setup/row_permutation.hpp"

namespace millrace::sparse::detail {

/// The arrays of a matrix in sliced ELLPACK storage, in the order of a `RowPermutation`.
template <class T>
struct PermutedValues {
  SharedBuffer<int> columns;
  SharedBuffer<T> entries;
  SharedBuffer<T> diagonal;
  /// The diagonal with its l1 sum added. It is null without l1 scaling.
  SharedBuffer<T> divisor;
  /// The `PackedEntries`, scaled by omega / divisor. It is null unless `FillOptions::packs` is set.
  SharedBuffer<std::uint32_t> packed;
};

struct FillOptions {
  enum class L1 : std::uint8_t { none, all, outside_block };
  L1 l1 = L1::none;
  bool packs = false;
  double omega = 1;
  /// Whether the loop runs in the order of the copy, which it writes, instead of the original.
  bool by_position = false;
};

/// Copies `a` into `values`, whose arrays are allocated only the first time.
template <class T>
void fill(const HostOrDevice& where, const RowPermutation& perm, const Crs<T>& a,
          const FillOptions& options, PermutedValues<T>& values);

/// Whether `values` equal what `fill` would make of `a`, whose offsets and columns may be invalid.
template <class T>
bool is_filled_from(const HostOrDevice& where, const RowPermutation& perm, const Crs<T>& a,
                    bool by_position, const PermutedValues<T>& values);

/// A non-owning view of the system for kernels. Rows are indexed by their reordered position.
template <class T>
struct PermutedSystem {
  const Index* offsets;
  Entries<T> entries;
  const T* diagonal;
  /// It is null without l1 scaling.
  const T* divisor;
  const T* b;
  T omega;

  /// Whether updating a row twice in succession gives the same value as updating it once.
  [[nodiscard]] KOKKOS_FUNCTION bool is_idempotent() const {
    return omega == 1 && divisor == nullptr;
  }

  /// The values that an update of a row needs besides its off-diagonal entries.
  struct Row {
    T b, diagonal, divisor, x;
  };

  template <class Read>
  KOKKOS_FORCEINLINE_FUNCTION Row row(int at, const Read& read) const {
    return {b[at], diagonal[at], divisor != nullptr ? divisor[at] : diagonal[at], read(at)};
  }

  /// Updates the rows of slice `number` that are in `range`. It accesses x by `read` and `write`.
  template <class Member, class Read, class Write>
  KOKKOS_FORCEINLINE_FUNCTION void relax(const Member& member, int number, const IntInterval& range,
                                         const Read& read, const Write& write,
                                         bool x_is_zero = false) const {
    Slice slice(offsets, number);
    if (x_is_zero && !slice.ragged) slice.width = 0;
    const int first = number * lanes;
    const bool needs_x = !is_idempotent();
    const auto start = [&](int lane) {
      return row(first + lane, [&](int at) { return needs_x ? read(at) : 0; });
    };
    const auto finish = [&](int lane, const Row& own, T sum) {
      const T step = (own.b - sum - (own.diagonal * own.x)) / own.divisor;
      write(first + lane, own.x + (omega * step));
    };
    sum_rows<T>(member, slice, first_lane(range, number), end_lane(range, number),
                entries.from(slice.first_slot), read, start, finish);
  }
};

/// The order of the colours in a sweep. A *phase* updates the rows of one colour.
struct ColourSequence {
  int colours = 1;
  Sweep sweep = Sweep::forward;
  /// Whether a symmetric sweep updates its last colour once, instead of twice in succession.
  bool skips_repeat = false;

  [[nodiscard]] KOKKOS_FUNCTION unsigned phases() const {
    return sweep == Sweep::symmetric ? (2U * colours) - (skips_repeat ? 1 : 0) : colours;
  }
  /// Returns the colour of `phase`, which must be less than `phases()`.
  [[nodiscard]] KOKKOS_FUNCTION int colour(unsigned phase) const {
    return sweep != Sweep::backward && phase < static_cast<unsigned>(colours)
               ? phase
               : phases() - 1 - phase;
  }
};

}  // namespace millrace::sparse::detail
