// Type-erased views of a CRS matrix and its sparsity pattern, and partitions of its rows.
#pragma once

#include <cstdint>
#include <millrace/core/detail/strided_array.hpp>

#include "solvers/sparse/site.hpp"

namespace millrace::sparse::detail {

/// An array of 32-bit or 64-bit integers. A negative 32-bit value reads as a large positive one.
struct Integers {
  const void* data = nullptr;
  bool wide = false;

  KOKKOS_FUNCTION Index operator[](Index i) const {
    return wide ? static_cast<const Index*>(data)[i] : static_cast<const std::uint32_t*>(data)[i];
  }
};

/// The sparsity pattern of a square matrix. It does not own its arrays.
struct Graph {
  Index rows = 0;
  Index entries = 0;
  Integers offsets;
  Integers columns;

  [[nodiscard]] KOKKOS_FUNCTION Index length(Index row) const {
    return offsets[row + 1] - offsets[row];
  }
  /// Calls `visit` with the column of each off-diagonal entry of `row`.
  template <class Visit>
  KOKKOS_FUNCTION void neighbours(Index row, const Visit& visit) const {
    const Index end = offsets[row + 1];
    for (Index k = offsets[row]; k < end; ++k) {
      const Index column = columns[k];
      if (column != row) visit(column);
    }
  }
};

template <class T>
struct Crs : Graph {
  const T* values = nullptr;
};

/// A matrix whose value type is erased, in memory that the solver's kernels can access.
struct MatrixAt {
  using StridedArray = millrace::detail::StridedArray;

  Graph graph;
  const void* values;

  MatrixAt(Index rows, const StridedArray& offsets, const StridedArray& indices,
           const StridedArray& numbers)
      : graph{rows,
              indices.extents[0],
              {offsets.data, offsets.element_bytes == sizeof(Index)},
              {indices.data, indices.element_bytes == sizeof(Index)}},
        values(numbers.data) {}

  template <class T>
  [[nodiscard]] Crs<T> as() const {
    return {graph, static_cast<const T*>(values)};
  }
};

struct OwnGraph {
  Index rows = 0;
  Index entries = 0;
  Array<Index> offsets;
  Array<int> columns;

  [[nodiscard]] Graph graph() const {
    return {rows, entries, {offsets.get(), true}, {columns.get(), false}};
  }
};

OwnGraph copy_to_host(const Site& where, const Graph& graph);
/// Returns the off-diagonal pattern of A + Aᵀ. A row is unsorted, and may have duplicates.
OwnGraph symmetrise(const Site& where, const Graph& graph);

/// Assigns each row a part number below `count`. With only one part, `part_of` may be null.
struct Partition {
  Index count = 1;
  Array<int> part_of;
};

/// A non-owning view of a `Partition`, which kernels can capture.
struct Parts {
  const int* part_of;

  explicit Parts(const Partition& partition) : part_of(partition.part_of.get()) {}
  KOKKOS_FUNCTION int operator()(Index row) const { return part_of != nullptr ? part_of[row] : 0; }
};

/// A bijective hash, in which each bit of the result depends on all bits of `value`.
KOKKOS_INLINE_FUNCTION std::uint64_t scramble(std::uint64_t value) {
  constexpr std::uint64_t odd = 0x9E3779B97F4A7C15U;
  value = (value + 1) * odd;
  value = (value ^ (value >> 32U)) * odd;
  value = (value ^ (value >> 29U)) * odd;
  return value ^ (value >> 32U);
}

}  // namespace millrace::sparse::detail
