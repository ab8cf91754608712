#pragma once

/// \file
/// Relaxation as a preconditioner, with the interface of Kokkos Kernels.

#include <KokkosSparse_Preconditioner.hpp>
#include <millrace/solvers/sparse/solver.hpp>

namespace millrace::sparse {
namespace detail {

template <crs_matrix M>
class TypedCgSteps;

}  // namespace detail

/// Applies a fixed number of exact sweeps from zero, for `cg` and for Kokkos Kernels' `gmres`. It
/// is ready once it is constructed, and follows changes of the matrix as a `Solver` does.
template <crs_matrix M>
class Preconditioner final : public KokkosSparse::Experimental::Preconditioner<M> {
  using T = typename M::non_const_value_type;
  using Where = Kokkos::Device<typename M::execution_space, typename M::memory_space>;

 public:
  /// \throws ArgumentError as a `Solver` does, or if `sweeps` is below 1.
  Preconditioner(const Executor& exec, const M& a,
                 const Relaxation& relaxation = {.sweep = Sweep::symmetric}, Index sweeps = 1,
                 const SetUp& set_up = {})
      : a_(a),
        sweeps_(sweeps),
        symmetric_(relaxation.method == Method::jacobi || relaxation.sweep == Sweep::symmetric),
        impl_(exec.context(), detail::erase(a), relaxation, set_up) {
    if (sweeps < 1) throw ArgumentError("a preconditioner needs at least 1 sweep");
  }

  /// Computes `y = alpha M x + beta y`, after a fence of the default instance of the matrix's
  /// space.
  /// \throws ArgumentError if `mode` asks for the transpose.
  void apply(const Kokkos::View<const T*, Where>& x, const Kokkos::View<T*, Where>& y,
             const char* mode = "N", T alpha = 1, T beta = 0) const override {
    if (*mode != 'N' && *mode != 'n') throw ArgumentError("a preconditioner has no transpose");
    typename M::execution_space().fence("millrace::precondition");
    impl_.apply(detail::erase(x), detail::erase(y), sweeps_, alpha, beta);
  }

  /// The same where `x` or `y` is a millrace View.
  template <vector_of<T> X, writable_vector_of<T> Y>
    requires(millrace_view<X> || millrace_view<Y>)
  void apply(const X& x, const Y& y, const char* mode = "N", T alpha = 1, T beta = 0) const {
    apply(lend(x).view(), lend(y).view(), mode, alpha, beta);
  }

  /// Adopts the current values of the matrix.
  void compute() override { impl_.update(detail::erase(a_)); }

  /// Repeats the whole set-up for the current graph and values of the matrix.
  void initialize() override { impl_.rebuild(detail::erase(a_)); }
  /// Repeats the whole set-up for another matrix, which may have any size.
  void initialize(const M& a) {
    impl_.rebuild(detail::erase(a));
    a_ = a;
  }

  void setParameters() override {}
  [[nodiscard]] bool isInitialized() const override { return true; }
  [[nodiscard]] bool isComputed() const override { return true; }

  /// Whether the preconditioner is symmetric for a symmetric matrix, as `cg` requires.
  [[nodiscard]] bool is_symmetric() const { return symmetric_; }
  [[nodiscard]] Summary summary() const { return impl_.summary(); }

 private:
  friend class detail::TypedCgSteps<M>;

  void apply_unchecked(const Kokkos::View<const T*, Where>& x,
                       const Kokkos::View<T*, Where>& y) const {
    typename M::execution_space().fence("millrace::precondition");
    impl_.apply_unchecked(detail::erase(x), detail::erase(y), sweeps_);
  }

  M a_;
  Index sweeps_;
  bool symmetric_;
  /// It is mutable because `apply`, which the base class declares const, changes its work vectors.
  mutable detail::SparseSolverImpl impl_;
};

}  // namespace millrace::sparse
