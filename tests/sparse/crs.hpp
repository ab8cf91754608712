#pragma once

/// \file
/// Matrices and vectors as the tests keep them: on the host, in doubles, which hold any float.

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

/// Nothing is checked, so that it can hold a wrong matrix too.
struct Crs {
  Crs() = default;
  /// Square. Each row has its entries in the order given, duplicates included.
  Crs(Index rows, const Entries& entries);

  [[nodiscard]] Index rows() const { return std::ssize(offsets) - 1; }
  [[nodiscard]] Entries entries() const;
  /// Where `values` has the first such entry.
  [[nodiscard]] Index position(Index row, Index column) const;
  /// In doubles, with offsets and indices of 32 bits.
  [[nodiscard]] std::size_t bytes() const { return (12 * values.size()) + (4 * offsets.size()); }

  Index columns = 0;
  std::vector<Index> offsets = {0};
  std::vector<Index> indices;
  Values values;
};

/// Without its zeros.
Crs from_dense(const std::vector<Values>& rows);
/// With sorted rows, and duplicates summed.
Crs merged(const Crs& a);
/// The same matrix, with unsorted rows, and some entries split in two of the same sign.
Crs scrambled(const Crs& a, Random& random);
/// Rows and columns take the same random numbers.
Crs renumbered(const Crs& a, std::uint64_t seed = 1);
Crs scaled(Crs a, double factor);
Values scaled(Values v, double factor);

/// Between -1 and 1, and exact as floats.
Values random_values(Index count, std::uint64_t seed = 1);
Values zeros(const Crs& a);

}  // namespace millrace::sparse::test
