#pragma once

#include <millrace/solvers/sparse/options.hpp>

#include "solvers/sparse/layout.hpp"

namespace millrace::sparse::detail {

/// A matrix's values in the order of a layout.
template <class T>
struct Values {
  Array<int> columns;
  Array<T> entries;
  Array<T> diagonal;
  /// The diagonal with its l1 sum, if one was asked for.
  Array<T> divisor;
  /// `PackedEntries`, each times omega over its divisor, if they were asked for.
  Array<std::uint32_t> packed;
};

struct Filling {
  enum class L1 : std::uint8_t { none, all, outside_block };
  L1 l1 = L1::none;
  bool packs = false;
  double omega = 1;
  /// Whether to write in order, and not to read in order.
  bool by_position = false;
};

/// Reuses the arrays that `values` has.
template <class T>
void fill(const Site& where, const Layout& perm, const Crs<T>& a, const Filling& options,
          Values<T>& values);

/// Whether `values` are what `fill` makes of `a`, whose offsets and columns may be anything.
template <class T>
bool is_filled_from(const Site& where, const Layout& perm, const Crs<T>& a, bool by_position,
                    const Values<T>& values);

/// The equations, as kernels see them. All is indexed by position.
template <class T>
struct System {
  const Index* offsets;
  Entries<T> entries;
  const T* diagonal;
  /// Null without l1 scaling.
  const T* divisor;
  const T* b;
  T omega;

  /// Whether a second update of a row gives what the first did.
  [[nodiscard]] KOKKOS_FUNCTION bool is_idempotent() const {
    return omega == 1 && divisor == nullptr;
  }

  /// What a row has beside its entries.
  struct Row {
    T b, diagonal, divisor, x;
  };

  template <class Read>
  KOKKOS_FORCEINLINE_FUNCTION Row row(int at, const Read& read) const {
    return {b[at], diagonal[at], divisor != nullptr ? divisor[at] : diagonal[at], read(at)};
  }

  /// Takes a slice's part of `span`: `write(position, new value)`, with `read(position)` as x.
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

/// The colour of each stage of some sweeps.
struct Course {
  int colours = 1;
  Sweep sweep = Sweep::forward;
  /// Whether a symmetric sweep takes its last colour only once.
  bool skips_turn = false;

  [[nodiscard]] KOKKOS_FUNCTION unsigned stages() const {
    return sweep == Sweep::symmetric ? (2U * colours) - (skips_turn ? 1 : 0) : colours;
  }
  /// For a stage of the first sweep.
  [[nodiscard]] KOKKOS_FUNCTION int colour(unsigned phase) const {
    return sweep != Sweep::backward && phase < static_cast<unsigned>(colours)
               ? phase
               : stages() - 1 - phase;
  }
};

}  // namespace millrace::sparse::detail
