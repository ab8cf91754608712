// Matrices and vectors as the sparse tests keep them: on the host, in doubles, which hold any
// float.
#pragma once

#include <vector>

#include "support/random.hpp"

namespace millrace::sparse::test {

using millrace::test::Random;
using Values = std::vector<double>;

struct Entry {
  Index row;
  Index column;
  double value;
};
using Entries = std::vector<Entry>;

/// A matrix in compressed row storage. It checks nothing, so it can hold an invalid matrix too.
struct Crs {
  Crs() = default;
  /// A square matrix. Each row has its entries in the order given, duplicates included.
  Crs(Index rows, const Entries& entries);

  [[nodiscard]] Index rows() const { return std::ssize(offsets) - 1; }
  [[nodiscard]] Entries entries() const;
  /// The index in `values` of the first entry at this row and column.
  [[nodiscard]] Index position(Index row, Index column) const;
  /// The size with values as doubles, and with offsets and indices of 32 bits.
  [[nodiscard]] std::size_t bytes() const { return (12 * values.size()) + (4 * offsets.size()); }

  Index columns = 0;
  std::vector<Index> offsets = {0};
  std::vector<Index> indices;
  Values values;
};

/// The non-zero entries of a dense matrix.
Crs from_dense(const std::vector<Values>& rows);
/// The same matrix with sorted rows, and with duplicates summed.
Crs merged(const Crs& a);
/// The same matrix, with unsorted rows, and some entries split in two of the same sign.
Crs scrambled(const Crs& a, Random& random);
/// The matrix with the same random permutation of its rows and its columns.
Crs renumbered(const Crs& a, std::uint64_t seed = 1);
Crs scaled(Crs a, double factor);
Values scaled(Values v, double factor);

/// Random values between -1 and 1 that are exact as floats.
Values random_values(Index count, std::uint64_t seed = 1);
Values zeros(const Crs& a);

}  // namespace millrace::sparse::test
