#include "solvers/sparse/graph.hpp"

namespace millrace::sparse::detail {
namespace {

template <class To>
Array<To> to_host(const Site& site, Integers from, Index count) {
  Array<To> converted = site.array<To>(count);
  To* to = converted.get();
  site.each("millrace::convert", count, KOKKOS_LAMBDA(Index i) { to[i] = from[i]; });
  if (site.on_host()) return converted;
  const auto copy = std::make_shared<std::vector<To>>(site.download(to, count));
  return {copy, copy->data()};
}

}  // namespace

OwnGraph copy_to_host(const Site& site, const Graph& graph) {
  return {graph.rows, graph.entries, to_host<Index>(site, graph.offsets, graph.rows + 1),
          to_host<int>(site, graph.columns, graph.entries)};
}

OwnGraph symmetrise(const Site& site, const Graph& graph) {
  const Index rows = graph.rows;
  OwnGraph both{rows, 0, site.array<Index>(rows + 1), nullptr};
  const Array<Index> cursors = site.array<Index>(rows);
  Index* offsets = both.offsets.get();
  Index* next = cursors.get();

  site.each("millrace::symmetrise", rows, KOKKOS_LAMBDA(Index row) { offsets[row] = 0; });
  site.each(
      "millrace::symmetrise", rows, KOKKOS_LAMBDA(Index row) {
        Index own = 0;
        graph.neighbours(row, [&](Index column) {
          Kokkos::atomic_inc(&offsets[column]);
          ++own;
        });
        Kokkos::atomic_add(&offsets[row], own);
        next[row] = own;
      });
  both.entries = site.make_starts(offsets, rows);
  both.columns = site.array<int>(both.entries);
  int* columns = both.columns.get();
  site.each(
      "millrace::symmetrise", rows, KOKKOS_LAMBDA(Index row) {
        Index own = offsets[row];
        graph.neighbours(row, [&](Index column) {
          columns[own++] = column;
          columns[offsets[column] + Kokkos::atomic_fetch_inc(&next[column])] = row;
        });
      });
  site.fence();
  return both;
}

}  // namespace millrace::sparse::detail
