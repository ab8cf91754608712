#pragma once

/// \file
/// Software prefetching of a tile's rows on a CPU.

#include <millrace/solvers/grid/detail/kernels.hpp>

namespace millrace::detail::grid {

/// Prefetches the cells `xs` of a row into the L2 cache.
template <class T>
void prefetch_cells(const T* row, IntInterval xs) {
  for (Index x = xs.begin; x < xs.end; x += 64 / sizeof(T)) __builtin_prefetch(row + x, 0, 2);
}

/// Does the same for one row of `values`, and for that row of each array in `args.prefetched`.
template <class T>
void prefetch_row(const KernelArgs& args, const FieldRef& values, int z, int y, IntInterval xs) {
  prefetch_cells(values.row<T>(z, y), xs);
  for (int c = 0; c < args.prefetched_count; ++c) {
    prefetch_cells(reinterpret_cast<const T*>(args.prefetched[c].at(z, y, 0)), xs);
  }
}

}  // namespace millrace::detail::grid
