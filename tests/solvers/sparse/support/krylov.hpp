// `cg`, `gmres` and `Preconditioner` behind plain calls, so that each is compiled once.
#pragma once

#include <cstdint>
#include <memory>
#include <millrace/solvers/sparse/options.hpp>

#include "solvers/sparse/support/crs.hpp"

namespace millrace::sparse::test {

struct Preconditioning {
  Relaxation relaxation = {.sweep = Sweep::symmetric};
  Index sweeps = 1;
  /// If set, `gmres` gets no preconditioner, and `cg` gets an identity that is not the library's.
  bool is_none = false;
};

/// Runs `cg` in floats or doubles. `x` is written back, even if `cg` throws.
template <class T = double>
SolveReport cg_in(const Crs& a, const Values& b, Values& x, const SolveOptions& options = {},
                  const Preconditioning& preconditioning = {});
void cg_with_gaps_in_x(const Crs& a);
void cg_with_x_as_b(const Crs& a);

/// Runs the GMRES of Kokkos Kernels, and returns its number of iterations.
Index gmres_iterations(const Crs& a, const Values& b, Values& x, double tolerance,
                       const Preconditioning& preconditioning);

/// The same with a multigrid cycle, for a `mesh` without a shift.
Index multigrid_gmres_iterations(const Crs& mesh, Index ny, const Values& b, Values& x,
                                 double tolerance);

class AnyPreconditioner {
 public:
  explicit AnyPreconditioner(const Crs& a, const Preconditioning& preconditioning = {});
  ~AnyPreconditioner();

  /// Returns the new `y`.
  [[nodiscard]] Values apply(const Values& x, const Values& y, double alpha = 1, double beta = 0,
                             const char* mode = "N") const;
  /// Overwrites the values of the matrix first.
  void compute(const Values& values);
  /// Overwrites the arrays of the matrix, and does not tell the preconditioner.
  void overwrite(const Crs& a);
  void initialize();
  /// Calls `initialize` with a matrix in new arrays.
  void initialize(const Crs& a);
  /// The iterations that `cg` needs with this preconditioner.
  [[nodiscard]] Index cg_iterations(const Values& b) const;
  [[nodiscard]] bool is_ready() const;
  [[nodiscard]] bool is_symmetric() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

enum class ArrayInRegion : std::uint8_t { values, b, x };

/// Solves on the host, while a region holds a copy of one array.
void cg_in_region(ArrayInRegion held, const Crs& a);

}  // namespace millrace::sparse::test
