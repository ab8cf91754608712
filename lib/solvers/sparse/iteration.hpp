#pragma once

#include <millrace/core/detail/strided_array.hpp>
#include <millrace/solvers/driver.hpp>

#include "solvers/sparse/arrangement.hpp"
#include "solvers/sparse/stream.hpp"

namespace millrace::sparse::detail {

using millrace::detail::StridedArray;

/// A matrix that is laid out, with its vectors, as the driver and the engine see it.
class Iteration : public Iterative {
 public:
  /// Whether its copy has exactly the pattern and the values of `matrix`.
  [[nodiscard]] virtual bool holds(const MatrixAt& matrix) const = 0;
  /// Takes values with the pattern that it was made for. With another, it returns false.
  /// \throws ArgumentError, and changes nothing, if they are wrong.
  [[nodiscard]] virtual bool update(const MatrixAt& matrix) = 0;
  [[nodiscard]] virtual Balance balance() const = 0;
  /// Without `x`, it starts from zero.
  virtual void load(const StridedArray& b, const StridedArray* x) = 0;
  /// Readies it for the driver.
  /// \throws ArgumentError if what was loaded is not finite.
  virtual void begin(const SolveOptions& options) = 0;
  /// `y = alpha x + beta y`.
  virtual void store(const StridedArray& y, double alpha, double beta) const = 0;

  [[nodiscard]] virtual Summary summary() const = 0;
  [[nodiscard]] virtual std::vector<int> colours() const = 0;
};

/// The whole set-up. `exec` streams, if the request says so.
template <class T>
std::unique_ptr<Iteration> make_iteration(const Executor& exec, const Site& where,
                                          const MatrixAt& matrix, const Request& request);

}  // namespace millrace::sparse::detail
