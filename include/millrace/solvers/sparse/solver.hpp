#pragma once

#include <millrace/core/detail/describe.hpp>
#include <millrace/runtime/executor.hpp>
#include <millrace/solvers/sparse/concepts.hpp>
#include <millrace/solvers/sparse/detail/engine.hpp>

namespace millrace::sparse {
namespace detail {

template <kokkos_view View>
Storage erase(const View& view) {
  return millrace::detail::ArrayTraits<View>::describe(view);
}

template <crs_matrix M>
Matrix erase(const M& a) {
  return {a.numRows(), a.numCols(), erase(a.graph.row_map), erase(a.graph.entries),
          erase(a.values)};
}

}  // namespace detail

/// A matrix that is set up for Jacobi, Gauss-Seidel or SOR, for any number of calls.
///
/// The matrix and the vectors may each be on the host or on the device. Every call returns when it
/// is done, and uses the values that the matrix has at that time. Like a View, a solver must be
/// gone before `Kokkos::finalize`.
template <scalar T>
class Solver {
 public:
  /// `exec` is on the default execution space, or the default host space.
  /// \throws ArgumentError if an option is wrong, if `a` is not square, or at a row that it names.
  template <crs_matrix M>
    requires std::same_as<typename M::non_const_value_type, T>
  Solver(const Executor& exec, const M& a, const Relaxation& relaxation = {},
         const SetUp& set_up = {})
      : impl_(exec.context(), detail::erase(a), relaxation, set_up) {}

  /// Takes new values, and keeps the colours and tiles.
  /// \throws ArgumentError, and changes nothing, if `a` is wrong or has another pattern.
  template <crs_matrix M>
    requires std::same_as<typename M::non_const_value_type, T>
  void update(const M& a) {
    impl_.update(detail::erase(a));
  }

  /// Sweeps from `x` on, until one of `options` stops it. If it diverges, `x` is that of its best
  /// check.
  /// \throws ArgumentError, and changes nothing, if they are wrong, the input is not finite, or
  /// the matrix is singular and `b` is outside its range.
  template <vector_of<T> B, writable_vector_of<T> X>
  [[nodiscard]] SolveReport solve(const B& b, const X& x, const SolveOptions& options = {}) {
    return impl_.solve(detail::erase(b), detail::erase(x), options);
  }

  /// Takes so many exact sweeps from `x` on, as a smoother does.
  template <vector_of<T> B, writable_vector_of<T> X>
  void advance(const B& b, const X& x, Index sweeps) {
    impl_.advance(detail::erase(b), detail::erase(x), sweeps);
  }

  /// `y = alpha z + beta y`, where `z` is what so many exact sweeps make of zero. If `beta` is 0,
  /// the values in `y` do not matter. `y` may be `b`.
  template <vector_of<T> B, writable_vector_of<T> Y>
  void apply(const B& b, const Y& y, Index sweeps = 1, T alpha = 1, T beta = 0) {
    impl_.apply(detail::erase(b), detail::erase(y), sweeps, alpha, beta);
  }

  [[nodiscard]] Summary summary() const { return impl_.summary(); }
  /// The colour of each row. A forward sweep takes the colours from 0 upwards.
  [[nodiscard]] std::vector<int> colours() const { return impl_.colours(); }

 private:
  detail::Engine impl_;
};

template <crs_matrix M>
Solver(const Executor&, const M&, const Relaxation& = {}, const SetUp& = {})
    -> Solver<typename M::non_const_value_type>;

/// Set-up and `Solver::solve` in one call.
template <crs_matrix M, vector_of<typename M::non_const_value_type> B,
          writable_vector_of<typename M::non_const_value_type> X>
[[nodiscard]] SolveReport solve(const Executor& exec, const M& a, const B& b, const X& x,
                                const Relaxation& relaxation = {},
                                const SolveOptions& options = {}) {
  const SetUp set_up{.schedule = options.schedule, .detect_changes = false};
  return Solver(exec, a, relaxation, set_up).solve(b, x, options);
}

}  // namespace millrace::sparse
