#pragma once

/// \file
/// The interface between the templates of `cg` and their compiled control flow.

#include <millrace/core/detail/storage.hpp>
#include <millrace/solvers/options.hpp>

namespace millrace::detail {

/// The 2-norms of a residual r and of D⁻¹ r, where D is the matrix's diagonal. Each is divided by
/// its own *unit*, a factor that keeps squares in range and is constant during a solve.
struct Norms {
  double plain = 0;
  double scaled = 0;
};

/// Computes `Measure::relative_residual`. A few large rows can dominate the plain norm, so the
/// result is the larger of the two quotients. It is infinite if a norm is NaN.
double relative_residual_of(const Norms& residual, const Norms& reference);

/// The vector operations of conjugate gradients. They store the residual r divided by a unit, so
/// that no dot product overflows or underflows.
class CgSteps {
 public:
  virtual ~CgSteps() = default;

  /// These return the largest absolute value in b or in x, or infinity if a value is not finite.
  [[nodiscard]] virtual double largest_b() = 0;
  [[nodiscard]] virtual double largest_x() = 0;
  /// Chooses the units and returns that of `Norms::plain`. It must precede the functions below.
  virtual double choose_units(double largest_b) = 0;
  [[nodiscard]] virtual Norms norms_of_b() = 0;
  /// r = b - A x.
  virtual Norms restart() = 0;
  /// z = M r. Returns r·z.
  virtual double precondition() = 0;
  /// p = z + beta p, and q = A p. Returns p·q.
  virtual double update_direction(double beta) = 0;
  /// r -= alpha q.
  virtual Norms update_residual(double alpha) = 0;
  /// x += alpha p.
  virtual void update_solution(double alpha) = 0;
  /// These compute the true residual of x, or of the saved x. They overwrite z and q.
  [[nodiscard]] virtual Norms residual_of_x() = 0;
  [[nodiscard]] virtual Norms residual_of_saved() = 0;
  virtual void save() = 0;
  virtual void restore() = 0;
};

/// \throws ArgumentError unless both numbers are finite.
void check_finite(double largest_b, double largest_x);

/// \throws ArgumentError, which ends with `cure`, if the array is mapped, so that the host's copy
/// may be out of date.
void check_unmapped(const Storage& array, const char* cure);

/// \throws ArgumentError unless the two have the same shape, no gaps and no common memory.
void check_cg_vectors(const Storage& b, const Storage& x);

/// Runs conjugate gradients on a matrix of `rows` rows until `options` stop it.
SolveReport run_cg(CgSteps& steps, Index rows, const SolveOptions& options);

}  // namespace millrace::detail
