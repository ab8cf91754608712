// Repeats the experiment of Liu and Li: the time to reach the same true residual, by method,
// schedule and chunk size. report/plots.py draws the results.
#include "relaxation.hpp"

namespace millrace::perf::relaxation {
namespace {

enum class Method : std::uint8_t { jacobi, gauss_seidel, sor };

/// An implicit step of the heat equation, on which even Jacobi converges in reasonable time.
class HeatStep {
 public:
  explicit HeatStep(Method method) : solver_(solver_for(method)) { fill_pseudorandom(f_); }

  SolveReport solve(Schedule schedule, Index chunk, Index max_sweeps = 100'000) {
    Kokkos::deep_copy(Space{}, u_, 0);
    return solver_.solve({.tolerance = on_host ? 1e-4 : 1e-8,
                          .schedule = schedule,
                          .chunk = chunk,
                          .max_sweeps = max_sweeps});
  }

 private:
  static constexpr int n = 4096;
  /// As in the paper, a CPU sweeps in natural order.
  static constexpr Ordering ordering = on_host ? Ordering::natural : Ordering::red_black;

  [[nodiscard]] GridSolver<double, 2> solver_for(Method method) const {
    const auto problem = helmholtz(f_, 0.1);
    if (method == Method::jacobi) return {Executor{}, u_, jacobi(problem)};
    return {Executor{}, u_,
            method == Method::sor ? sor<ordering>(problem) : gauss_seidel<ordering>(problem)};
  }

  Plane u_{"u", n + 2, n + 2};
  Plane f_{"f", n + 2, n + 2};
  GridSolver<double, 2> solver_;
};

void schedules(benchmark::State& state) {
  HeatStep step(static_cast<Method>(state.range(0)));
  const auto schedule = static_cast<Schedule>(state.range(1));
  // A few untimed sweeps allocate the buffers and load the kernels.
  (void)step.solve(schedule, 4, 8);
  for ([[maybe_unused]] auto round : state) {
    const SolveReport report = step.solve(schedule, state.range(2));
    if (!report.converged()) state.SkipWithError("it did not converge");
    state.SetIterationTime(report.seconds);
    state.counters["sweeps"] = static_cast<double>(report.sweeps);
    state.counters["fell_back"] = report.fell_back ? 1 : 0;
  }
}

/// Registers every method, schedule and chunk size. A size of 0 means the adaptive chunk.
void all_cases(benchmark::internal::Benchmark* cases) {
  cases->ArgNames({"method", "schedule", "chunk"});
  cases->ArgsProduct({{0, 1, 2}, {0}, {1}});
  cases->ArgsProduct({{0, 1, 2}, {1, 2, 3, 4}, {0, 4, 8, 16, 32, 64}});
  if (!on_host) cases->ArgsProduct({{0, 1, 2}, {1, 2, 3, 4}, {128}});
}

BENCHMARK(schedules)->Apply(all_cases)->Apply(rounds<on_host ? 1 : 3>);

}  // namespace
}  // namespace millrace::perf::relaxation
