#pragma once

/// \file
/// Preconditioned conjugate gradients for a `KokkosSparse::CrsMatrix`.

#include <KokkosSparse_spmv.hpp>
#include <cmath>
#include <millrace/runtime/detail/map_operations.hpp>
#include <millrace/solvers/detail/vector_cg_steps.hpp>
#include <millrace/solvers/sparse/preconditioner.hpp>
#include <utility>

namespace millrace::sparse {
namespace detail {

/// Extracts the diagonal. A zero becomes infinity, which leaves its row out of the scaled residual.
template <class M>
struct TakeDiagonal {
  using T = typename M::non_const_value_type;
  M a;
  T* diagonal;

  KOKKOS_FUNCTION void operator()(Index row) const {
    T sum = 0;
    for (auto k = a.graph.row_map(row); k < a.graph.row_map(row + 1); ++k) {
      if (a.graph.entries(k) == row) sum += a.values(k);
    }
    diagonal[row] = sum != 0 ? sum : static_cast<T>(HUGE_VAL);
  }
};

template <crs_matrix M>
using DeviceOf = Kokkos::Device<typename M::execution_space, typename M::memory_space>;

/// The steps of conjugate gradients for one type of matrix.
template <crs_matrix M>
class TypedCgSteps final : public VectorCgSteps<typename M::non_const_value_type, DeviceOf<M>> {
  using T = typename M::non_const_value_type;
  using Vector = Kokkos::View<T*, DeviceOf<M>>;
  using ConstVector = Kokkos::View<const T*, DeviceOf<M>>;
  using Base = KokkosSparse::Experimental::Preconditioner<M>;

 public:
  TypedCgSteps(M a, const T* b, T* x, const Base& preconditioner)
      : VectorCgSteps<T, DeviceOf<M>>(b, x, a.numRows()),
        a_(std::move(a)),
        preconditioner_(&preconditioner),
        own_(dynamic_cast<const Preconditioner<M>*>(&preconditioner)) {
    Kokkos::parallel_for("millrace::diagonal", this->rows(),
                         TakeDiagonal<M>{a_, this->diagonal().data()});
  }

 private:
  void multiply(const ConstVector& v, const Vector& product) override {
    KokkosSparse::spmv(this->space(), &handle_, "N", T{1}, a_, v, T{0}, product);
  }
  void apply_preconditioner(const ConstVector& r, const Vector& z) override {
    // The matrix cannot change during a solve, so only the first call need look for changes.
    if (own_ != nullptr && std::exchange(has_preconditioned_, true)) {
      own_->apply_unchecked(r, z);
    } else {
      preconditioner_->apply(r, z);
    }
  }

  M a_;
  const Base* preconditioner_;
  /// The same preconditioner if it is millrace's own, and otherwise null.
  const Preconditioner<M>* own_;
  bool has_preconditioned_ = false;
  KokkosSparse::SPMVHandle<typename M::execution_space, M, ConstVector, Vector> handle_;
};

}  // namespace detail

/// Solves A x = b for a symmetric, definite matrix by preconditioned conjugate gradients, starting
/// from `x`. Like Kokkos Kernels' `gmres`, it runs on the default instance of the matrix's space,
/// where `b` and `x` must be. The report counts iterations as sweeps. The schedule and the chunk
/// lengths in `options` are ignored.
///
/// If the solve does not converge, `x` is the iterate with the lowest measure. After a limit or a
/// stop it is the latest iterate instead if the tolerance is 0, or if none improved on the start.
/// \throws ArgumentError, and changes nothing, if the sizes or options are wrong, the input is not
/// finite, a region holds a copy of it, the problem has no solution, or `preconditioner` is a
/// `Preconditioner` that is not symmetric.
template <crs_matrix M, vector_of<typename M::non_const_value_type> B,
          writable_vector_of<typename M::non_const_value_type> X>
[[nodiscard]] SolveReport cg(const M& a, const B& b, const X& x,
                             const KokkosSparse::Experimental::Preconditioner<M>& preconditioner,
                             const SolveOptions& options = {}) {
  static_assert(std::same_as<typename B::memory_space, typename M::memory_space> &&
                    std::same_as<typename X::memory_space, typename M::memory_space>,
                "millrace: cg needs b and x in the memory space of the matrix");
  detail::check_sizes(a.numRows(), a.numCols(), b.size(), x.size());
  const auto* own = dynamic_cast<const Preconditioner<M>*>(&preconditioner);
  const auto lent_b = lend(b);
  const auto lent_x = lend(x);
  detail::check_cg_vectors(detail::erase(b), detail::erase(x));
  if (own != nullptr && !own->is_symmetric()) {
    throw ArgumentError("cg needs a symmetric preconditioner: use Sweep::symmetric, or Jacobi");
  }
  millrace::detail::wait_for_chains();
  detail::check_unmapped(detail::erase(a), detail::erase(b), detail::erase(x));
  using Space = typename M::execution_space;
  Space().fence("millrace::cg");
  detail::check_solvable(detail::erase(a), detail::erase(b), millrace::detail::runs_on_host<Space>,
                         options);
  detail::TypedCgSteps<M> steps(a, lent_b.data(), lent_x.data(), preconditioner);
  return detail::run_cg(steps, a.numRows(), options);
}

}  // namespace millrace::sparse
