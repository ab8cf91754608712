#pragma once

/// \file
/// Jacobi, Gauss-Seidel and SOR for a `KokkosSparse::CrsMatrix`.

#include <millrace/core/detail/array_traits.hpp>
#include <millrace/runtime/executor.hpp>
#include <millrace/solvers/sparse/concepts.hpp>
#include <millrace/solvers/sparse/detail/solver_impl.hpp>
#include <millrace/views/loan.hpp>

namespace millrace::sparse {
namespace detail {

/// The result has a millrace View on loan.
template <any_view View>
Storage erase(const View& view) {
  return millrace::detail::ArrayTraits<View>::describe(view);
}

template <crs_matrix M>
ErasedMatrix erase(const M& a) {
  return {a.numRows(), a.numCols(), erase(a.graph.row_map), erase(a.graph.entries),
          erase(a.values)};
}

}  // namespace detail

/// Sets a matrix up once for Jacobi, Gauss-Seidel or SOR, and then serves any number of calls.
///
/// The matrix and the vectors may each be on the host or on the device. Every call blocks until it
/// is done, and uses the values that the matrix has at that time. Like a View, a solver must be
/// destroyed before `Kokkos::finalize`.
template <scalar T>
class Solver {
 public:
  /// `exec` must be on the default execution space or the default host space.
  /// \throws ArgumentError if an option is wrong, `a` is not square, or a row of `a` is invalid.
  template <crs_matrix M>
    requires std::same_as<typename M::non_const_value_type, T>
  Solver(const Executor& exec, const M& a, const Relaxation& relaxation = {},
         const SetUp& set_up = {})
      : impl_(exec.context(), detail::erase(a), relaxation, set_up) {}

  /// Adopts new values, and keeps the colours and tiles.
  /// \throws ArgumentError, and changes nothing, if `a` is invalid or has another sparsity pattern.
  template <crs_matrix M>
    requires std::same_as<typename M::non_const_value_type, T>
  void update(const M& a) {
    impl_.update(detail::erase(a));
  }

  /// Sweeps from the initial guess `x` until `options` stop it. If the solve diverges, `x` is the
  /// iterate of its best check.
  /// \throws ArgumentError, and changes nothing, if the options are wrong, the input is not finite,
  /// or the matrix is singular and `b` is outside its range.
  template <vector_of<T> B, writable_vector_of<T> X>
  [[nodiscard]] SolveReport solve(const B& b, const X& x, const SolveOptions& options = {}) {
    return impl_.solve(detail::erase(b), detail::erase(x), options);
  }

  /// Applies `sweeps` exact sweeps to `x`, as a smoother does.
  template <vector_of<T> B, writable_vector_of<T> X>
  void advance(const B& b, const X& x, Index sweeps) {
    impl_.advance(detail::erase(b), detail::erase(x), sweeps);
  }

  /// Computes `y = alpha z + beta y`, where `z` is the result of `sweeps` exact sweeps from zero.
  /// If `beta` is 0, the old values of `y` are ignored. `y` may be `b`.
  template <vector_of<T> B, writable_vector_of<T> Y>
  void apply(const B& b, const Y& y, Index sweeps = 1, T alpha = 1, T beta = 0) {
    impl_.apply(detail::erase(b), detail::erase(y), sweeps, alpha, beta);
  }

  [[nodiscard]] Summary summary() const { return impl_.summary(); }
  /// Returns the colour of each row. A forward sweep visits the colours from 0 upwards.
  [[nodiscard]] std::vector<int> colours() const { return impl_.colours(); }

 private:
  detail::SparseSolverImpl impl_;
};

template <crs_matrix M>
Solver(const Executor&, const M&, const Relaxation& = {}, const SetUp& = {})
    -> Solver<typename M::non_const_value_type>;

/// Sets up a `Solver` and calls its `solve`.
template <crs_matrix M, vector_of<typename M::non_const_value_type> B,
          writable_vector_of<typename M::non_const_value_type> X>
[[nodiscard]] SolveReport solve(const Executor& exec, const M& a, const B& b, const X& x,
                                const Relaxation& relaxation = {},
                                const SolveOptions& options = {}) {
  const SetUp set_up{.schedule = options.schedule, .detect_changes = false};
  return Solver(exec, a, relaxation, set_up).solve(b, x, options);
}

}  // namespace millrace::sparse
