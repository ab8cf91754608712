// Assembles Matrix Market entries into compressed rows, and rejects matrices that no method takes.
#include "solve/matrix_file.hpp"

#include <fmt/core.h>

#include <cmath>
#include <numeric>
#include <span>
#include <stdexcept>
#include <utility>

#include "common/field/host_memory_check.hpp"
#include "common/io/throw_error.hpp"

namespace millrace::linear {
namespace {

void require_square(const MarketFile& file) {
  const Index rows = file.header().rows;
  const Index columns = file.header().columns;
  if (rows == columns) return;
  file.throw_size_error(fmt::format("the matrix is {} x {}, which is not square: row {} {}", rows,
                                    columns, std::min(rows, columns) + 1,
                                    rows < columns ? "is missing" : "has no diagonal entry"));
}

/// Finds a row with no diagonal, given more rows than entries. It allocates by entries, not by
/// rows.
Index first_without_diagonal(std::span<const Entry> entries) {
  std::vector<bool> has_one(entries.size());
  for (const Entry& entry : entries) {
    if (entry.row == entry.column && entry.row < std::ssize(has_one)) has_one[entry.row] = true;
  }
  return std::find(has_one.begin(), has_one.end(), false) - has_one.begin();
}

/// Mirroring would double a matrix that is written out in full under a symmetric banner.
void require_one_triangle(std::span<const Entry> entries) {
  const auto is_lower = [](const Entry& entry) { return entry.row > entry.column; };
  if (std::ranges::none_of(entries, is_lower)) return;
  std::vector<std::pair<int, int>> mirrored;
  for (const Entry& entry : entries) {
    if (entry.row < entry.column) mirrored.emplace_back(entry.column, entry.row);
  }
  std::ranges::sort(mirrored);
  for (const Entry& entry : entries) {
    if (!std::ranges::binary_search(mirrored, std::pair(entry.row, entry.column))) continue;
    apps::throw_error(
        "both ({0}, {1}) and ({1}, {0}) are listed, though the banner makes one the mirror of the "
        "other; list one triangle, or call the matrix 'general'",
        entry.row + 1, entry.column + 1);
  }
}

Matrix group_by_row(std::vector<Entry> entries, const MarketHeader& header) {
  const auto for_each_entry = [&](const auto& visit) {
    for (const auto& [row, column, value] : entries) {
      visit(row, column, value);
      if (header.symmetry == Symmetry::general || row == column) continue;
      visit(column, row, header.symmetry == Symmetry::skew ? -value : value);
    }
  };
  std::vector<Index> next(header.rows + 1);
  for_each_entry([&](int row, int, double) { ++next[row + 1]; });
  std::partial_sum(next.begin(), next.end(), next.begin());
  const Index total = next.back();
  if (total > largest_count) {
    apps::throw_error("the mirrored matrix has {} entries, but at most {} are read", total,
                      largest_count);
  }
  apps::require_memory(static_cast<double>((entries.size() * sizeof(Entry)) +
                                           (total * (sizeof(int) + sizeof(double)))),
                       "the matrix needs");

  Matrix a{{next.begin(), next.end()}, std::vector<int>(total), std::vector<double>(total)};
  for_each_entry([&](int row, int column, double value) {
    const Index place = next[row]++;
    a.columns[place] = column;
    a.values[place] = value;
  });
  return a;
}

/// Sorts each row, and sums its duplicates in an order that does not depend on the file's order.
void merge_rows(Matrix& a) {
  std::vector<std::pair<int, double>> cells;
  int kept = 0;
  for (Index row = 0; row < a.rows(); ++row) {
    cells.clear();
    for (int k = a.offsets[row]; k < a.offsets[row + 1]; ++k) {
      cells.emplace_back(a.columns[k], a.values[k]);
    }
    std::ranges::sort(cells);
    a.offsets[row] = kept;
    for (const auto& [column, value] : cells) {
      if (kept == a.offsets[row] || a.columns[kept - 1] != column) {
        a.columns[kept] = column;
        a.values[kept++] = value;
        continue;
      }
      a.values[kept - 1] += value;
      if (!std::isfinite(a.values[kept - 1])) {
        apps::throw_error("the sum of the entries at row {}, column {} is not finite", row + 1,
                          column + 1);
      }
    }
  }
  a.offsets.back() = kept;
  a.columns.resize(kept);
  a.values.resize(kept);
}

std::string lack_of_diagonal(Index row) {
  return fmt::format("the diagonal entry of row {} is missing or zero", row + 1);
}

Matrix assemble(std::vector<Entry> entries, const MarketHeader& header) {
  if (header.symmetry != Symmetry::general) require_one_triangle(entries);
  Matrix a = group_by_row(std::move(entries), header);
  merge_rows(a);
  for (Index row = 0; row < a.rows(); ++row) {
    if (a.at(row, row) == 0) throw std::runtime_error(lack_of_diagonal(row));
  }
  return a;
}

}  // namespace

Matrix read_matrix(MarketFile file) {
  require_square(file);
  std::vector<Entry> entries = file.read_entries();
  const Index rows = file.header().rows;
  // The header's number of rows is trusted for an allocation only if there are as many entries.
  if (std::ssize(entries) < rows) {
    file.throw_size_error(fmt::format("{} rows have only {} entries: {}", rows, entries.size(),
                                      lack_of_diagonal(first_without_diagonal(entries))));
  }
  try {
    return assemble(std::move(entries), file.header());
  } catch (const std::runtime_error& error) {
    apps::throw_error("{}: {}", file.name(), error.what());
  }
}

}  // namespace millrace::linear
