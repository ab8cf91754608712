// Runs the GMRES of Kokkos Kernels with millrace's preconditioners.
#include <KokkosKernels_Handle.hpp>
#include <KokkosSparse_gmres.hpp>
#include <millrace/solvers/sparse/multigrid_preconditioner.hpp>
#include <millrace/solvers/sparse/preconditioner.hpp>

#include "solvers/sparse/support/krylov.hpp"
#include "solvers/sparse/support/views.hpp"

namespace millrace::sparse::test {
namespace {

using AnyKernelsPreconditioner = KokkosSparse::Experimental::Preconditioner<Matrix<double>>;

Index run_gmres(Matrix<double> matrix, const Values& b, Values& x, double tolerance,
                AnyKernelsPreconditioner* preconditioner) {
  using Memory = OnDevice::memory_space;
  KokkosKernels::Experimental::KokkosKernelsHandle<int, int, double, OnDevice::execution_space,
                                                   Memory, Memory>
      handle;
  handle.create_gmres_handle(20, tolerance);
  auto view_b = view_with<Vector<double>>("b", b);
  auto view_x = view_with<Vector<double>>("x", x);
  KokkosSparse::Experimental::gmres(&handle, matrix, view_b, view_x, preconditioner);
  x = values_of(view_x);
  return handle.get_gmres_handle()->get_num_iters();
}

}  // namespace

Index gmres_iterations(const Crs& a, const Values& b, Values& x, double tolerance,
                       const Preconditioning& preconditioning) {
  const auto matrix = matrix_with<Matrix<double>>(a);
  Preconditioner preconditioner(Executor(), matrix, preconditioning.relaxation,
                                preconditioning.sweeps);
  return run_gmres(matrix, b, x, tolerance, preconditioning.is_none ? nullptr : &preconditioner);
}

Index multigrid_gmres_iterations(const Crs& mesh, Index ny, const Values& b, Values& x,
                                 double tolerance) {
  const Kokkos::View<double**, Kokkos::LayoutRight> field("field", (mesh.rows() / ny) + 2, ny + 2);
  MultigridPreconditioner<Matrix<double>> cycle(Executor(), field, multigrid(poisson(0.0)));
  return run_gmres(matrix_with<Matrix<double>>(mesh), b, x, tolerance, &cycle);
}

}  // namespace millrace::sparse::test
