#pragma once

#include <millrace/core/detail/storage.hpp>
#include <millrace/runtime/executor.hpp>
#include <millrace/solvers/sparse/detail/krylov.hpp>

#include "solvers/sparse/layout.hpp"

namespace millrace::sparse::detail {

/// A vector of the user's, with any stride, as kernels see it.
template <class T>
struct UsersVector {
  T* data = nullptr;
  Index stride = 0;

  UsersVector() = default;
  explicit UsersVector(const millrace::detail::StridedArray& array)
      : data(reinterpret_cast<T*>(array.data)), stride(array.strides[0] / array.element_bytes) {}
  KOKKOS_FUNCTION T& operator[](Index row) const { return data[row * stride]; }
};

/// The largest absolute values, which are infinite if a value is not finite.
struct Sizes {
  Most<double> b;
  Most<double> x;
  Most<double> b_over_diagonal;
  Most<double> diagonal_times_x;
  /// 1 if two diagonal entries differ in size.
  Most<int> diagonal_varies;

  KOKKOS_FUNCTION void operator+=(const Sizes& other) {
    b += other.b;
    x += other.x;
    b_over_diagonal += other.b_over_diagonal;
    diagonal_times_x += other.diagonal_times_x;
    diagonal_varies += other.diagonal_varies;
  }
};

/// The loops over vectors that are in the order of a layout.
template <class T>
struct VectorKernels {
  using Users = millrace::detail::StridedArray;

  /// Without `from_x`, `x` becomes zero.
  static void load(const Site& where, const Layout& perm, const Users& from_b, const Users* from_x,
                   T* b, T* x);
  /// `y = alpha x + beta y`, which does not read `y` if `beta` is 0.
  static void store(const Site& where, const Layout& perm, const T* x, const Users& y, T alpha,
                    T beta);
  static void copy(const Site& where, Index rows, const T* from, T* to);
  /// Copies a vector that the device has, or one to it, within the executor's limit.
  static void stream(const Executor& exec, const millrace::detail::Storage& from,
                     const millrace::detail::Storage& to);

  static Sizes sizes(const Site& where, Index rows, const T* diagonal, const T* b, const T* x);
  /// Those of `v`, over the two units.
  static Norms norms(const Site& where, Index rows, const T* v, const T* diagonal, double unit,
                     double scaled_unit);
  static double largest_change(const Site& where, Index rows, const T* before, const T* after);
  static double summed_change(const Site& where, Index rows, const T* before, const T* after);
};

}  // namespace millrace::sparse::detail
