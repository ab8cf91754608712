// Builds and transforms the host matrices and vectors of the sparse tests.
#include "solvers/sparse/support/crs.hpp"

#include <map>
#include <numeric>

namespace millrace::sparse::test {

Crs::Crs(Index rows, const Entries& entries)
    : columns(rows), offsets(rows + 1), indices(entries.size()), values(entries.size()) {
  for (const Entry& entry : entries) ++offsets[entry.row + 1];
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  std::vector<Index> next = offsets;
  for (const auto& [row, column, value] : entries) {
    indices[next[row]] = column;
    values[next[row]++] = value;
  }
}

Entries Crs::entries() const {
  Entries all;
  all.reserve(values.size());
  for (Index i = 0; i < rows(); ++i) {
    for (Index k = offsets[i]; k < offsets[i + 1]; ++k) all.push_back({i, indices[k], values[k]});
  }
  return all;
}

Index Crs::position(Index row, Index column) const {
  const auto first = indices.begin();
  return std::find(first + offsets[row], first + offsets[row + 1], column) - first;
}

Crs from_dense(const std::vector<Values>& rows) {
  Entries entries;
  for (Index i = 0; i < std::ssize(rows); ++i) {
    for (Index j = 0; j < std::ssize(rows); ++j) {
      if (rows[i][j] != 0) entries.push_back({i, j, rows[i][j]});
    }
  }
  return {std::ssize(rows), entries};
}

Crs merged(const Crs& a) {
  Entries entries;
  for (Index i = 0; i < a.rows(); ++i) {
    std::map<Index, double> sums;
    for (Index k = a.offsets[i]; k < a.offsets[i + 1]; ++k) sums[a.indices[k]] += a.values[k];
    for (const auto& [column, sum] : sums) entries.push_back({i, column, sum});
  }
  return {a.rows(), entries};
}

Crs scrambled(const Crs& a, Random& random) {
  Entries entries;
  for (Entry entry : a.entries()) {
    if (random.one_in(5)) {
      entry.value /= 2;
      entries.push_back(entry);
    }
    entries.push_back(entry);
  }
  random.shuffle(entries.begin(), entries.end());
  return {a.rows(), entries};
}

Crs renumbered(const Crs& a, std::uint64_t seed) {
  std::vector<Index> numbers(a.rows());
  std::iota(numbers.begin(), numbers.end(), 0);
  Random(seed).shuffle(numbers.begin(), numbers.end());
  Entries entries = a.entries();
  for (Entry& entry : entries) entry = {numbers[entry.row], numbers[entry.column], entry.value};
  return {a.rows(), entries};
}

Crs scaled(Crs a, double factor) {
  a.values = scaled(a.values, factor);
  return a;
}

Values scaled(Values v, double factor) {
  for (double& value : v) value *= factor;
  return v;
}

Values random_values(Index count, std::uint64_t seed) {
  Random random(seed);
  Values values(count);
  for (double& value : values) value = static_cast<double>(random.between(-4096, 4096)) / 4096;
  return values;
}

Values zeros(const Crs& a) { return Values(a.rows()); }

}  // namespace millrace::sparse::test
