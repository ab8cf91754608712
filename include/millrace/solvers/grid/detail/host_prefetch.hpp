#pragma once

#include <millrace/solvers/grid/detail/kernels.hpp>

namespace millrace::detail::grid {

/// Asks for the cells `xs` of a row in the second cache.
template <class T>
void prefetch_cells(const T* row, IntInterval xs) {
  for (Index x = xs.begin; x < xs.end; x += 64 / sizeof(T)) __builtin_prefetch(row + x, 0, 2);
}

/// The same for a row of `values`, and of the companions.
template <class T>
void prefetch_row(const Pass& pass, const Values& values, int z, int y, IntInterval xs) {
  prefetch_cells(values.row<T>(z, y), xs);
  for (int c = 0; c < pass.companions; ++c) {
    prefetch_cells(reinterpret_cast<const T*>(pass.companion[c].at(z, y, 0)), xs);
  }
}

}  // namespace millrace::detail::grid
