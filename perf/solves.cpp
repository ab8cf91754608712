// Times solves to a tolerance against plain Kokkos, and the adaptive chunk against fixed ones.
#include <set>

#include "relaxation.hpp"

namespace millrace::perf::relaxation {
namespace {

/// The default run of `millrace-laplace`.
struct LaplaceRun {
  static constexpr int n = 2048;
  Plane u{"u", n + 2, n + 2};
  GridSolver<double, 2> solver{Executor{}, u, FivePoint{}};
  SolveOptions options{.tolerance = 0.02, .measure = Measure::largest_change};

  void reset() const { set_laplace(u); }
};

/// A Poisson problem with an irregular source, solved from zero by SOR with the optimal omega.
struct PoissonRun {
  Plane u;
  Plane f;
  GridSolver<double, 2> solver;
  SolveOptions options;

  PoissonRun(int n, SolveOptions stop)
      : u("u", n + 2, n + 2),
        f("f", n + 2, n + 2),
        solver(Executor{}, u, sor(poisson(f))),
        options(std::move(stop)) {
    fill_pseudorandom(f);
  }
  void reset() const { Kokkos::deep_copy(Space{}, u, 0); }
};

/// `checked` runs one plain sweep and returns its largest change. `unchecked` runs one without that
/// reduction, which gives a lower bound on the time of any plain solve.
template <class Run>
void compare_solves(benchmark::State& state, Run& run, const std::function<double(Index)>& checked,
                    const std::function<void(Index)>& unchecked) {
  Index sweeps = 0;
  Index plain_sweeps = 0;
  const auto tiled = [&] {
    run.reset();
    sweeps = run.solver.solve(run.options).sweeps;
  };
  const auto plain = [&] {
    run.reset();
    plain_sweeps = 1;
    while (checked(plain_sweeps - 1) > run.options.tolerance) ++plain_sweeps;
  };
  const auto bare = [&] {
    run.reset();
    for (Index sweep = 0; sweep < plain_sweeps; ++sweep) unchecked(sweep);
  };
  time_variants(state, {{"millrace", tiled}, {"kokkos", plain}, {"unchecked", bare}});
  state.counters["millrace_sweeps"] = static_cast<double>(sweeps);
  state.counters["kokkos_sweeps"] = static_cast<double>(plain_sweeps);
}

template <bool Measures>
auto plain_jacobi(const Plane& u, const Plane& other) {
  using Loop = PlainLoop<2, Measures, PlainFivePoint>;
  const Kokkos::Array<int, 3> last{1, LaplaceRun::n, LaplaceRun::n};
  const std::array loops{Loop({u, other}, last), Loop({other, u}, last)};
  const LaunchShape form = fastest_shape(2, [&](const LaunchShape& tried) {
    for (int sweep = 0; sweep < 10; ++sweep) loops.at(sweep % 2).run(tried);
  });
  return [loops, form](Index sweep) { return loops.at(sweep % 2).run(form); };
}

void laplace_solve(benchmark::State& state) {
  LaplaceRun run;
  const Plane other("other", run.u.layout());
  run.reset();
  set_laplace(other);
  compare_solves(state, run, plain_jacobi<true>(run.u, other), plain_jacobi<false>(run.u, other));
}

void sor_solve(benchmark::State& state) {
  if (on_host) return state.SkipWithError("it would take minutes; see red_black_2d");
  PoissonRun run(4096, {.tolerance = 1, .measure = Measure::largest_change});
  const double omega = omega_of(sor(poisson(run.f)), run.u);
  const PlainSor<true> checked(run.u, run.f, omega);
  const PlainSor<false> unchecked(run.u, run.f, omega);
  compare_solves(
      state, run, [&](Index) { return checked.sweep(); }, [&](Index) { unchecked.sweep(); });
}

/// Compares the adaptive chunk, from its worst first size, with the best fixed size. The fixed
/// sizes include a geometric series, and sizes chosen with hindsight to end at the last sweep.
template <class Run>
void compare_chunks(benchmark::State& state, Run& run, Schedule schedule) {
  SolveOptions options = run.options;
  const auto solve_with = [&](Index chunk, Index first_chunk) {
    run.reset();
    options.chunk = chunk;
    options.first_chunk = first_chunk;
    return run.solver.solve(options);
  };
  const Index needed = solve_with(0, 16).sweeps;
  options.schedule = schedule;
  std::set<Index> sizes;
  for (Index size = 16; size < needed; size += size / 4) sizes.insert(size);
  for (Index checks = 1; checks <= 24; ++checks) sizes.insert((needed + checks - 1) / checks);

  std::vector<std::pair<double, Index>> fixed;
  std::vector<std::pair<double, Index>> adaptive;
  fixed.reserve(sizes.size());
  for (const Index size : sizes)
    fixed.emplace_back(seconds_of([&] { (void)solve_with(size, 1); }), size);
  for (Index first = 1; first <= 100; first += on_host ? 11 : 1) {
    adaptive.emplace_back(seconds_of([&] { (void)solve_with(0, first); }), first);
  }
  // The two are timed again, because the extremes of many timings are partly luck.
  const Index best = std::min_element(fixed.begin(), fixed.end())->second;
  const Index worst = std::max_element(adaptive.begin(), adaptive.end())->second;
  time_variants(state, {{"worst_first", [&] { (void)solve_with(0, worst); }},
                        {"best_fixed", [&] { (void)solve_with(best, 1); }}});
  state.counters["first"] = static_cast<double>(worst);
  state.counters["fixed"] = static_cast<double>(best);
  state.counters["sweeps"] = static_cast<double>(needed);
}

template <Schedule How>
void chunk_laplace(benchmark::State& state) {
  LaplaceRun run;
  compare_chunks(state, run, How);
}

template <Schedule How>
void chunk_sor(benchmark::State& state) {
  PoissonRun run(on_host ? 512 : 1024, {});
  compare_chunks(state, run, How);
}

BENCHMARK(laplace_solve)->Apply(rounds<5>);
BENCHMARK(sor_solve)->Apply(rounds<1>);
BENCHMARK(chunk_laplace<Schedule::tiled>)->Apply(rounds<9>);
BENCHMARK(chunk_laplace<Schedule::tiled_norec>)->Apply(rounds<9>);
BENCHMARK(chunk_sor<Schedule::tiled>)->Apply(rounds<9>);
BENCHMARK(chunk_sor<Schedule::tiled_norec>)->Apply(rounds<9>);

}  // namespace
}  // namespace millrace::perf::relaxation
