#pragma once

/// \file
/// The compiled part of `sparse::Solver` and `sparse::Preconditioner`.

#include <array>
#include <memory>
#include <millrace/core/detail/storage.hpp>
#include <millrace/runtime/detail/executor_context.hpp>
#include <millrace/solvers/sparse/options.hpp>
#include <vector>

namespace millrace::sparse::detail {

using namespace millrace::detail;

/// A user's matrix with its types erased. Its three arrays are contiguous.
struct ErasedMatrix {
  Index rows = 0;
  Index columns = 0;
  Storage offsets;
  Storage indices;
  Storage values;

  [[nodiscard]] std::array<const Storage*, 3> arrays() const {
    return {&offsets, &indices, &values};
  }
};

/// \throws ArgumentError unless the matrix is square, and the vectors have its size.
void check_sizes(Index rows, Index columns, Index b, Index x);

/// \throws ArgumentError if one of the arrays is mapped, so that the host's copy may be out of
/// date.
void check_unmapped(const ErasedMatrix& a, const Storage& b, const Storage& x);

/// Reads the arrays in place, on the host or on the default execution space.
/// \throws ArgumentError if an option is wrong, or if `a` is singular and no x can meet `options`.
void check_solvable(const ErasedMatrix& a, const Storage& b, bool on_host,
                    const SolveOptions& options);

/// Implements the members of `Solver` of the same names, without depending on a user's types.
class SparseSolverImpl {
 public:
  SparseSolverImpl(const ExecutorContext& context, ErasedMatrix matrix,
                   const Relaxation& relaxation, const SetUp& set_up);
  SparseSolverImpl(SparseSolverImpl&& other) noexcept;
  SparseSolverImpl& operator=(SparseSolverImpl&& other) noexcept;
  ~SparseSolverImpl();

  void update(ErasedMatrix matrix);
  /// Repeats the whole set-up for `matrix`, with the same options.
  void rebuild(ErasedMatrix matrix);
  void advance(const Storage& b, const Storage& x, Index sweeps);
  void apply(const Storage& b, const Storage& y, Index sweeps, double alpha, double beta);
  /// Sets `y` to the result of `sweeps` sweeps from zero, without looking for changes in the
  /// matrix.
  void apply_unchecked(const Storage& b, const Storage& y, Index sweeps);
  SolveReport solve(const Storage& b, const Storage& x, const SolveOptions& options);

  [[nodiscard]] Summary summary() const;
  [[nodiscard]] std::vector<int> colours() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace millrace::sparse::detail
