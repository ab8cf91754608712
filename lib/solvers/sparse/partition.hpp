#pragma once

#include "solvers/sparse/site.hpp"

namespace millrace::sparse::detail {

/// For each row a number below `count`. With one part, it has no array.
struct Partition {
  Index count = 1;
  Array<int> part_of;
};

/// A partition as kernels see it.
struct Parts {
  const int* part_of;

  explicit Parts(const Partition& partition) : part_of(partition.part_of.get()) {}
  KOKKOS_FUNCTION int operator()(Index row) const { return part_of != nullptr ? part_of[row] : 0; }
};

}  // namespace millrace::sparse::detail
