// The test problems of the sparse benchmarks: stencil matrices on a cube.
#pragma once

#include <KokkosSparse_CrsMatrix.hpp>
#include <millrace/core/index.hpp>

namespace millrace::perf {

using SparseSpace = Kokkos::DefaultExecutionSpace;
using SparseMatrix = KokkosSparse::CrsMatrix<double, int, SparseSpace::device_type, void, int>;
using SparseVector = Kokkos::View<double*, SparseSpace::device_type>;

/// A cube of unknowns with a zero boundary. Each off-diagonal entry of its matrix is -1.
struct Mesh {
  int side = 0;
  /// The size of the stencil, 7 or 27.
  int points = 7;
  double diagonal = 6.5;
  /// Whether its unknowns are numbered at random.
  bool shuffled = false;
};

/// A system whose solution is a vector of ones.
struct SparseProblem {
  SparseMatrix a;
  SparseVector b;
  SparseVector x;
};

SparseProblem problem_on(const Mesh& mesh);

/// The 2-norm of b - A x divided by that of b, computed with Kokkos Kernels.
double relative_residual(const SparseProblem& problem);

}  // namespace millrace::perf
