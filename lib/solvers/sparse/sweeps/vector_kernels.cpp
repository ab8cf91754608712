// The kernels that reorder, copy and measure the vectors of a sparse solver.
#include "solvers/sparse/sweeps/vector_kernels.hpp"

#include <millrace/loops/parallel_for.hpp>
#include <millrace/solvers/detail/magnitudes.hpp>

namespace millrace::sparse::detail {

template <class T>
struct CopyElement {
  Window<const T, 1> from;
  Window<WriteOnly<T>, 1> to;

  KOKKOS_FUNCTION void operator()(Index i) const { to(i) = from(i); }
};

template <class T>
void VectorKernels<T>::load(const HostOrDevice& where, const RowPermutation& perm,
                            const Users& from_b, const Users* from_x, T* b, T* x) {
  const int* row_at = perm.row_at.get();
  const StridedVector<T> users_b(from_b);
  const StridedVector<T> users_x =
      from_x != nullptr ? StridedVector<T>(*from_x) : StridedVector<T>();
  where.each(
      "millrace::load", perm.rows, KOKKOS_LAMBDA(Index at) {
        const int row = row_at[at];
        const T start = users_x.data != nullptr ? users_x[row] : 0;
        b[at] = users_b[row];
        x[at] = start;
      });
}

template <class T>
void VectorKernels<T>::store(const HostOrDevice& where, const RowPermutation& perm, const T* x,
                             const Users& y, T alpha, T beta) {
  const int* position_of = perm.position_of.get();
  const StridedVector<T> to(y);
  where.each(
      "millrace::store", perm.rows, KOKKOS_LAMBDA(Index row) {
        const T value = alpha * x[position_of[row]];
        to[row] = beta == 0 ? value : value + (beta * to[row]);
      });
}

template <class T>
void VectorKernels<T>::copy(const HostOrDevice& where, Index rows, const T* from, T* to) {
  where.each("millrace::copy", rows, KOKKOS_LAMBDA(Index at) { to[at] = from[at]; }, 16384);
}

template <class T>
void VectorKernels<T>::stream(const Executor& exec, const millrace::detail::Storage& from,
                              const millrace::detail::Storage& to) {
  const CopyElement<T> copy{{from, {}, {Direction::to}}, {to, {}, {Direction::from}}};
  HostOrDevice(exec.context().instance).with_range(from.array.extents[0], [&](const auto& range) {
    parallel_for_chunked(exec, "millrace::copy_vector", range, copy);
  });
  exec.fence();
}

template <class T>
Magnitudes VectorKernels<T>::sizes(const HostOrDevice& where, Index rows, const T* diagonal,
                                   const T* b, const T* x) {
  return where.reduce<Magnitudes>(
      "millrace::sizes", rows, KOKKOS_LAMBDA(Index at, Magnitudes & sizes) {
        const double own = diagonal[at];
        sizes.b.add(abs_or_inf(b[at]));
        sizes.x.add(abs_or_inf(x[at]));
        sizes.b_over_diagonal.add(abs_or_inf(b[at] / own));
        sizes.diagonal_times_x.add(abs_or_inf(own * x[at]));
        sizes.diagonal_varies.add(abs_or_inf(own) != abs_or_inf(diagonal[0]) ? 1 : 0);
      });
}

template <class T>
Norms VectorKernels<T>::norms(const HostOrDevice& where, Index rows, const T* v, const T* diagonal,
                              double unit, double scaled_unit) {
  const auto sums =
      where.sum<SquareSums>(rows, SquareTerm<T>{v, diagonal, 1 / unit, 1 / scaled_unit});
  return {std::sqrt(sums.plain), std::sqrt(sums.scaled)};
}

template <class T>
double VectorKernels<T>::largest_change(const HostOrDevice& where, Index rows, const T* before,
                                        const T* after) {
  const auto change = KOKKOS_LAMBDA(Index at, MaxValue<double> & most) {
    most.add(abs_or_inf(after[at] - before[at]));
  };
  return where.reduce<MaxValue<double>>("millrace::change", rows, change).value;
}

template <class T>
double VectorKernels<T>::summed_change(const HostOrDevice& where, Index rows, const T* before,
                                       const T* after) {
  return where.sum(rows, KOKKOS_LAMBDA(Index at) { return abs_or_inf(after[at] - before[at]); });
}

template struct VectorKernels<float>;
template struct VectorKernels<double>;

}  // namespace millrace::sparse::detail
