#pragma once

#include <KokkosSparse_Preconditioner.hpp>
#include <millrace/solvers/sparse/solver.hpp>

namespace millrace::sparse {

/// A fixed number of exact sweeps from zero, for `cg` and for Kokkos Kernels' `gmres`.
/// It is ready when it is made.
template <crs_matrix M>
class Preconditioner final : public KokkosSparse::Experimental::Preconditioner<M> {
  using T = typename M::non_const_value_type;
  using Where = Kokkos::Device<typename M::execution_space, typename M::memory_space>;

 public:
  /// \throws ArgumentError as a `Solver` does, or if `sweeps` is below 1.
  Preconditioner(const Executor& exec, const M& a,
                 const Relaxation& relaxation = {.sweep = Sweep::symmetric}, Index sweeps = 1)
      : a_(a),
        sweeps_(sweeps),
        symmetric_(relaxation.method == Method::jacobi || relaxation.sweep == Sweep::symmetric),
        solver_(exec, a, relaxation) {
    if (sweeps < 1) throw ArgumentError("a preconditioner needs at least 1 sweep");
  }

  /// `y = alpha M x + beta y`, after the work on the default instance of the matrix's space.
  /// \throws ArgumentError if `mode` asks for the transpose.
  void apply(const Kokkos::View<const T*, Where>& x, const Kokkos::View<T*, Where>& y,
             const char* mode = "N", T alpha = 1, T beta = 0) const override {
    if (*mode != 'N' && *mode != 'n') throw ArgumentError("a preconditioner has no transpose");
    typename M::execution_space().fence("millrace::precondition");
    solver_.apply(x, y, sweeps_, alpha, beta);
  }

  /// Takes the values that the matrix has now.
  void compute() override { solver_.update(a_); }

  void setParameters() override {}
  void initialize() override {}
  [[nodiscard]] bool isInitialized() const override { return true; }
  [[nodiscard]] bool isComputed() const override { return true; }

  /// Whether it is symmetric for a symmetric matrix, as `cg` needs.
  [[nodiscard]] bool is_symmetric() const { return symmetric_; }
  [[nodiscard]] Summary summary() const { return solver_.summary(); }

 private:
  M a_;
  Index sweeps_;
  bool symmetric_;
  /// Its work vectors change in `apply`, which the interface makes const.
  mutable Solver<T> solver_;
};

}  // namespace millrace::sparse
