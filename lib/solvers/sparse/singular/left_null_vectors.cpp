// Finds the singular blocks of a matrix by Tarjan's algorithm, and a left null vector of each.
#include "solvers/sparse/singular/left_null_vectors.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "solvers/sparse/singular/row_sums.hpp"

namespace millrace::sparse::detail {
namespace {

using Weights = std::vector<double>;

/// Calls `visit` with the rows of each strongly connected component, by Tarjan's algorithm.
template <class Visit>
void each_component(const HostMatrix& a, const Visit& visit) {
  struct Frame {
    int row;
    Index next;
    /// The row's place in `open`, counted from 1.
    int place;
  };
  const int rows = static_cast<int>(a.offsets.size()) - 1;
  const int finished = rows + 1;
  // For each row, the lowest place that it is known to reach, or 0 before it is visited.
  std::vector<int> lowest(rows);
  std::vector<int> open;
  std::vector<Frame> path;
  const auto enter = [&](int row) {
    open.push_back(row);
    lowest[row] = static_cast<int>(open.size());
    path.push_back({row, a.offsets[row], lowest[row]});
  };
  for (int start = 0; start < rows; ++start) {
    if (lowest[start] == 0) enter(start);
    while (!path.empty()) {
      auto& [row, next, place] = path.back();
      if (next < a.offsets[row + 1]) {
        const int column = a.values[next] != 0 ? a.columns[next] : row;
        if (lowest[column] == 0) {
          enter(column);
        } else {
          lowest[row] = std::min(lowest[row], lowest[column]);
          ++next;
        }
        continue;
      }
      if (lowest[row] == place) {
        const auto members = std::span<const int>(open).subspan(place - 1);
        visit(members);
        for (const int member : members) lowest[member] = finished;
        open.resize(place - 1);
      }
      path.pop_back();
    }
  }
}

/// A strongly connected block whose rows sum to zero, numbered breadth first from its lowest row.
class SingularBlock {
 public:
  /// `number_of` must be -1 for the rows of the block, and receives their numbers in the block.
  SingularBlock(const HostMatrix& a, int first_row, std::vector<int>& number_of)
      : rows_{first_row}, epsilon_(a.epsilon) {
    number_of[first_row] = 0;
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      const int row = rows_[i];
      for (Index k = a.offsets[row]; k < a.offsets[row + 1]; ++k) {
        if (a.values[k] == 0) continue;
        int& number = number_of[a.columns[k]];
        if (number < 0) {
          number = size();
          rows_.push_back(a.columns[k]);
        }
        entries_.push_back({number, a.values[k]});
      }
      end_row();
    }
  }

  /// Returns each row's number in the whole matrix.
  [[nodiscard]] const std::vector<int>& rows() const { return rows_; }

  /// Returns the left null vector y, scaled to a maximum of 1, if it can be found cheaply.
  [[nodiscard]] std::optional<Weights> null_vector() const {
    if (auto y = checked(by_symmetry())) return y;
    return checked(by_elimination());
  }

  /// If all off-diagonal entries differ in sign from their diagonal, y has the diagonal's signs.
  [[nodiscard]] std::optional<Weights> signs() const {
    Weights y(size());
    for (int i = 0; i < size(); ++i) {
      y[i] = std::copysign(1.0, at(i, i));
      for (const auto& [j, value] : row(i)) {
        if (j != i && value * y[i] > 0) return std::nullopt;
      }
    }
    return y;
  }

 private:
  struct Element {
    int column;
    double value;
  };

  [[nodiscard]] int size() const { return static_cast<int>(rows_.size()); }
  [[nodiscard]] std::span<const Element> row(int i) const {
    return std::span(entries_).subspan(offsets_[i], offsets_[i + 1] - offsets_[i]);
  }
  [[nodiscard]] double at(int i, int j) const {
    const auto elements = row(i);
    const auto found = std::ranges::lower_bound(elements, j, {}, &Element::column);
    return found != elements.end() && found->column == j ? found->value : 0;
  }

  /// Sorts the entries of the newest row, and sums its duplicates.
  void end_row() {
    const auto begin = entries_.begin() + offsets_.back();
    std::ranges::sort(begin, entries_.end(), {}, &Element::column);
    auto end = begin;
    for (auto entry = begin; entry != entries_.end(); ++entry) {
      if (end != begin && (end - 1)->column == entry->column) {
        (end - 1)->value += entry->value;
      } else {
        *end++ = *entry;
      }
    }
    entries_.erase(end, entries_.end());
    offsets_.push_back(std::ssize(entries_));
  }

  /// Returns row factors that make the block symmetric; if they exist, they are y. They do exist
  /// with mirrored ghost cells, or if the rows were divided by the cells' volumes.
  [[nodiscard]] Weights by_symmetry() const {
    Weights y(size());
    y[0] = 1;
    for (int i = 0; i < size(); ++i) {
      for (const auto& [j, value] : row(i)) {
        if (y[j] == 0) y[j] = y[i] * (value / at(j, i));
      }
    }
    return y;
  }

  /// Finds y by banded Gaussian elimination, or returns an empty vector if that is too costly. As
  /// in the Grassmann-Taksar-Heyman algorithm, a pivot is its row's sum, which avoids cancellation.
  [[nodiscard]] Weights by_elimination() const {
    constexpr double most_operations = 1e9;
    constexpr double most_elements = 1U << 25U;
    Index below = 0;
    Index above = 0;
    for (int i = 0; i < size(); ++i) {
      below = std::max<Index>(below, i - row(i).front().column);
      above = std::max<Index>(above, row(i).back().column - i);
    }
    const Index width = below + above + 1;
    const auto rows = static_cast<double>(size());
    if (rows * static_cast<double>(below * above) > most_operations ||
        rows * static_cast<double>(width) > most_elements) {
      return {};
    }
    std::vector<double> storage(size() * width);
    const auto band = [&](Index i, Index j) -> double& {
      return storage[(i * width) + below + j - i];
    };
    for (int i = 0; i < size(); ++i) {
      for (const auto& [j, value] : row(i)) band(i, j) = value;
    }
    const auto end = [&](Index k, Index reach) { return std::min<Index>(k + reach + 1, size()); };
    for (Index k = 0; k + 1 < size(); ++k) {
      const Index last = end(k, above);
      double pivot = 0;
      for (Index j = k + 1; j < last; ++j) pivot -= band(k, j);
      for (Index i = k + 1; i < end(k, below); ++i) {
        const double factor = band(i, k) /= pivot;
        if (factor == 0) continue;
        for (Index j = k + 1; j < last; ++j) band(i, j) -= factor * band(k, j);
      }
    }
    // The last row of U is zero, so y solves Lᵀ y = (0, ..., 0, 1).
    Weights y(size());
    y.back() = 1;
    for (Index k = size() - 2; k >= 0; --k) {
      for (Index i = k + 1; i < end(k, below); ++i) y[k] -= band(i, k) * y[i];
    }
    return y;
  }

  /// Returns `y` divided by its largest element if yᵀA is zero up to rounding.
  [[nodiscard]] std::optional<Weights> checked(Weights y) const {
    double largest = 0;
    for (const double weight : y) largest = std::max(largest, std::abs(weight));
    if (largest == 0) return std::nullopt;
    std::vector<double> sums(size());
    std::vector<double> sizes(size());
    for (int i = 0; i < size(); ++i) {
      y[i] /= largest;
      for (const auto& [j, value] : row(i)) {
        sums[j] += y[i] * value;
        sizes[j] += std::abs(y[i] * value);
      }
    }
    // Each element of y has accumulated the rounding errors along a path through the block.
    for (int j = 0; j < size(); ++j) {
      if (!cancels(sums[j], sizes[j], 64 * epsilon_)) return std::nullopt;
    }
    return y;
  }

  std::vector<int> rows_;
  std::vector<Index> offsets_{0};
  std::vector<Element> entries_;
  double epsilon_;
};

/// Whether each of `rows` sums to zero, and has entries only in columns for which `is_own` holds.
template <class IsOwn>
bool is_singular(const HostMatrix& a, std::span<const int> rows, const IsOwn& is_own) {
  if (rows.size() < 2) return false;
  return std::ranges::all_of(rows, [&](int row) {
    double sum = 0;
    double size = 0;
    for (Index k = a.offsets[row]; k < a.offsets[row + 1]; ++k) {
      if (a.values[k] != 0 && !is_own(a.columns[k])) return false;
      sum += a.values[k];
      size += std::abs(a.values[k]);
    }
    return cancels(sum, size, a.epsilon);
  });
}

}  // namespace

LeftNullVectors left_null_vectors(const HostMatrix& a) {
  const std::size_t rows = a.offsets.size() - 1;
  LeftNullVectors found{std::vector<int>(rows, -1), Weights(rows), {}, {}};
  std::vector<int> component_of(rows, -1);
  std::vector<int> number_of(rows, -1);
  each_component(a, [&](std::span<const int> members) {
    const int first = std::ranges::min(members);
    for (const int row : members) component_of[row] = first;
    if (!is_singular(a, members, [&](int column) { return component_of[column] == first; })) return;
    const SingularBlock block(a, first, number_of);
    const std::optional<Weights> exact = block.null_vector();
    const std::optional<Weights> y = exact ? exact : block.signs();
    if (!y) return;
    for (std::size_t i = 0; i < y->size(); ++i) {
      found.group_of[block.rows()[i]] = static_cast<int>(found.first_rows.size());
      found.weights[block.rows()[i]] = (*y)[i];
    }
    found.first_rows.push_back(first);
    found.has_only_signs.push_back(!exact);
  });
  return found;
}

}  // namespace millrace::sparse::detail
