// Operations on the solver's vectors, which are stored in the order of a `RowPermutation`.
#pragma once

#include <millrace/core/detail/storage.hpp>
#include <millrace/runtime/executor.hpp>
#include <millrace/solvers/detail/cg_steps.hpp>

#include "solvers/sparse/setup/row_permutation.hpp"

namespace millrace::sparse::detail {

/// A non-owning view of a user's vector with any stride, which kernels can capture.
template <class T>
struct StridedVector {
  T* data = nullptr;
  Index stride = 0;

  StridedVector() = default;
  explicit StridedVector(const millrace::detail::StridedArray& array)
      : data(reinterpret_cast<T*>(array.data)), stride(array.strides[0] / array.element_bytes) {}
  KOKKOS_FUNCTION T& operator[](Index row) const { return data[row * stride]; }
};

/// The largest absolute value in each of several vectors, or infinity if a value is not finite.
struct Magnitudes {
  MaxValue<double> b;
  MaxValue<double> x;
  MaxValue<double> b_over_diagonal;
  MaxValue<double> diagonal_times_x;
  /// It is 1 if the diagonal entries do not all have the same absolute value.
  MaxValue<int> diagonal_varies;

  KOKKOS_FUNCTION void operator+=(const Magnitudes& other) {
    b += other.b;
    x += other.x;
    b_over_diagonal += other.b_over_diagonal;
    diagonal_times_x += other.diagonal_times_x;
    diagonal_varies += other.diagonal_varies;
  }
};

template <class T>
struct VectorKernels {
  using Users = millrace::detail::StridedArray;

  /// Copies the user's vectors into `b` and `x`. If `from_x` is null, `x` becomes zero.
  static void load(const HostOrDevice& where, const RowPermutation& perm, const Users& from_b,
                   const Users* from_x, T* b, T* x);
  /// Computes `y = alpha x + beta y` in the user's order. It does not read `y` if `beta` is 0.
  static void store(const HostOrDevice& where, const RowPermutation& perm, const T* x,
                    const Users& y, T alpha, T beta);
  static void copy(const HostOrDevice& where, Index rows, const T* from, T* to);
  /// Copies a vector between the host and the device, within the executor's memory limit.
  static void stream(const Executor& exec, const millrace::detail::Storage& from,
                     const millrace::detail::Storage& to);

  static Magnitudes sizes(const HostOrDevice& where, Index rows, const T* diagonal, const T* b,
                          const T* x);
  /// Returns the norms of `v / unit` and of `D⁻¹ v / scaled_unit`, where D is `diagonal`.
  static Norms norms(const HostOrDevice& where, Index rows, const T* v, const T* diagonal,
                     double unit, double scaled_unit);
  static double largest_change(const HostOrDevice& where, Index rows, const T* before,
                               const T* after);
  static double summed_change(const HostOrDevice& where, Index rows, const T* before,
                              const T* after);
};

}  // namespace millrace::sparse::detail
