// Finds groups of rows that make a matrix singular, and projects b onto their left null vectors.
#include "solvers/sparse/singular/null_space.hpp"

#include <algorithm>
#include <cmath>
#include <millrace/solvers/detail/cg_steps.hpp>
#include <millrace/solvers/detail/magnitudes.hpp>
#include <millrace/solvers/driver.hpp>

#include "core/arithmetic.hpp"
#include "solvers/sparse/argument_checks.hpp"
#include "solvers/sparse/singular/left_null_vectors.hpp"
#include "solvers/sparse/sweeps/vector_kernels.hpp"

namespace millrace::sparse::detail {
namespace {

template <class T>
struct SumRows {
  Crs<T> a;

  [[nodiscard]] KOKKOS_FUNCTION RowSums of(Index row) const {
    double sum = 0;
    double size = 0;
    bool has_left_entry = false;
    for (Index k = a.offsets[row]; k < a.offsets[row + 1]; ++k) {
      sum += a.values[k];
      size += Kokkos::abs(a.values[k]);
      has_left_entry |= a.columns[k] < row && a.values[k] != 0;
    }
    return sums_of_row<T>(sum, size, has_left_entry);
  }
  KOKKOS_FUNCTION void operator()(Index row, RowSums& all) const { all += of(row); }
};

/// Lock-free union-find. A set's root is its lowest row, or `anchor` if it cannot be singular.
struct RowSets {
  static constexpr int anchor = -1;
  int* parents;

  [[nodiscard]] KOKKOS_FUNCTION int root(int row) const {
    while (row != anchor) {
      const int parent = load_relaxed(parents + row);
      if (parent == row || parent == anchor) return parent;
      const int next = load_relaxed(parents + parent);
      if (next != parent) store_relaxed(parents + row, next);
      row = next;
    }
    return anchor;
  }

  KOKKOS_FUNCTION void join(int one, int other) const {
    for (;;) {
      one = root(one);
      other = root(other);
      if (one == other) return;
      const int high = Kokkos::max(one, other);
      const int low = Kokkos::min(one, other);
      if (Kokkos::atomic_compare_exchange(parents + high, high, low) == high) return;
    }
  }
};

/// Whether the search assumes that the rows or that the columns sum to zero.
enum class Sums : bool { of_rows, of_columns };

/// With `of_rows`, a row whose sum is not zero joins the anchor, and two rows join if each depends
/// on the other. With `of_columns`, every entry joins its row and its column.
template <class T>
struct JoinRows {
  Crs<T> a;
  Sums sums;
  RowSets sets;

  KOKKOS_FUNCTION void operator()(Index number) const {
    const auto row = static_cast<int>(number);
    const RowSums totals = SumRows<T>{a}.of(row);
    if (sums == Sums::of_rows && !cancels(totals.sum, totals.size, epsilon_of<T>)) {
      return sets.join(row, RowSets::anchor);
    }
    for (Index k = a.offsets[row]; k < a.offsets[row + 1]; ++k) {
      const auto column = static_cast<int>(a.columns[k]);
      if (a.values[k] == 0) continue;
      const int other = sets.root(column);
      if (other == sets.root(row)) continue;
      // A row that depends on the anchor cannot be part of a singular block.
      if (sums == Sums::of_columns || other == RowSets::anchor ||
          depends_on_or_is_anchored(column, row)) {
        sets.join(row, column);
      }
    }
  }

  /// Rows with many entries are not searched. The serial search finds what is missed here.
  [[nodiscard]] KOKKOS_FUNCTION bool depends_on_or_is_anchored(int from, int to) const {
    if (a.length(from) > 512) return false;
    for (Index k = a.offsets[from]; k < a.offsets[from + 1]; ++k) {
      if (a.columns[k] == to && a.values[k] != 0) return true;
    }
    const RowSums totals = SumRows<T>{a}.of(from);
    return !cancels(totals.sum, totals.size, epsilon_of<T>);
  }
};

struct Groups {
  SharedBuffer<int> group_of;
  std::vector<int> first_rows;
};

/// Returns the sets of rows that have not joined the anchor.
template <class T>
Groups find_groups(const HostOrDevice& where, const Crs<T>& a, Sums sums) {
  const SharedBuffer<int> parents = where.array<int>(a.rows);
  const RowSets sets{parents.get()};
  where.each(
      "millrace::row_sets", a.rows,
      KOKKOS_LAMBDA(Index row) { sets.parents[row] = static_cast<int>(row); });
  where.each("millrace::join_rows", a.rows, JoinRows<T>{a, sums, sets});

  const SharedBuffer<Index> root_numbers = where.array<Index>(a.rows + 1);
  Index* numbers = root_numbers.get();
  where.each(
      "millrace::find_roots", a.rows,
      KOKKOS_LAMBDA(Index row) { numbers[row] = sets.parents[row] == row ? 1 : 0; });
  const Index count = where.exclusive_scan(numbers, a.rows);
  if (count == 0) return {};

  const SharedBuffer<int> groups = where.array<int>(a.rows);
  const SharedBuffer<int> firsts = where.array<int>(count);
  int* group_of = groups.get();
  int* first_rows = firsts.get();
  where.each(
      "millrace::number_groups", a.rows, KOKKOS_LAMBDA(Index row) {
        const int root = sets.root(static_cast<int>(row));
        group_of[row] = root < 0 ? -1 : static_cast<int>(numbers[root]);
        if (root == row) first_rows[numbers[root]] = root;
      });
  return {groups, where.download(first_rows, count)};
}

/// Whether the rows of each group add up to the zero vector, so that y = 1 is a left null vector.
template <class T>
bool rows_cancel(const HostOrDevice& where, const Crs<T>& a, const int* group_of) {
  const SharedBuffer<double> totals = where.array<double>(2 * a.rows);
  double* sums = totals.get();
  double* sizes = sums + a.rows;
  where.each("millrace::column_sums", 2 * a.rows, KOKKOS_LAMBDA(Index i) { sums[i] = 0; });
  const auto add_row = KOKKOS_LAMBDA(Index row, Index & outside) {
    if (group_of[row] < 0) return;
    for (Index k = a.offsets[row]; k < a.offsets[row + 1]; ++k) {
      const Index column = a.columns[k];
      const double value = a.values[k];
      if (value != 0 && group_of[column] != group_of[row]) ++outside;
      Kokkos::atomic_add(sums + column, value);
      if (column == row) sizes[row] += 2 * Kokkos::abs(value);
    }
  };
  const auto test_column = KOKKOS_LAMBDA(Index column, Index & others) {
    if (!cancels(sums[column], sizes[column], epsilon_of<T>)) ++others;
  };
  return where.reduce<Index>("millrace::column_sums", a.rows, add_row) == 0 &&
         where.reduce<Index>("millrace::column_sums", a.rows, test_column) == 0;
}

template <class T>
SharedBuffer<double> diagonal_of(const HostOrDevice& where, const Crs<T>& a) {
  SharedBuffer<double> result = where.array<double>(a.rows);
  double* diagonal = result.get();
  where.each(
      "millrace::diagonal", a.rows, KOKKOS_LAMBDA(Index row) {
        double sum = 0;
        for (Index k = a.offsets[row]; k < a.offsets[row + 1]; ++k) {
          if (a.columns[k] == row) sum += a.values[k];
        }
        diagonal[row] = sum != 0 ? sum : HUGE_VAL;
      });
  where.fence();
  return result;
}

/// Sums over the rows of one group, where y is its left null vector and D is the diagonal.
struct Projection {
  double y_b = 0;
  /// The sum of the absolute values of the terms of `y_b`.
  double size = 0;
  double y_y = 0;
  /// The square of the norm of D y.
  double dy_dy = 0;
  double rows = 0;
};

/// Sums `run` rows per iteration. Adjacent rows mostly share a group, which saves atomic additions.
template <class T>
struct Project {
  static constexpr Index run = 256;
  StridedVector<T> b;
  Index rows;
  const int* group_of;
  const double* weights;
  const double* diagonal;
  /// These factors keep the squares in range.
  double b_factor;
  double diagonal_factor;
  Projection* projections;

  KOKKOS_FUNCTION void operator()(Index number) const {
    const Index end = Kokkos::min(rows, (number + 1) * run);
    Projection own;
    for (Index row = number * run; row < end; ++row) {
      if (group_of[row] < 0) continue;
      const double y = weights != nullptr ? weights[row] : 1;
      const double term = y * (b[row] * b_factor);
      const double dy = y * (diagonal[row] * diagonal_factor);
      own = {own.y_b + term, own.size + Kokkos::abs(term), own.y_y + (y * y), own.dy_dy + (dy * dy),
             own.rows + 1};
      if (row + 1 < end && group_of[row + 1] == group_of[row]) continue;
      Projection& all = projections[group_of[row]];
      Kokkos::atomic_add(&all.y_b, own.y_b);
      Kokkos::atomic_add(&all.size, own.size);
      Kokkos::atomic_add(&all.y_y, own.y_y);
      Kokkos::atomic_add(&all.dy_dy, own.dy_dy);
      Kokkos::atomic_add(&all.rows, own.rows);
      own = Projection();
    }
  }
};

/// The largest elements of b and of D⁻¹ b, and the two norms divided by them.
struct RightSide {
  double unit = 1;
  double scaled_unit = 1;
  Norms norms;
};

template <class T>
RightSide measure_right_side(const HostOrDevice& where, Index rows, const StridedVector<T>& b,
                             const double* diagonal) {
  const auto sizes = where.reduce<Magnitudes>(
      "millrace::sizes", rows, KOKKOS_LAMBDA(Index row, Magnitudes & found) {
        found.b.add(abs_or_inf(b[row]));
        found.b_over_diagonal.add(abs_or_inf(b[row] / diagonal[row]));
      });
  const double unit = as_unit<double>(sizes.b.value);
  const double scaled_unit = as_unit<double>(sizes.b_over_diagonal.value);
  const SquareTerm<double> term{nullptr, diagonal, 1 / unit, 1 / scaled_unit};
  const auto sums =
      where.sum<SquareSums>(rows, KOKKOS_LAMBDA(Index row) { return term.of(b[row], row); });
  return {unit, scaled_unit, {std::sqrt(sums.plain), std::sqrt(sums.scaled)}};
}

template <class T>
void check_solvable_as(const HostOrDevice& where, const Crs<T>& a, const Storage& b,
                       const SolveOptions& options) {
  const auto totals = where.reduce<RowSums>("millrace::balance", a.rows, SumRows<T>{a});
  NullSpace(where, a, totals).check_range(b.array, options);
}

}  // namespace

template <class T>
NullSpace::NullSpace(const HostOrDevice& where, const Crs<T>& a, const RowSums& totals)
    : where_(where), rows_(a.rows) {
  const auto take = [&](Groups groups) {
    if (!groups.group_of || !rows_cancel(where, a, groups.group_of.get())) return false;
    group_of_ = std::move(groups.group_of);
    first_rows_ = std::move(groups.first_rows);
    return true;
  };
  const bool is_found =
      totals.columns_may_cancel(epsilon_of<T>) && take(find_groups(where, a, Sums::of_columns));
  if (!is_found && totals.first_rows > 0) {
    const Groups groups = find_groups(where, a, Sums::of_rows);
    if (groups.group_of && !take(groups)) find_on_host(a);
  }
  if (group_of_) diagonal_ = diagonal_of(where, a);
}

template <class T>
void NullSpace::find_on_host(const Crs<T>& a) {
  const OwnedGraph graph = copy_to_host(where_, a);
  const std::vector<T> values = where_.download(a.values, a.entries);
  LeftNullVectors found =
      left_null_vectors({{graph.offsets.get(), static_cast<std::size_t>(a.rows + 1)},
                         {graph.columns.get(), values.size()},
                         std::vector<double>(values.begin(), values.end()),
                         epsilon_of<T>});
  if (found.first_rows.empty()) return;
  group_of_ = where_.upload(found.group_of);
  weights_ = where_.upload(found.weights);
  first_rows_ = std::move(found.first_rows);
  has_only_signs_ = std::move(found.has_only_signs);
}

void NullSpace::check_range(const millrace::detail::StridedArray& b,
                            const SolveOptions& options) const {
  if (!group_of_) return;
  b.element_bytes == sizeof(float) ? check_range_of<float>(b, options)
                                   : check_range_of<double>(b, options);
}

// For any residual r, y·r = y·b. So |r| ≥ |y·b| / |y|, and |D⁻¹ r| ≥ |y·b| / |D y|.
template <class T>
void NullSpace::check_range_of(const millrace::detail::StridedArray& b,
                               const SolveOptions& options) const {
  const StridedVector<T> users_b(b);
  const RightSide side = measure_right_side(where_, rows_, users_b, diagonal_.get());
  if (!std::isfinite(side.norms.plain)) return;
  const SharedBuffer<Projection> sums = where_.upload(std::vector<Projection>(first_rows_.size()));
  where_.each("millrace::project", millrace::detail::ceil_div(rows_, Project<T>::run),
              Project<T>{users_b, rows_, group_of_.get(), weights_.get(), diagonal_.get(),
                         1 / side.unit, side.scaled_unit / side.unit, sums.get()},
              8);
  const std::vector<Projection> projections = where_.download(sums.get(), std::ssize(first_rows_));

  SquareSums least;
  Imbalance worst;
  double largest = 0;
  for (std::size_t group = 0; group < projections.size(); ++group) {
    const Projection& own = projections[group];
    const bool has_only_signs = !has_only_signs_.empty() && has_only_signs_[group];
    // If only the signs of y are known, y·b is surely nonzero only if its terms have one sign.
    if (own.y_b == 0 || (has_only_signs && std::abs(own.y_b) < (1 - 1e-12) * own.size)) continue;
    const SquareSums part{own.y_b * own.y_b / own.y_y, own.y_b * own.y_b / own.dy_dy};
    least += part;
    const double share =
        relative_residual_of({std::sqrt(part.plain), std::sqrt(part.scaled)}, side.norms);
    if (share <= largest) continue;
    largest = share;
    worst = {first_rows_[group], static_cast<Index>(own.rows), rows_, std::nullopt};
    if (!weights_) worst.mean = own.y_b / own.rows * side.unit;
  }

  const bool is_absolute = options.measure == Measure::residual;
  const double reached = relative_residual_of(
      {std::sqrt(least.plain), is_absolute ? 0 : std::sqrt(least.scaled)}, side.norms);
  // Without a tolerance on the residual, b may miss the range by a generous rounding error.
  double allowed = std::sqrt(epsilon_of<T>);
  if (options.tolerance > 0 && (is_absolute || options.measure == Measure::relative_residual)) {
    const double unit = is_absolute ? side.norms.plain * side.unit : 1;
    allowed = std::max(options.tolerance / unit, 1000 * epsilon_of<T>);
  }
  if (reached > allowed) throw_singular(worst);
}

template NullSpace::NullSpace(const HostOrDevice&, const Crs<float>&, const RowSums&);
template NullSpace::NullSpace(const HostOrDevice&, const Crs<double>&, const RowSums&);

void check_solvable(const ErasedMatrix& a, const Storage& b, bool on_host,
                    const SolveOptions& options) {
  validate(options);
  const HostOrDevice where = on_host ? HostOrDevice() : HostOrDevice(DeviceExec());
  const ErasedCrs at(a.rows, a.offsets.array, a.indices.array, a.values.array);
  if (a.values.array.element_bytes == sizeof(float)) {
    check_solvable_as(where, at.as<float>(), b, options);
  } else {
    check_solvable_as(where, at.as<double>(), b, options);
  }
}

}  // namespace millrace::sparse::detail
