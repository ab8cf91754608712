// Type-erased views of a CRS matrix and its sparsity pattern, and partitions of its rows.
#pragma once

#include <cstdint>
#include <millrace/core/detail/strided_array.hpp>

#include "solvers/sparse/host_or_device.hpp"

namespace millrace::sparse::detail {

/// An array of 32-bit or 64-bit integers. A negative 32-bit value reads as a large positive one.
struct IndexArray {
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
  IndexArray offsets;
  IndexArray columns;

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
struct ErasedCrs {
  using StridedArray = millrace::detail::StridedArray;

  Graph graph;
  const void* values;

  ErasedCrs(Index rows, const StridedArray& offsets, const StridedArray& indices,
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

struct OwnedGraph {
  Index rows = 0;
  Index entries = 0;
  SharedBuffer<Index> offsets;
  SharedBuffer<int> columns;

  [[nodiscard]] Graph graph() const {
    return {rows, entries, {offsets.get(), true}, {columns.get(), false}};
  }
};

OwnedGraph copy_to_host(const HostOrDevice& where, const Graph& graph);
/// Returns the off-diagonal pattern of A + Aᵀ. A row is unsorted, and may have duplicates.
OwnedGraph symmetrise(const HostOrDevice& where, const Graph& graph);

/// Assigns each row a part number below `count`. With only one part, `part_of` may be null.
struct Partition {
  Index count = 1;
  SharedBuffer<int> part_of;
};

/// A non-owning view of a `Partition`, which kernels can capture.
struct PartitionView {
  const int* part_of;

  explicit PartitionView(const Partition& partition) : part_of(partition.part_of.get()) {}
  KOKKOS_FUNCTION int operator()(Index row) const { return part_of != nullptr ? part_of[row] : 0; }
};

/// A bijective hash, in which each bit of the result depends on all bits of `value`.
KOKKOS_INLINE_FUNCTION std::uint64_t hash64(std::uint64_t value) {
  constexpr std::uint64_t odd = 0x9E3779B97F4A7C15U;
  value = (value + 1) * odd;
  value = (value ^ (value >> 32U)) * odd;
  value = (value ^ (value >> 29U)) * odd;
  return value ^ (value >> 32U);
}

}  // namespace millrace::sparse::detail
