// A fixed number of time-tiled sweeps, against as many plain Kokkos loops.

#include "relaxation.hpp"

namespace millrace::perf::relaxation {
namespace {

constexpr int side_2d = on_host ? 12288 : 16384;
constexpr int side_3d = on_host ? 512 : 640;

struct PlainSevenPoint {
  ReadOnly<Volume> in;
  Volume out;

  KOKKOS_FORCEINLINE_FUNCTION double operator()(Index i, Index j, Index k) const {
    return out(i, j, k) = (1.0 / 6) * (in(i + 1, j, k) + in(i - 1, j, k) + in(i, j + 1, k) +
                                       in(i, j - 1, k) + in(i, j, k + 1) + in(i, j, k - 1));
  }
};

struct SevenPointMean {
  KOKKOS_INLINE_FUNCTION double operator()(const Point<double, 3>& p) const {
    return (1.0 / 6) *
           (p(1, 0, 0) + p(-1, 0, 0) + p(0, 1, 0) + p(0, -1, 0) + p(0, 0, 1) + p(0, 0, -1));
  }
};

void race_sweeps(benchmark::State& state, double updates, const std::function<void()>& tiled,
                 const std::function<void()>& plain) {
  const auto seconds = race(state, {{"millrace", tiled}, {"kokkos", plain}});
  state.counters["millrace_Gcells"] = 1e-9 * updates / seconds[0];
  state.counters["kokkos_Gcells"] = 1e-9 * updates / seconds[1];
}

template <class Plain, class Field, class Update>
void race_jacobi(benchmark::State& state, const Field& u, const Update& update, int sweeps) {
  constexpr int rank = Field::rank();
  const Field other(Kokkos::view_alloc(Kokkos::WithoutInitializing, "other"), u.layout());
  scramble(u);
  scramble(other);
  const int n = u.extent_int(0) - 2;
  const PlainLoop<rank, false, Plain> forth({u, other}, {rank == 3 ? n : 1, n, n});
  const PlainLoop<rank, false, Plain> back({other, u}, {rank == 3 ? n : 1, n, n});
  const Form form = tuned(rank, [&](const Form& tried) { forth.run(tried); });
  GridSolver solver(Executor{}, u, update);
  race_sweeps(
      state, std::pow(n, rank) * sweeps, [&] { solver.advance(sweeps); },
      [&] {
        for (int sweep = 0; sweep < sweeps; ++sweep) (sweep % 2 == 0 ? forth : back).run(form);
      });
}

void jacobi_2d(benchmark::State& state) {
  race_jacobi<PlainFivePoint>(state, Plane("u", side_2d + 2, side_2d + 2), FivePoint{},
                              on_host ? 192 : 480);
}

void jacobi_3d(benchmark::State& state) {
  race_jacobi<PlainSevenPoint>(state, Volume("u", side_3d + 2, side_3d + 2, side_3d + 2),
                               SevenPointMean{}, on_host ? 96 : 240);
}

void red_black_2d(benchmark::State& state) {
  constexpr int sweeps = 96;
  constexpr double omega = 1.9;
  const Plane u("u", side_2d + 2, side_2d + 2);
  const Plane f("f", side_2d + 2, side_2d + 2);
  scramble(u);
  scramble(f);
  const PlainSor<false> plain(u, f, omega);
  GridSolver solver(Executor{}, u, sor(poisson(f), omega));
  race_sweeps(
      state, std::pow(side_2d, 2) * sweeps, [&] { solver.advance(sweeps); },
      [&] {
        for (int sweep = 0; sweep < sweeps; ++sweep) plain.sweep();
      });
}

BENCHMARK(jacobi_2d)->Apply(rounds<3>);
BENCHMARK(jacobi_3d)->Apply(rounds<3>);
BENCHMARK(red_black_2d)->Apply(rounds<3>);

}  // namespace
}  // namespace millrace::perf::relaxation
