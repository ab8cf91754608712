// Runs the GMRES of Kokkos Kernels with millrace's preconditioner.
#include <KokkosKernels_Handle.hpp>
#include <KokkosSparse_gmres.hpp>
#include <millrace/solvers/sparse/preconditioner.hpp>

#include "solvers/sparse/support/krylov.hpp"
#include "solvers/sparse/support/views.hpp"

namespace millrace::sparse::test {

Index gmres_iterations(const Crs& a, const Values& b, Values& x, double tolerance,
                       const Preconditioning& preconditioning) {
  using Memory = OnDevice::memory_space;
  KokkosKernels::Experimental::KokkosKernelsHandle<int, int, double, OnDevice::execution_space,
                                                   Memory, Memory>
      handle;
  handle.create_gmres_handle(20, tolerance);
  auto matrix = matrix_with<Matrix<double>>(a);
  auto view_b = view_with<Vector<double>>("b", b);
  auto view_x = view_with<Vector<double>>("x", x);
  Preconditioner preconditioner(Executor(), matrix, preconditioning.relaxation,
                                preconditioning.sweeps);
  KokkosSparse::Experimental::gmres(&handle, matrix, view_b, view_x,
                                    preconditioning.is_none ? nullptr : &preconditioner);
  x = values_of(view_x);
  return handle.get_gmres_handle()->get_num_iters();
}

}  // namespace millrace::sparse::test
