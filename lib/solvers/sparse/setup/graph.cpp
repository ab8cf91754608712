// Copies a sparsity pattern to the host, and makes it symmetric.
#include "solvers/sparse/setup/graph.hpp"

namespace millrace::sparse::detail {
namespace {

template <class To>
SharedBuffer<To> to_host(const HostOrDevice& where, IndexArray from, Index count) {
  SharedBuffer<To> converted = where.array<To>(count);
  To* to = converted.get();
  where.each("millrace::convert", count, KOKKOS_LAMBDA(Index i) { to[i] = from[i]; });
  if (where.on_host()) return converted;
  const auto copy = std::make_shared<std::vector<To>>(where.download(to, count));
  return {copy, copy->data()};
}

}  // namespace

OwnedGraph copy_to_host(const HostOrDevice& where, const Graph& graph) {
  return {graph.rows, graph.entries, to_host<Index>(where, graph.offsets, graph.rows + 1),
          to_host<int>(where, graph.columns, graph.entries)};
}

OwnedGraph symmetrise(const HostOrDevice& where, const Graph& graph) {
  const Index rows = graph.rows;
  OwnedGraph both{rows, 0, where.array<Index>(rows + 1), nullptr};
  const SharedBuffer<Index> cursors = where.array<Index>(rows);
  Index* offsets = both.offsets.get();
  Index* next = cursors.get();

  where.each("millrace::symmetrise", rows, KOKKOS_LAMBDA(Index row) { offsets[row] = 0; });
  where.each(
      "millrace::symmetrise", rows, KOKKOS_LAMBDA(Index row) {
        Index own = 0;
        graph.neighbours(row, [&](Index column) {
          Kokkos::atomic_inc(&offsets[column]);
          ++own;
        });
        Kokkos::atomic_add(&offsets[row], own);
        next[row] = own;
      });
  both.entries = where.exclusive_scan(offsets, rows);
  both.columns = where.array<int>(both.entries);
  int* columns = both.columns.get();
  where.each(
      "millrace::symmetrise", rows, KOKKOS_LAMBDA(Index row) {
        Index own = offsets[row];
        graph.neighbours(row, [&](Index column) {
          columns[own++] = column;
          columns[offsets[column] + Kokkos::atomic_fetch_inc(&next[column])] = row;
        });
      });
  where.fence();
  return both;
}

}  // namespace millrace::sparse::detail
