// Times a fixed number of time-tiled sweeps against the same number of plain Kokkos loops.
#include <millrace/millrace.hpp>
#include <span>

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

Index differences(const double* one, const double* other, Index count) {
  Index found = 0;
  Kokkos::parallel_reduce(
      "compare", Kokkos::RangePolicy<Kokkos::IndexType<Index>>(0, count),
      KOKKOS_LAMBDA(Index i, Index & sum) { sum += one[i] != other[i] ? 1 : 0; }, found);
  return found;
}

void compare_sweeps(benchmark::State& state, double updates, const std::function<void()>& tiled,
                    const std::function<void()>& plain) {
  const auto seconds = time_variants(state, {{"millrace", tiled}, {"kokkos", plain}});
  state.counters["millrace_Gcells"] = 1e-9 * updates / seconds[0];
  state.counters["kokkos_Gcells"] = 1e-9 * updates / seconds[1];
}

template <class Plain, class Field, class Update>
void compare_jacobi(benchmark::State& state, const Field& u, const Update& update, int sweeps) {
  constexpr int rank = Field::rank();
  const Field other(Kokkos::view_alloc(Kokkos::WithoutInitializing, "other"), u.layout());
  fill_pseudorandom(u);
  fill_pseudorandom(other);
  const int n = u.extent_int(0) - 2;
  const PlainLoop<rank, false, Plain> forth({u, other}, {rank == 3 ? n : 1, n, n});
  const PlainLoop<rank, false, Plain> back({other, u}, {rank == 3 ? n : 1, n, n});
  const LaunchShape form = fastest_shape(rank, [&](const LaunchShape& tried) { forth.run(tried); });
  GridSolver solver(Executor{}, u, update);
  compare_sweeps(
      state, std::pow(n, rank) * sweeps, [&] { solver.advance(sweeps); },
      [&] {
        for (int sweep = 0; sweep < sweeps; ++sweep) (sweep % 2 == 0 ? forth : back).run(form);
      });
}

void jacobi_2d(benchmark::State& state) {
  compare_jacobi<PlainFivePoint>(state, Plane("u", side_2d + 2, side_2d + 2), FivePoint{},
                                 on_host ? 192 : 480);
}

void jacobi_3d(benchmark::State& state) {
  compare_jacobi<PlainSevenPoint>(state, Volume("u", side_3d + 2, side_3d + 2, side_3d + 2),
                                  SevenPointMean{}, on_host ? 96 : 240);
}

/// Reads and writes every cell, to time the copies of a field to the device and back.
struct Rewrite {
  Window<double, 1> cells;

  KOKKOS_FUNCTION void operator()(Index i) const { cells(i) *= 1; }
};

/// Compares a pageable field of 8 times the memory limit with the same field on the device.
template <class Plain, class Field, class Update>
void compare_streamed(benchmark::State& state, const Field& u, const Update& update, int sweeps) {
  constexpr int rank = Field::rank();
  // A plain sweep takes the same time however many there are.
  constexpr int plain_sweeps = 50;
  const Field other(Kokkos::view_alloc(Kokkos::WithoutInitializing, "other"), u.layout());
  const Field third(Kokkos::view_alloc(Kokkos::WithoutInitializing, "third"), u.layout());
  for (const Field& field : {u, other, third}) fill_pseudorandom(field);
  const Kokkos::View<typename Field::data_type, Kokkos::LayoutRight, Kokkos::HostSpace> on_the_host(
      Kokkos::view_alloc(Kokkos::WithoutInitializing, "pageable"), u.layout());
  Kokkos::deep_copy(on_the_host, u);

  const Kokkos::Array<int, 3> last{rank == 3 ? u.extent_int(0) - 2 : 1, u.extent_int(rank - 2) - 2,
                                   u.extent_int(rank - 1) - 2};
  const PlainLoop<rank, false, Plain> forth({other, third}, last);
  const PlainLoop<rank, false, Plain> back({third, other}, last);
  const LaunchShape form = fastest_shape(rank, [&](const LaunchShape& tried) { forth.run(tried); });
  const Executor exec({.memory_limit = u.size() * sizeof(double) / 8, .staging = Staging::always});
  GridSolver streamed(exec, on_the_host, update);
  GridSolver resident(Executor{}, u, update);
  const auto plain = [&] {
    for (int sweep = 0; sweep < plain_sweeps; ++sweep) (sweep % 2 == 0 ? forth : back).run(form);
  };
  const Rewrite rewrite{window(std::span(on_the_host.data(), u.size()))};
  const auto seconds =
      time_variants(state, {{"millrace", [&] { streamed.advance(sweeps); }},
                            {"resident", [&] { resident.advance(sweeps); }},
                            {"kokkos", plain},
                            {"link", [&] { parallel_for_chunked(exec, u.size(), rewrite); }}});
  Kokkos::deep_copy(other, on_the_host);
  if (differences(u.data(), other.data(), u.size()) > 0) state.SkipWithError("the fields differ");

  const double cells = 1e-9 * last[0] * last[1] * last[2];
  state.counters.erase("vs_kokkos");
  state.counters.erase("vs_link");
  state.counters["millrace_Gcells"] = cells * sweeps / seconds[0];
  state.counters["resident_Gcells"] = cells * sweeps / seconds[1];
  state.counters["kokkos_Gcells"] = cells * plain_sweeps / seconds[2];
  state.counters["speed_up"] = (seconds[2] / plain_sweeps) / (seconds[0] / sweeps);
  const GridPlan plan = streamed.plan();
  state.counters["depth"] = static_cast<double>(plan.depth);
  state.counters["slab"] = static_cast<double>(plan.slab);
  state.counters["peak_MiB"] = static_cast<double>(exec.statistics().peak_bytes) / (1 << 20);
}

// On a GPU, the fields of the next two benchmarks have 16 GiB.

void streamed_2d(benchmark::State& state) {
  constexpr int side = on_host ? 4096 : 46341;
  compare_streamed<PlainFivePoint>(state, Plane("u", side, side), FivePoint{},
                                   on_host ? 200 : 2000);
}

/// The case's argument is the side of a layer.
void streamed_3d(benchmark::State& state) {
  const Index side = state.range(0) / (on_host ? 5 : 1);
  const Index layers = ((Index{1} << (on_host ? 24U : 31U)) / side / side) + 1;
  compare_streamed<PlainSevenPoint>(state, Volume("u", layers, side, side), SevenPointMean{},
                                    on_host ? 48 : 480);
}

void red_black_2d(benchmark::State& state) {
  constexpr int sweeps = 96;
  constexpr double omega = 1.9;
  const Plane u("u", side_2d + 2, side_2d + 2);
  const Plane f("f", side_2d + 2, side_2d + 2);
  fill_pseudorandom(u);
  fill_pseudorandom(f);
  const PlainSor<false> plain(u, f, omega);
  GridSolver solver(Executor{}, u, sor(poisson(f), omega));
  compare_sweeps(
      state, std::pow(side_2d, 2) * sweeps, [&] { solver.advance(sweeps); },
      [&] {
        for (int sweep = 0; sweep < sweeps; ++sweep) plain.sweep();
      });
}

BENCHMARK(jacobi_2d)->Apply(rounds<3>);
BENCHMARK(jacobi_3d)->Apply(rounds<3>);
BENCHMARK(red_black_2d)->Apply(rounds<3>);
BENCHMARK(streamed_2d)->Apply(rounds<1>);
BENCHMARK(streamed_3d)->Arg(1290)->Arg(640)->Apply(rounds<1>);

}  // namespace
}  // namespace millrace::perf::relaxation
