// Validates a matrix and gathers its properties in one parallel reduction over the rows.
#include "solvers/sparse/setup/matrix_analysis.hpp"

#include <array>
#include <millrace/core/error.hpp>
#include <string>

#include "core/arithmetic.hpp"

namespace millrace::sparse::detail {
namespace {

enum class RowError : std::uint8_t { offsets, column, value, no_diagonal, zero_diagonal };
constexpr Index error_kinds = 5;
/// Decays are summed in fixed point, so that the order of the additions does not matter.
constexpr double decay_unit = 1U << 24U;

struct RowStatistics {
  /// Encodes a row and its `RowError` so that the maximum belongs to the first invalid row.
  MaxValue<Index> error;
  /// The bandwidths of the entries within `rows / 16` of the diagonal, and of the far ones.
  MaxValue<int> near_bandwidth;
  MaxValue<int> far_bandwidth;
  /// The bandwidth of the far entries if the last row is adjacent to the first.
  MaxValue<int> cyclic_bandwidth;
  MaxValue<Index> longest_row;
  Index far_entries = 0;
  Index decay = 0;
  MaxValue<int> largest_decay;
  /// Sums of a hash of each entry's place, for the entries on, above and below the diagonal.
  std::uint64_t diagonals = 0;
  std::uint64_t upper_pairs = 0;
  std::uint64_t lower_pairs = 0;
  /// A weighted sum of the values, in which a(i, j) cancels an equal a(j, i).
  double value_skew = 0;
  /// The sum of the absolute values off the diagonal.
  double total = 0;
  Index fixed_rows = 0;
  RowSums row_sums;

  KOKKOS_FUNCTION void operator+=(const RowStatistics& other) {
    error += other.error;
    near_bandwidth += other.near_bandwidth;
    far_bandwidth += other.far_bandwidth;
    cyclic_bandwidth += other.cyclic_bandwidth;
    longest_row += other.longest_row;
    far_entries += other.far_entries;
    decay += other.decay;
    largest_decay += other.largest_decay;
    diagonals += other.diagonals;
    upper_pairs += other.upper_pairs;
    lower_pairs += other.lower_pairs;
    value_skew += other.value_skew;
    total += other.total;
    fixed_rows += other.fixed_rows;
    row_sums += other.row_sums;
  }
};

/// The type of the column indices is a parameter, as a run-time test would slow the inner loop.
template <class T, class Column>
struct AnalyseRows {
  Crs<T> a;
  /// If it is not null, the rows that it flags are skipped, and so are their columns.
  const bool* fixed;
  /// The number of rows per iteration.
  Index run;

  KOKKOS_FUNCTION void operator()(Index number, RowStatistics& all) const {
    // A local copy can stay in registers, because the compiler knows that it aliases nothing.
    RowStatistics found;
    const Index end = Kokkos::min((number + 1) * run, a.rows);
    for (Index row = number * run; row < end; ++row) read(row, found);
    all += found;
  }

  KOKKOS_FORCEINLINE_FUNCTION void read(Index row, RowStatistics& found) const {
    const auto note = [&](RowError error) {
      found.error.add(((a.rows - row) * error_kinds) + static_cast<Index>(error));
    };
    if (fixed != nullptr && fixed[row]) return;
    const Index begin = a.offsets[row];
    const Index end = a.offsets[row + 1];
    if (begin < 0 || begin > end || end > a.entries) return note(RowError::offsets);
    found.longest_row.add(end - begin);
    const auto* columns = static_cast<const Column*>(a.columns.data);
    Index diagonals = 0;
    T diagonal = 0;
    double others = 0;
    double left = 0;
    double right = 0;
    for (Index k = begin; k < end; ++k) {
      if (columns[k] >= static_cast<std::uint64_t>(a.rows)) return note(RowError::column);
      const auto column = static_cast<Index>(columns[k]);
      const T value = a.values[k];
      if (column == row) {
        ++diagonals;
        diagonal += value;
      } else if (fixed == nullptr || !fixed[column]) {
        const bool is_left = column < row;
        others += value;
        const std::uint64_t pair =
            add_entry(is_left ? column : row, is_left ? row - column : column - row,
                      is_left ? -value : value, found);
        if (is_left) {
          left += Kokkos::abs(value);
          found.lower_pairs += pair;
        } else {
          right += Kokkos::abs(value);
          found.upper_pairs += pair;
        }
      }
    }
    const double size = left + right + Kokkos::abs(diagonal);
    if (!Kokkos::isfinite(size) && (!Kokkos::isfinite(diagonal) || !are_finite(begin, end))) {
      return note(RowError::value);
    }
    if (diagonals == 0) return note(RowError::no_diagonal);
    if (diagonal == 0) return note(RowError::zero_diagonal);
    found.diagonals += diagonals * hash64(~static_cast<std::uint64_t>(row));
    const auto decay = static_cast<Index>(Kokkos::clamp(-others / diagonal, 0.0, 1.0) * decay_unit);
    found.decay += decay;
    found.largest_decay.add(decay);
    found.total += left + right;
    found.fixed_rows += left + right == 0 ? 1 : 0;
    found.row_sums += sums_of_row<T>(diagonal + others, size, left > 0);
  }

  [[nodiscard]] KOKKOS_FUNCTION bool are_finite(Index begin, Index end) const {
    for (Index k = begin; k < end; ++k) {
      if (!Kokkos::isfinite(a.values[k])) return false;
    }
    return true;
  }

  /// Accounts for an off-diagonal entry. Returns a hash that is the same for (i, j) and (j, i).
  KOKKOS_FORCEINLINE_FUNCTION std::uint64_t add_entry(Index low, Index distance, double value,
                                                      RowStatistics& found) const {
    if (distance > a.rows / 16) {
      const Index cyclic = Kokkos::min(distance, a.rows - distance);
      found.far_bandwidth.add(distance);
      found.cyclic_bandwidth.add(cyclic);
      found.far_entries += cyclic > a.rows / 16 ? 1 : 0;
    } else {
      found.near_bandwidth.add(distance);
    }
    const std::uint64_t pair = hash64((static_cast<std::uint64_t>(low) << 32U) + distance);
    // The weight is a random number from 1 to 2.
    const auto weight = Kokkos::bit_cast<double>((pair >> 12U) + (std::uint64_t{0x3FF} << 52U));
    found.value_skew += weight * value;
    return pair;
  }
};

template <class T>
RowStatistics read_rows(const HostOrDevice& where, const Crs<T>& a, const bool* fixed = nullptr) {
  const Index run = where.on_host() ? 256 : 1;
  const Index runs = millrace::detail::ceil_div(a.rows, run);
  constexpr const char* label = "millrace::survey";
  if (a.columns.wide)
    return where.reduce<RowStatistics>(label, runs, AnalyseRows<T, std::uint64_t>{a, fixed, run});
  return where.reduce<RowStatistics>(label, runs, AnalyseRows<T, std::uint32_t>{a, fixed, run});
}

template <class T>
struct MarkFixed {
  Crs<T> a;
  bool* fixed;

  KOKKOS_FUNCTION void operator()(Index row) const {
    fixed[row] = true;
    for (Index k = a.offsets[row]; k < a.offsets[row + 1]; ++k) {
      if (a.columns[k] != row && a.values[k] != 0) fixed[row] = false;
    }
  }
};

}  // namespace

template <class T>
MatrixProperties analyse_matrix(const HostOrDevice& where, const Crs<T>& a) {
  const auto found = read_rows(where, a);
  if (found.error.value > 0) {
    constexpr std::array messages{"has offsets that fall, or that pass the end of the entries",
                                  "has a column outside the matrix",
                                  "has a value that is not finite", "has no diagonal entry",
                                  "has a zero on the diagonal"};
    throw ArgumentError("row " + std::to_string(a.rows - (found.error.value / error_kinds)) +
                        " of the matrix " + messages.at(found.error.value % error_kinds));
  }
  RowStatistics interior = found;
  if (found.fixed_rows > 0) {
    const SharedBuffer<bool> fixed = where.array<bool>(a.rows);
    where.each("millrace::mark_fixed", a.rows, MarkFixed<T>{a, fixed.get()});
    interior = read_rows(where, a, fixed.get());
  }
  // Rounding errors add up like a random walk, with the square root of their number.
  const double rounding = std::max<double>(1e-10, 16 * std::numeric_limits<T>::epsilon());
  return {.fingerprint = found.diagonals + found.upper_pairs + (3 * found.lower_pairs),
          .symmetric_pattern = found.upper_pairs == found.lower_pairs,
          .symmetric = std::abs(interior.value_skew) <=
                       rounding * interior.total / std::sqrt(std::max<Index>(a.entries, 1)),
          .bandwidth = std::max(found.near_bandwidth.value, found.far_bandwidth.value),
          .cyclic_bandwidth = std::max(found.near_bandwidth.value, found.cyclic_bandwidth.value),
          .scattered = 2 * found.far_entries > a.entries - a.rows,
          .longest_row = found.longest_row.value,
          .mean_decay = interior.decay / decay_unit / std::max<Index>(a.rows - found.fixed_rows, 1),
          .largest_decay = interior.largest_decay.value / decay_unit,
          .row_sums = found.row_sums};
}

template MatrixProperties analyse_matrix(const HostOrDevice&, const Crs<float>&);
template MatrixProperties analyse_matrix(const HostOrDevice&, const Crs<double>&);

}  // namespace millrace::sparse::detail
