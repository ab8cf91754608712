// Times sparse solves from zero to a relative residual of 1e-8, including all set-up.
#include <KokkosBlas1_mult.hpp>
#include <millrace/sparse.hpp>

#include "kernels_smoothers.hpp"
#include "timing.hpp"

namespace millrace::perf {
namespace {

using sparse::Method;

constexpr bool sparse_on_host = detail::runs_on_host<SparseSpace>;
constexpr int heat_side = sparse_on_host ? 160 : 256;
/// With this side, the 27-point matrix has about as many entries as the 7-point one.
constexpr int box_side = sparse_on_host ? 100 : 160;

/// Times `solves`, each from zero, and checks the result of each one's untimed first run.
std::vector<double> time_solves(benchmark::State& state, const SparseProblem& problem,
                                std::vector<Variant> solves) {
  for (Variant& solve : solves) {
    solve.run = [&problem, solve, is_first = true]() mutable {
      Kokkos::deep_copy(problem.x, 0);
      solve.run();
      // The margin is for a baseline, whose colouring, and so its residual, may vary between runs.
      if (!std::exchange(is_first, false) || relative_residual(problem) <= 1.25 * sparse_tolerance)
        return;
      throw Error(solve.name + " did not converge");
    };
  }
  return time_variants(state, solves);
}

void sparse_relaxation(benchmark::State& state, const Mesh& mesh) {
  const SparseProblem problem = problem_on(mesh);
  const Executor exec;
  const auto ours = [&](const std::string& name, Method method, Schedule schedule) {
    return Variant{name, [&, name, method, schedule] {
                     const SolveReport report = sparse::solve(exec, problem.a, problem.b, problem.x,
                                                              {method}, {.schedule = schedule});
                     state.counters[name + "_sweeps"] = report.sweeps;
                   }};
  };
  time_solves(state, problem,
              {ours("sor_tiled", Method::sor, Schedule::tiled),
               ours("sor_plain", Method::sor, Schedule::plain),
               ours("sor_norec", Method::sor, Schedule::tiled_norec),
               ours("sor_async_tiled", Method::sor, Schedule::async_tiled),
               ours("gs_tiled", Method::gauss_seidel, Schedule::tiled),
               ours("gs_plain", Method::gauss_seidel, Schedule::plain),
               ours("gs_async_tiled", Method::gauss_seidel, Schedule::async_tiled),
               {"kernels_jacobi", kernels_jacobi(problem)},
               {"kernels_gs", kernels_gauss_seidel(problem)}});
}
BENCHMARK_CAPTURE(sparse_relaxation, heat, {heat_side, 7, 6.5})->Apply(rounds<5>);
BENCHMARK_CAPTURE(sparse_relaxation, box, {box_side, 27, 26.5})->Apply(rounds<1>);
BENCHMARK_CAPTURE(sparse_relaxation, renumbered, {heat_side, 7, 6.5, true})->Apply(rounds<1>);

class DiagonalPreconditioner final
    : public KokkosSparse::Experimental::Preconditioner<SparseMatrix> {
 public:
  explicit DiagonalPreconditioner(const SparseMatrix& a) : inverse_(inverse_diagonal(a)) {}

  void apply(const Kokkos::View<const double*, SparseSpace::device_type>& x, const SparseVector& y,
             const char* /*mode*/, double alpha, double beta) const override {
    KokkosBlas::mult(beta, y, alpha, inverse_, x);
  }
  void setParameters() override {}
  void initialize() override {}
  void compute() override {}
  [[nodiscard]] bool isInitialized() const override { return true; }
  [[nodiscard]] bool isComputed() const override { return true; }

 private:
  SparseVector inverse_;
};

void sparse_cg(benchmark::State& state) {
  const SparseProblem problem = problem_on({heat_side, 7, 6});
  const Executor exec;
  const auto solve = [&](const std::string& name, const auto& preconditioner) {
    state.counters[name + "_iterations"] =
        sparse::cg(problem.a, problem.b, problem.x, preconditioner).sweeps;
  };
  const auto ours = [&](const std::string& name, Index sweeps) {
    return Variant{name, [&, name, sweeps] {
                     solve(name, sparse::Preconditioner(
                                     exec, problem.a, {.sweep = sparse::Sweep::symmetric}, sweeps));
                   }};
  };
  time_solves(state, problem,
              {ours("gs", 1),
               ours("gs_twice", 2),
               {"jacobi", [&] { solve("jacobi", DiagonalPreconditioner(problem.a)); }}});
}
BENCHMARK(sparse_cg)->Apply(rounds<1>);

/// A matrix in pageable memory, under a limit of about a third of its size.
void sparse_streamed(benchmark::State& state) {
  if (sparse_on_host) return state.SkipWithError("it needs a GPU");
  const SparseProblem problem = problem_on({heat_side, 7, 6.5});
  using HostMatrix =
      KokkosSparse::CrsMatrix<double, int, Kokkos::DefaultHostExecutionSpace::device_type, void,
                              int>;
  const HostMatrix a("a", problem.a);
  const Executor exec({.memory_limit = std::size_t{512} << 20U});
  const auto ours = [&](const std::string& name, Index sweeps_per_pass) {
    return Variant{
        name, [&, name, sweeps_per_pass] {
          sparse::Solver solver(exec, a, {Method::sor}, {.sweeps_per_pass = sweeps_per_pass});
          state.counters[name + "_solve_ms"] = 1e3 * solver.solve(problem.b, problem.x).seconds;
          state.counters[name + "_sweeps_per_pass"] = solver.summary().sweeps_per_pass;
        }};
  };
  time_solves(state, problem, {ours("deep", 0), ours("single", 1)});
}
BENCHMARK(sparse_streamed)->Apply(rounds<1>);

}  // namespace
}  // namespace millrace::perf
