// Jacobi and Gauss-Seidel solves with Kokkos Kernels, as baselines for the sparse solvers.
#include "kernels_smoothers.hpp"

#include <KokkosBlas1_nrm2.hpp>
#include <KokkosSparse_gauss_seidel.hpp>
#include <KokkosSparse_spmv.hpp>

#include "timing.hpp"

namespace millrace::perf {
namespace {

void run_jacobi(const SparseProblem& problem, KokkosSparse::SPMVAlgorithm algorithm,
                int max_sweeps) {
  KokkosSparse::SPMVHandle<SparseSpace, SparseMatrix, SparseVector, SparseVector> handle(algorithm);
  const SparseVector inverse = inverse_diagonal(problem.a);
  const SparseVector b = problem.b;
  const SparseVector x = problem.x;
  const SparseVector product("A x", x.size());
  const double goal = sparse_tolerance * KokkosBlas::nrm2(b);
  double squared = HUGE_VAL;
  for (int sweep = 0; sweep < max_sweeps && std::sqrt(squared) > goal; ++sweep) {
    KokkosSparse::spmv(&handle, "N", 1.0, problem.a, x, 0.0, product);
    Kokkos::parallel_reduce(
        x.size(),
        KOKKOS_LAMBDA(int i, double& sum) {
          const double residual = b(i) - product(i);
          x(i) += inverse(i) * residual;
          sum += residual * residual;
        },
        squared);
  }
}

class KernelsGaussSeidel {
 public:
  explicit KernelsGaussSeidel(SparseProblem problem) : problem_(std::move(problem)) {
    const SparseMatrix& a = problem_.a;
    const int n = a.numRows();
    handle_.create_gs_handle(KokkosSparse::GS_DEFAULT);
    KokkosSparse::gauss_seidel_symbolic(&handle_, n, n, a.graph.row_map, a.graph.entries, true);
    KokkosSparse::gauss_seidel_numeric(&handle_, n, n, a.graph.row_map, a.graph.entries, a.values,
                                       true);
  }

  void advance(int sweeps) {
    const SparseMatrix& a = problem_.a;
    KokkosSparse::forward_sweep_gauss_seidel_apply(
        &handle_, a.numRows(), a.numRows(), a.graph.row_map, a.graph.entries, a.values, problem_.x,
        problem_.b, false, true, 1.0, sweeps);
  }

 private:
  using Memory = SparseSpace::memory_space;

  SparseProblem problem_;
  KokkosKernels::Experimental::KokkosKernelsHandle<int, int, double, SparseSpace, Memory, Memory>
      handle_;
};

}  // namespace

SparseVector inverse_diagonal(const SparseMatrix& a) {
  const SparseVector inverse("1 / diagonal", a.numRows());
  Kokkos::parallel_for(
      a.numRows(), KOKKOS_LAMBDA(int row) {
        for (int k = a.graph.row_map(row); k < a.graph.row_map(row + 1); ++k) {
          if (a.graph.entries(k) == row) inverse(row) = 1 / a.values(k);
        }
      });
  return inverse;
}

std::function<void()> kernels_jacobi(const SparseProblem& problem) {
  const auto seconds = [&](KokkosSparse::SPMVAlgorithm algorithm) {
    return seconds_of([&] {
      Kokkos::deep_copy(problem.x, 0);
      run_jacobi(problem, algorithm, 10);
    });
  };
  const bool is_native = seconds(KokkosSparse::SPMV_NATIVE) < seconds(KokkosSparse::SPMV_DEFAULT);
  return [=] {
    run_jacobi(problem, is_native ? KokkosSparse::SPMV_NATIVE : KokkosSparse::SPMV_DEFAULT,
               1'000'000);
  };
}

std::function<void()> kernels_gauss_seidel(const SparseProblem& problem) {
  Kokkos::deep_copy(problem.x, 0);
  KernelsGaussSeidel trial(problem);
  int sweeps = 0;
  for (; relative_residual(problem) > sparse_tolerance; ++sweeps) trial.advance(1);
  return [=] { KernelsGaussSeidel(problem).advance(sweeps); };
}

}  // namespace millrace::perf
