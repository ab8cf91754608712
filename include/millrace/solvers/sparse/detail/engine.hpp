#pragma once

#include <array>
#include <memory>
#include <millrace/core/detail/storage.hpp>
#include <millrace/runtime/detail/context.hpp>
#include <millrace/solvers/sparse/options.hpp>
#include <vector>

namespace millrace::sparse::detail {

using millrace::detail::Context;
using millrace::detail::Storage;

/// A user's matrix with its types erased. The arrays have no gaps.
struct Matrix {
  Index rows = 0;
  Index columns = 0;
  Storage offsets;
  Storage indices;
  Storage values;

  [[nodiscard]] std::array<const Storage*, 3> arrays() const {
    return {&offsets, &indices, &values};
  }
};

/// All of a `Solver` that needs no user type.
class Engine {
 public:
  Engine(const Context& context, Matrix matrix, const Relaxation& relaxation, const SetUp& set_up);
  Engine(Engine&& other) noexcept;
  Engine& operator=(Engine&& other) noexcept;
  ~Engine();

  void update(Matrix matrix);
  /// Sets up from the start, with the same options.
  void rebuild(Matrix matrix);
  void advance(const Storage& b, const Storage& x, Index sweeps);
  void apply(const Storage& b, const Storage& y, Index sweeps, double alpha, double beta);
  /// `y` is what the sweeps make of zero. It does not look for changes in the matrix.
  void apply_unchecked(const Storage& b, const Storage& y, Index sweeps);
  SolveReport solve(const Storage& b, const Storage& x, const SolveOptions& options);

  [[nodiscard]] Summary summary() const;
  [[nodiscard]] std::vector<int> colours() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace millrace::sparse::detail
