#pragma once

#include <millrace/solvers/options.hpp>

namespace millrace::sparse::detail {

/// The vector operations of conjugate gradients. The residual r is kept over a unit, so that no
/// product of two vectors leaves the range of doubles.
class CgSteps {
 public:
  virtual ~CgSteps() = default;

  /// The largest absolute values in b and in x; infinite if one is not finite.
  [[nodiscard]] virtual double largest_b() = 0;
  [[nodiscard]] virtual double largest_x() = 0;
  /// About the size of the residuals to come: that of b, or else that of A x.
  [[nodiscard]] virtual double unit(double largest_b) = 0;
  [[nodiscard]] virtual double b_squared(double unit) = 0;
  /// r = (b - A x) / unit. Returns r·r.
  virtual double restart(double unit) = 0;
  /// z = M r. Returns r·z.
  virtual double precondition() = 0;
  /// p = z + beta p, and q = A p. Returns p·q.
  virtual double turn(double beta) = 0;
  /// x += alpha unit p, and r -= alpha q. Returns r·r.
  virtual double step(double alpha, double unit) = 0;
  virtual void save() = 0;
  virtual void restore() = 0;
};

/// \throws ArgumentError unless the matrix is square, and the vectors have its size.
void check_sizes(Index rows, Index columns, Index b, Index x);

SolveReport run_cg(CgSteps& steps, Index rows, const SolveOptions& options);

}  // namespace millrace::sparse::detail
