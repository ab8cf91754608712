#pragma once

/// \file
/// A multigrid cycle as a preconditioner, with the interface of Kokkos Kernels.

#include <KokkosSparse_Preconditioner.hpp>
#include <millrace/solvers/grid/multigrid_preconditioner.hpp>
#include <millrace/solvers/sparse/concepts.hpp>
namespace millrace::sparse {

/// For `cg` and for Kokkos Kernels' `gmres`, on a matrix whose rows are the unknowns of a grid, in
/// the order in which the field stores them.
template <crs_matrix M>
class MultigridPreconditioner final : public KokkosSparse::Experimental::Preconditioner<M> {
  using T = typename M::non_const_value_type;
  using Where = Kokkos::Device<typename M::execution_space, typename M::memory_space>;

 public:
  /// It takes the arguments of `millrace::MultigridPreconditioner`.
  template <grid_field Field, class Problem>
  MultigridPreconditioner(const Executor& exec, const Field& field,
                          const Multigrid<Problem>& method, const GridOptions& options = {})
      : cycle_(exec, field, method, options) {}

  /// Computes `y = alpha M x + beta y`, after a fence of the default instance of the matrix's
  /// space. The cycle is symmetric, so `mode` does not matter.
  void apply(const Kokkos::View<const T*, Where>& x, const Kokkos::View<T*, Where>& y,
             const char* /*mode*/ = "N", T alpha = 1, T beta = 0) const override {
    typename M::execution_space().fence("millrace::precondition");
    cycle_(x, y, alpha, beta);
  }

  /// Both adopt the current values of the coefficients.
  void compute() override { cycle_.update(); }
  void initialize() override { cycle_.update(); }

  void setParameters() override {}
  [[nodiscard]] bool isInitialized() const override { return true; }
  [[nodiscard]] bool isComputed() const override { return true; }

 private:
  millrace::MultigridPreconditioner cycle_;
};

}  // namespace millrace::sparse
