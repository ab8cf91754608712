#pragma once

#include <millrace/core/detail/storage.hpp>
#include <millrace/runtime/executor.hpp>

#include "solvers/sparse/layout.hpp"

namespace millrace::sparse::detail {

/// The largest absolute values, which are infinite if a value is not finite.
struct Sizes {
  Most<double> b;
  Most<double> x;
  Most<double> b_over_diagonal;
  Most<double> diagonal_times_x;

  KOKKOS_FUNCTION void operator+=(const Sizes& other) {
    b += other.b;
    x += other.x;
    b_over_diagonal += other.b_over_diagonal;
    diagonal_times_x += other.diagonal_times_x;
  }
};

/// The loops over vectors that are in the order of a layout.
template <class T>
struct VectorKernels {
  using Users = millrace::detail::StridedArray;

  /// Without `from_x`, `x` becomes zero.
  static void load(const Site& site, const Layout& layout, const Users& from_b, const Users* from_x,
                   T* b, T* x);
  /// `y = alpha x + beta y`, which does not read `y` if `beta` is 0.
  static void store(const Site& site, const Layout& layout, const T* x, const Users& y, T alpha,
                    T beta);
  static void copy(const Site& site, Index rows, const T* from, T* to);
  /// Copies a vector that the device has, or one to it, within the executor's limit.
  static void stream(const Executor& exec, const millrace::detail::Storage& from,
                     const millrace::detail::Storage& to);

  static Sizes sizes(const Site& site, Index rows, const T* diagonal, const T* b, const T* x);
  /// The 2-norm of `v / unit`.
  static double norm(const Site& site, Index rows, const T* v, double unit);
  static double largest_change(const Site& site, Index rows, const T* before, const T* after);
  static double summed_change(const Site& site, Index rows, const T* before, const T* after);
};

}  // namespace millrace::sparse::detail
