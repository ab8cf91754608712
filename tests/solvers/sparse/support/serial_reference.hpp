// The reference for the sparse tests: serial textbook loops that share no code with the solvers.
#pragma once

#include <millrace/solvers/sparse/options.hpp>

#include "solvers/sparse/support/crs.hpp"

namespace millrace::sparse::test {

/// Sums are long doubles, whose range holds the square of any double.
double norm(const Values& v);
double dot(const Values& u, const Values& v);
/// `alpha u + beta v`.
Values combined(double alpha, const Values& u, double beta, const Values& v);
Values product(const Crs& a, const Values& x);
double residual(const Crs& a, const Values& b, const Values& x);
/// The larger of two relative residuals: the plain one, and the one with each row divided by its
/// diagonal entry.
double relative_residual(const Crs& a, const Values& b, const Values& x);

class SerialSweeps {
 public:
  /// Without `colours` the order is natural, whatever `relaxation` says. An unset omega counts as
  /// 1.
  SerialSweeps(const Crs& a, const Relaxation& relaxation, const std::vector<int>& colours = {});

  [[nodiscard]] Values advance(const Values& b, Values x, Index sweeps) const;

 private:
  [[nodiscard]] double relaxed(Index row, const Values& b, const Values& x) const;

  Crs a_;
  Relaxation relaxation_;
  Values divisors_;
  /// The rows in the order of one sweep.
  std::vector<Index> visits_;
};

/// So many iterations from zero, preconditioned by one of these sweeps.
Values serial_cg(const Crs& a, const Values& b, const SerialSweeps& sweeps, Index iterations);

}  // namespace millrace::sparse::test
