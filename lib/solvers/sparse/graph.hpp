#pragma once

#include <cstdint>
#include <millrace/core/detail/strided_array.hpp>

#include "solvers/sparse/site.hpp"

namespace millrace::sparse::detail {

/// Integers of 32 or 64 bits. A negative one of 32 reads as too large.
struct Integers {
  const void* data = nullptr;
  bool wide = false;

  KOKKOS_FUNCTION Index operator[](Index i) const {
    return wide ? static_cast<const Index*>(data)[i] : static_cast<const std::uint32_t*>(data)[i];
  }
};

/// The pattern of a square matrix, in the memory of a site.
struct Graph {
  Index rows = 0;
  Index entries = 0;
  Integers offsets;
  Integers columns;

  [[nodiscard]] KOKKOS_FUNCTION Index length(Index row) const {
    return offsets[row + 1] - offsets[row];
  }
  /// Calls `visit` with each column of `row` but its own.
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

/// The three arrays of a matrix, at a site.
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

/// A graph that owns its arrays.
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
/// Each entry and its mirror image, in no fixed order.
OwnGraph symmetrise(const Site& where, const Graph& graph);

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

/// One to one, and each bit of the result depends on all of `value`.
KOKKOS_INLINE_FUNCTION std::uint64_t scramble(std::uint64_t value) {
  constexpr std::uint64_t odd = 0x9E3779B97F4A7C15U;
  value = (value + 1) * odd;
  value = (value ^ (value >> 32U)) * odd;
  value = (value ^ (value >> 29U)) * odd;
  return value ^ (value >> 32U);
}

}  // namespace millrace::sparse::detail
