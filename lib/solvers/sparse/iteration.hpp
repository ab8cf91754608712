// Sparse relaxation as an `Iterative`, with the type of the values erased.
#pragma once

#include <millrace/core/detail/strided_array.hpp>
#include <millrace/solvers/driver.hpp>

#include "solvers/sparse/setup/sweep_plan.hpp"
#include "solvers/sparse/sweeps/streamed_sweeps.hpp"

namespace millrace::sparse::detail {

using millrace::detail::StridedArray;

/// The solver's reordered copy of a matrix, with its work vectors.
class Iteration : public Iterative {
 public:
  /// Whether the copy has exactly the pattern and the values of `matrix`.
  [[nodiscard]] virtual bool matches(const ErasedCrs& matrix) const = 0;
  /// Copies the values of `matrix`, or returns false if its sparsity pattern has changed.
  /// \throws ArgumentError, and changes nothing, if the matrix is invalid.
  [[nodiscard]] virtual bool update(const ErasedCrs& matrix) = 0;
  [[nodiscard]] virtual RowSums row_sums() const = 0;
  /// Copies b and x into the work vectors. If `x` is null, the iteration starts from zero.
  virtual void load(const StridedArray& b, const StridedArray* x) = 0;
  /// Prepares a solve, after `load`. \throws ArgumentError if b or x is not finite.
  virtual void begin(const SolveOptions& options) = 0;
  /// Computes `y = alpha x + beta y`, where x is the current iterate.
  virtual void store(const StridedArray& y, double alpha, double beta) const = 0;

  [[nodiscard]] virtual Summary summary() const = 0;
  [[nodiscard]] virtual std::vector<int> colours() const = 0;
};

/// Runs the whole set-up. If `options` asks for streaming, `exec` streams the matrix.
template <class T>
std::unique_ptr<Iteration> make_iteration(const Executor& exec, const HostOrDevice& where,
                                          const ErasedCrs& matrix, const SetupOptions& options);

}  // namespace millrace::sparse::detail
