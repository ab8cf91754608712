#pragma once

/// \file
/// The oracle: serial loops by the book, which share no code with the solvers.

#include <millrace/solvers/sparse/options.hpp>

#include "sparse/crs.hpp"

namespace millrace::sparse::test {

/// Sums are long doubles, whose range holds the square of any double.
double norm(const Values& v);
double dot(const Values& u, const Values& v);
/// `alpha u + beta v`.
Values combined(double alpha, const Values& u, double beta, const Values& v);
Values product(const Crs& a, const Values& x);
double residual(const Crs& a, const Values& b, const Values& x);
/// The larger of the plain one, and that with each row over its diagonal entry.
double relative_residual(const Crs& a, const Values& b, const Values& x);

class SerialSweeps {
 public:
  /// Without `colours` the order is natural, whatever `relaxation` says. No omega counts as 1.
  SerialSweeps(const Crs& a, const Relaxation& relaxation, const std::vector<int>& colours = {});

  [[nodiscard]] Values advance(const Values& b, Values x, Index sweeps) const;

 private:
  [[nodiscard]] double relaxed(Index row, const Values& b, const Values& x) const;

  Crs a_;
  Relaxation relaxation_;
  Values divisors_;
  /// The rows, as one sweep takes them.
  std::vector<Index> visits_;
};

/// So many iterations from zero, preconditioned by one of these sweeps.
Values serial_cg(const Crs& a, const Values& b, const SerialSweeps& sweeps, Index iterations);

}  // namespace millrace::sparse::test
