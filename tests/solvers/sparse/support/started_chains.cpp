// Runs a sparse solve while chains on another executor have yet to write its input.
#include "solvers/sparse/support/started_chains.hpp"

#include <millrace/millrace.hpp>
#include <millrace/sparse.hpp>
#include <thread>

#include "solvers/sparse/support/views.hpp"
#include "support/gate.hpp"

namespace millrace::sparse::test {

struct MultiplyElement {
  Window<double, 1> v;
  double factor;
  KOKKOS_FUNCTION void operator()(Index i) const { v(i) *= factor; }
};

namespace {

struct WaitForGate {
  std::shared_future<void> opened;
  void operator()(const Chunk<>& /*chunk*/) const { opened.wait(); }
};

template <class Where, class Solve>
Values while_started(const Matrix<double, int, int, Where>& a, const Values& b,
                     const Solve& solve) {
  const auto view_b = view_with<Vector<double, Where>>("b", b);
  const auto x = view_with<Vector<double, Where>>("x", Values(b.size()));
  const Executor other;
  millrace::test::Gate gate;
  Token first = start(other, chunked(1) | call(WaitForGate{gate.opened()}));
  Token second = start(other, chunked(a.nnz()) | for_each(MultiplyElement{window(a.values), 2}));
  Token third = start(other, chunked(a.numRows()) | for_each(MultiplyElement{window(view_b), 4}));
  const std::jthread opener = gate.open_when_all_threads_wait();
  (void)solve(view_b, x);
  for (Token* token : {&first, &second, &third}) token->wait();
  return values_of(x);
}

}  // namespace

Values solve_after_start(Call call, const Crs& a, const Values& b) {
  if (call == Call::cg) {
    const auto matrix = matrix_with<Matrix<double>>(a);
    const Preconditioner preconditioner(Executor(), matrix);
    return while_started(matrix, b,
                         [&](const Vector<const double>& view_b, const Vector<double>& x) {
                           return cg(matrix, view_b, x, preconditioner);
                         });
  }
  const auto matrix = matrix_with<Matrix<double, int, int, OnHost>>(a);
  const Options streaming{.memory_limit = 2 * a.bytes(), .staging = Staging::always};
  Solver<double> solver(Executor(call == Call::solve ? Options{} : streaming), matrix);
  return while_started(matrix, b,
                       [&](const Vector<double, OnHost>& view_b, const Vector<double, OnHost>& x) {
                         return solver.solve(view_b, x);
                       });
}

}  // namespace millrace::sparse::test
