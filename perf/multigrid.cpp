// Times multigrid against hypre, and one cycle against the memory's speed. hypre runs on all ranks.
// millrace runs on the threads or the GPU of the first rank, while the others sleep.
#include <iostream>
#include <millrace/solvers.hpp>

#include "hypre_pfmg.hpp"
#include "sleeping_ranks.hpp"
#include "space.hpp"
#include "timing.hpp"

namespace millrace::perf::poisson_solves {

template <int Rank>
using Grid = Kokkos::View<detail::data_type<double, Rank>>;

/// Reads two arrays and writes one, as any pass of a cycle over the finest grid must.
struct Triad {
  double* u;
  const double* f;
  KOKKOS_FUNCTION void operator()(Index i) const { u[i] += f[i]; }
};

namespace {

constexpr double tolerance = 1e-8;

bool is_first_rank() {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank == 0;
}

template <int Rank>
struct Arrays {
  explicit Arrays(const PoissonCase& given) : problem(given), u(make("u")), f(make("f")) {
    Kokkos::deep_copy(f, 1);
    if (!problem.has_jumps) return;
    a = make("a");
    const auto on_host = Kokkos::create_mirror_view(a);
    const Index side = a.extent(0);
    // The chequerboard looks the same in any layout.
    for (Index i = 0; i < static_cast<Index>(a.size()); ++i)
      on_host.data()[i] = problem.conductivity({i % side, i / side % side, i / side / side});
    Kokkos::deep_copy(a, on_host);
  }

  [[nodiscard]] Grid<Rank> make(const std::string& label) const {
    const int side = is_first_rank() ? problem.n + 2 : 3;
    return Grid<Rank>(label, typename Grid<Rank>::array_layout(
                                 side, side, Rank == 3 ? side : KOKKOS_INVALID_INDEX));
  }
  [[nodiscard]] GridSolver<double, Rank> solver(const GridOptions& options = {}) const {
    const double h = problem.first_spacing;
    if constexpr (Rank == 3) {
      if (problem.has_jumps)
        return {Executor(), u, multigrid(poisson(f, a).spaced(h, 1, 1)), options};
    }
    return {Executor(), u, multigrid(poisson(f).spaced(h, 1, 1)), options};
  }

  PoissonCase problem;
  Grid<Rank> u;
  Grid<Rank> f;
  Grid<Rank> a;
};

/// Both times include the set-up, with its allocations. `repeated` reuses a solver.
template <int Rank>
void compare_with_hypre(benchmark::State& state, const PoissonCase& problem) {
  const Arrays<Rank> arrays(problem);
  const TunedHypre hypre = tune_hypre(problem, tolerance);
  if (!hypre.solve) return state.SkipWithError("no setting of hypre reached the tolerance");
  if (is_first_rank()) std::cerr << "hypre's fastest setting: " << hypre.setting << '\n';
  SolveReport report;
  GridSolver<double, Rank> kept = arrays.solver();
  const auto alone = [&](bool reuses) {
    return [&, reuses] {
      if (!is_first_rank()) return;
      Kokkos::deep_copy(arrays.u, 0);
      report = reuses ? kept.solve({.tolerance = tolerance})
                      : arrays.solver().solve({.tolerance = tolerance});
      if (!report.converged()) state.SetLabel("FAILED");
    };
  };
  // The second barrier keeps the last nap out of hypre's time.
  const auto meet = [] {
    sleep_until_all_arrive(std::chrono::microseconds(500));
    MPI_Barrier(MPI_COMM_WORLD);
  };
  time_variants(
      state,
      {{"millrace", alone(false), meet}, {"repeated", alone(true), meet}, {"hypre", hypre.solve}});
  state.counters["cycles"] = static_cast<double>(report.sweeps);
  state.counters["hypre_iterations"] = hypre.iterations;
}

/// The least traffic is two passes over each level, one on the way down and one on the way up.
template <int Rank>
void time_cycles(benchmark::State& state) {
  constexpr Index cycles = 8;
  const Arrays<Rank> arrays({Rank, static_cast<int>(state.range(0))});
  GridSolver<double, Rank> solver = arrays.solver({.check_input = false});
  const auto under = [&](Schedule schedule) {
    return [&, schedule] {
      Kokkos::deep_copy(arrays.u, 0);
      std::ignore = solver.solve({.tolerance = 0,
                                  .measure = Measure::residual,
                                  .schedule = schedule,
                                  .max_sweeps = cycles});
    };
  };
  const auto two_passes_each = [&] {
    const Kokkos::RangePolicy<Kokkos::IndexType<Index>> cells(0,
                                                              static_cast<Index>(arrays.u.size()));
    for (Index pass = 0; pass < 2 * cycles; ++pass)
      Kokkos::parallel_for("triad", cells, Triad{arrays.u.data(), arrays.f.data()});
  };
  const auto seconds = time_variants(state, {{"tiled", under(Schedule::tiled)},
                                             {"untiled", under(Schedule::plain)},
                                             {"finest_passes", two_passes_each}});
  const double all_levels = 1 / (1 - std::pow(0.5, Rank));
  state.counters["cycle_ms"] = 1e3 * seconds[0] / cycles;
  state.counters["vs_least_traffic"] = seconds[0] / (all_levels * seconds[2]);
  sleep_until_all_arrive(std::chrono::milliseconds(20));
}

void register_all() {
  const auto add = [](const char* name, const PoissonCase& problem) {
    benchmark::RegisterBenchmark(
        name, problem.rank == 2 ? compare_with_hypre<2> : compare_with_hypre<3>, problem)
        ->Apply(rounds < on_host ? 3 : 7 >);
  };
  if (!on_host) {
    add("multigrid/511_3d", {3, 511});
    add("multigrid/500_3d", {3, 500});
  }
  add("multigrid/4095_2d", {2, 4095});
  add("multigrid/4000_2d", {2, 4000});
  add("multigrid/255_3d", {3, 255});
  add("multigrid/jumps", {.n = 255, .has_jumps = true});
  add("multigrid/stretched", {.n = 255, .first_spacing = 10});
  add("multigrid/63_3d", {3, 63});
  add("multigrid/255_2d", {2, 255});
  benchmark::RegisterBenchmark("cycle_2d", time_cycles<2>)->Arg(4095)->Apply(rounds<5>);
  benchmark::RegisterBenchmark("cycle_3d", time_cycles<3>)
      ->Arg(on_host ? 255 : 511)
      ->Apply(rounds<5>);
}

}  // namespace
}  // namespace millrace::perf::poisson_solves

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): it ends the job.
  return millrace::perf::main_on_ranks(argc, argv, millrace::perf::poisson_solves::register_all);
}
