#include "solvers/sparse/survey.hpp"

#include <array>
#include <millrace/core/error.hpp>
#include <string>

namespace millrace::sparse::detail {
namespace {

enum class Flaw : std::uint8_t { offsets, column, value, no_diagonal, zero_diagonal };
constexpr Index flaw_kinds = 5;
/// Decays are summed as integers, so that their order does not matter.
constexpr double decay_unit = 1U << 24U;

struct Findings {
  /// Largest for the first row that has one.
  Most<Index> flaw;
  Most<int> bandwidth;
  Most<int> cyclic_bandwidth;
  Most<Index> longest_row;
  Index far_entries = 0;
  Index decay = 0;
  Most<int> largest_decay;
  std::uint64_t fingerprint = 0;
  /// An entry and its mirror image cancel in these.
  std::uint64_t pattern_skew = 0;
  double value_skew = 0;
  /// Of the absolute values off the diagonal.
  double total = 0;
  Index fixed_rows = 0;
  Balance balance;

  KOKKOS_FUNCTION void operator+=(const Findings& other) {
    flaw += other.flaw;
    bandwidth += other.bandwidth;
    cyclic_bandwidth += other.cyclic_bandwidth;
    longest_row += other.longest_row;
    far_entries += other.far_entries;
    decay += other.decay;
    largest_decay += other.largest_decay;
    fingerprint += other.fingerprint;
    pattern_skew += other.pattern_skew;
    value_skew += other.value_skew;
    total += other.total;
    fixed_rows += other.fixed_rows;
    balance += other.balance;
  }
};

template <class T>
struct SurveyRow {
  Crs<T> a;
  /// If set, the rows that it marks are left out, with their columns.
  const bool* fixed = nullptr;

  KOKKOS_FUNCTION void operator()(Index row, Findings& all) const {
    // These can stay in registers, as no store to them can change the matrix.
    Findings found;
    read(row, found);
    all += found;
  }

  KOKKOS_FORCEINLINE_FUNCTION void read(Index row, Findings& found) const {
    const auto note = [&](Flaw flaw) {
      found.flaw.add(((a.rows - row) * flaw_kinds) + static_cast<Index>(flaw));
    };
    if (fixed != nullptr && fixed[row]) return;
    const Index begin = a.offsets[row];
    const Index end = a.offsets[row + 1];
    if (begin < 0 || begin > end || end > a.entries) return note(Flaw::offsets);
    found.longest_row.add(end - begin);
    bool has_diagonal = false;
    bool has_left_entry = false;
    T diagonal = 0;
    double others = 0;
    for (Index k = begin; k < end; ++k) {
      const Index column = a.columns[k];
      const T value = a.values[k];
      if (column < 0 || column >= a.rows) return note(Flaw::column);
      if (!Kokkos::isfinite(value)) return note(Flaw::value);
      if (column == row) {
        has_diagonal = true;
        diagonal += value;
        found.fingerprint += scramble(~static_cast<std::uint64_t>(row));
      } else if (fixed == nullptr || !fixed[column]) {
        others += value;
        has_left_entry |= column < row && value != 0;
        add_entry(row, column, value, found);
      }
    }
    if (!has_diagonal) return note(Flaw::no_diagonal);
    if (diagonal == 0) return note(Flaw::zero_diagonal);
    if (!Kokkos::isfinite(diagonal)) return note(Flaw::value);
    found.decay = static_cast<Index>(Kokkos::clamp(-others / diagonal, 0.0, 1.0) * decay_unit);
    found.largest_decay.add(found.decay);
    found.fixed_rows = found.total == 0 ? 1 : 0;
    found.balance =
        balance_of<T>(diagonal + others, Kokkos::abs(diagonal) + found.total, has_left_entry);
  }

  KOKKOS_FORCEINLINE_FUNCTION void add_entry(int row, int column, double value,
                                             Findings& found) const {
    const bool upper = row < column;
    const int low = upper ? row : column;
    const int distance = upper ? column - row : row - column;
    const int cyclic = Kokkos::min<int>(distance, a.rows - distance);
    found.bandwidth.add(distance);
    found.cyclic_bandwidth.add(cyclic);
    found.far_entries += cyclic > a.rows / 16 ? 1 : 0;
    const std::uint64_t pair = scramble((static_cast<std::uint64_t>(low) << 32U) + distance);
    found.fingerprint += upper ? pair : 3 * pair;
    found.pattern_skew += upper ? pair : -pair;
    // The weight is a random number from 1 to 2.
    const auto weight = Kokkos::bit_cast<double>((pair >> 12U) + (std::uint64_t{0x3FF} << 52U));
    found.value_skew += weight * (upper ? value : -value);
    found.total += Kokkos::abs(value);
  }
};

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
Survey survey(const Site& site, const Crs<T>& a) {
  const auto found = site.reduce<Findings>("millrace::survey", a.rows, SurveyRow<T>{a});
  if (found.flaw.value > 0) {
    constexpr std::array flaws{"has offsets that fall, or that pass the end of the entries",
                               "has a column outside the matrix", "has a value that is not finite",
                               "has no diagonal entry", "has a zero on the diagonal"};
    throw ArgumentError("row " + std::to_string(a.rows - (found.flaw.value / flaw_kinds)) +
                        " of the matrix " + flaws.at(found.flaw.value % flaw_kinds));
  }
  Findings free = found;
  if (found.fixed_rows > 0) {
    const Array<bool> fixed = site.array<bool>(a.rows);
    site.each("millrace::mark_fixed", a.rows, MarkFixed<T>{a, fixed.get()});
    free = site.reduce<Findings>("millrace::survey", a.rows, SurveyRow<T>{a, fixed.get()});
  }
  // Errors of rounding add up as a random walk does.
  const double rounding = std::max<double>(1e-10, 16 * std::numeric_limits<T>::epsilon());
  return {.fingerprint = found.fingerprint,
          .symmetric_pattern = found.pattern_skew == 0,
          .symmetric = std::abs(free.value_skew) <=
                       rounding * free.total / std::sqrt(std::max<Index>(a.entries, 1)),
          .bandwidth = found.bandwidth.value,
          .cyclic_bandwidth = found.cyclic_bandwidth.value,
          .scattered = 2 * found.far_entries > a.entries - a.rows,
          .longest_row = found.longest_row.value,
          .mean_decay = free.decay / decay_unit / std::max<Index>(a.rows - found.fixed_rows, 1),
          .largest_decay = free.largest_decay.value / decay_unit,
          .balance = found.balance};
}

template Survey survey(const Site&, const Crs<float>&);
template Survey survey(const Site&, const Crs<double>&);

}  // namespace millrace::sparse::detail
