// Generates the test matrices: meshes, chains and random patterns.
#include "solvers/sparse/support/matrices.hpp"

#include <cmath>

namespace millrace::sparse::test {
namespace {

constexpr Index mesh_width = 7;

/// The columns that row `i` is tied to. Those outside the matrix are dropped later.
std::vector<Index> ties_of(Pattern pattern, Index i, Index rows, Random& random) {
  const Index across = i % mesh_width;
  const Index left = across > 0 ? i - 1 : -rows - mesh_width;
  const Index right = across + 1 < mesh_width ? i + 1 : -rows - mesh_width;
  std::vector<Index> ties;
  switch (pattern) {
    case Pattern::diagonal:
      break;
    case Pattern::five_point:
    case Pattern::renumbered_mesh:
      return {right, i + mesh_width};
    case Pattern::nine_point:
      return {right, i + mesh_width, left + mesh_width, right + mesh_width};
    case Pattern::band:
    case Pattern::upper_band:
      return {i + 1, i + random.between(2, 6)};
    case Pattern::cyclic_band:
      return {(i + 1) % rows, (i + 4) % rows};
    case Pattern::unsymmetric:
      ties.resize(random.between(0, 4));
      for (Index& tie : ties) tie = random.between(0, rows - 1);
      break;
    case Pattern::arrow:
      return {rows / 3};
    case Pattern::power_law:
      ties.resize(1 + (rows / (2 * (i + 1))));
      for (Index& tie : ties) tie = random.between(0, rows - 1);
      break;
    case Pattern::dense_block:
      ties = {i + 1};
      // More colours than a word has bits, if there are rows enough.
      for (Index j = i + 2; i >= rows / 2 && j < (rows / 2) + 70; ++j) ties.push_back(j);
      break;
    case Pattern::islands:
      if (i % 11 < 5) return {i + 1};
      break;
  }
  return ties;
}

Crs graph_of(Pattern pattern, Index rows) {
  const bool mirrors = pattern != Pattern::upper_band && pattern != Pattern::unsymmetric;
  Random random(rows);
  Entries entries;
  for (Index i = 0; i < rows; ++i) {
    entries.push_back({i, i, 1});
    for (const Index j : ties_of(pattern, i, rows, random)) {
      if (j < 0 || j >= rows) continue;
      entries.push_back({i, j, 1});
      if (mirrors) entries.push_back({j, i, 1});
    }
  }
  const Crs graph(rows, entries);
  return merged(pattern == Pattern::renumbered_mesh ? renumbered(graph) : graph);
}

}  // namespace

Crs mesh(Index nx, Index ny, double shift) {
  Entries entries;
  for (Index i = 0; i < nx * ny; ++i) {
    if (i >= ny) entries.push_back({i, i - ny, -1});
    if (i % ny > 0) entries.push_back({i, i - 1, -1});
    entries.push_back({i, i, 4 + shift});
    if ((i + 1) % ny > 0) entries.push_back({i, i + 1, -1});
    if (i + ny < nx * ny) entries.push_back({i, i + ny, -1});
  }
  return {nx * ny, entries};
}

Crs floating_mesh(Index nx, Index ny, double wind) {
  Entries entries = mesh(nx, ny).entries();
  Values sums(nx * ny);
  for (auto& [row, column, value] : entries) {
    if (column == row + 1 && (row / ny) % 3 == 0) value -= wind;
    if (column != row) sums[row] += value;
  }
  for (auto& [row, column, value] : entries) {
    if (column == row) value = -sums[row];
  }
  return {nx * ny, entries};
}

Crs side_by_side(const Crs& first, const Crs& second) {
  Entries entries = first.entries();
  for (const auto& [row, column, value] : second.entries()) {
    entries.push_back({first.rows() + row, first.rows() + column, value});
  }
  return {first.rows() + second.rows(), entries};
}

Crs chain(Index rows, double below, double diagonal, double above) {
  Entries entries;
  for (Index i = 0; i < rows; ++i) {
    if (i > 0) entries.push_back({i, i - 1, below});
    entries.push_back({i, i, diagonal});
    if (i + 1 < rows) entries.push_back({i, i + 1, above});
  }
  return {rows, entries};
}

Crs cliques(Index count) {
  Entries entries;
  for (Index i = 0; i < 4 * count; ++i) {
    const Index first = i - (i % 4);
    for (Index j = first; j < first + 4; ++j) entries.push_back({i, j, i == j ? 1 : 0.625});
    if (i < 4) continue;
    entries.push_back({i, i - 4, 0.0625});
    entries.push_back({i - 4, i, 0.0625});
  }
  return {4 * count, entries};
}

Crs skew_graph(Index rows) {
  Random random(rows);
  Entries entries;
  for (Index i = 0; i < rows; ++i) {
    entries.push_back({i, i, 1});
    for (int tie = 0; tie < 3; ++tie) {
      const Index j = (i + random.between(1, rows - 1)) % rows;
      entries.push_back({i, j, 1});
      entries.push_back({j, i, -1});
    }
  }
  return merged({rows, entries});
}

std::ostream& operator<<(std::ostream& out, Pattern pattern) {
  constexpr std::array names{"diagonal", "five_point",  "nine_point",  "renumbered_mesh",
                             "band",     "cyclic_band", "upper_band",  "unsymmetric",
                             "arrow",    "power_law",   "dense_block", "islands"};
  return out << names.at(static_cast<std::size_t>(pattern));
}

Crs dominant(Pattern pattern, Index rows, std::uint64_t seed) {
  Crs a = graph_of(pattern, rows);
  Random random(seed);
  for (Index i = 0; i < rows; ++i) {
    double sum = 0;
    for (Index k = a.offsets[i]; k < a.offsets[i + 1]; ++k) {
      const double size = static_cast<double>(random.between(1, 64)) / 64;
      a.values[k] = random.one_in(4) ? size : -size;
      sum += size;
    }
    a.values[a.position(i, i)] = random.one_in(6) ? -2 * sum : 2 * sum;
  }
  return a;
}

}  // namespace millrace::sparse::test
