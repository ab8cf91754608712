// Solves one implicit heat step on a rod by relaxation, conjugate gradients and GMRES.
#include <KokkosSparse_gmres.hpp>
#include <iostream>
#include <millrace/sparse.hpp>
#include <vector>

namespace mr = millrace;

namespace {

using Space = Kokkos::DefaultExecutionSpace;
using Matrix = KokkosSparse::CrsMatrix<double, int, Space::device_type, void, int>;
using Vector = Kokkos::View<double*, Space::device_type>;

Matrix rod(int rows) {
  std::vector<int> offsets{0};
  std::vector<int> columns;
  std::vector<double> values;
  for (int row = 0; row < rows; ++row) {
    for (int column = std::max(row - 1, 0); column < std::min(row + 2, rows); ++column) {
      columns.push_back(column);
      values.push_back(column == row ? 2.5 : -1);
    }
    offsets.push_back(static_cast<int>(columns.size()));
  }
  return {"rod", rows, rows, offsets.back(), values.data(), offsets.data(), columns.data()};
}

bool relaxes(const mr::Executor& exec, const Matrix& a, const Vector& b) {
  const Vector x("x", b.size());
  auto report = mr::sparse::solve(exec, a, b, x, {mr::sparse::Method::sor}, {.tolerance = 1e-10});
  if (!report.converged()) return false;

  mr::sparse::Solver solver(exec, a, {.sweep = mr::sparse::Sweep::symmetric});
  solver.advance(b, x, 2);  // as a smoother
  Kokkos::deep_copy(Kokkos::subview(a.values, 0), 3.0);
  report = solver.solve(b, x);  // with the new value, and the same colours and tiles
  return report.converged() && report.sweeps > 0;
}

bool preconditions(const mr::Executor& exec, Matrix a, const Vector& b) {
  Vector x("x", b.size());
  using Memory = Space::memory_space;
  KokkosKernels::Experimental::KokkosKernelsHandle<int, int, double, Space, Memory, Memory> handle;
  handle.create_gmres_handle();

  mr::sparse::Preconditioner preconditioner(exec, a);  // one symmetric Gauss-Seidel sweep
  auto report = mr::sparse::cg(a, b, x, preconditioner, {.tolerance = 1e-4});
  KokkosSparse::Experimental::gmres(&handle, a, b, x, &preconditioner);
  return report.converged() && handle.get_gmres_handle()->get_end_rel_res() < 1e-8;
}

}  // namespace

int main(int argc, char** argv) {
  const Kokkos::ScopeGuard guard(argc, argv);
  const mr::Executor exec;
  const Matrix a = rod(5000);
  const Vector b("b", a.numRows());
  Kokkos::deep_copy(b, 1.0);
  const bool works = relaxes(exec, a, b) && preconditions(exec, a, b);
  std::cout << (works ? "All solves converged\n" : "A solve did not converge\n");
  return works ? 0 : 1;
}
