// Times loops that need no streaming against the plain Kokkos call. A GPU gets arrays of 2 GiB. A
// CPU gets arrays that stay in its cache, where any extra instruction shows.
#include <millrace/millrace.hpp>

#include "seven_point.hpp"
#include "space.hpp"
#include "timing.hpp"

namespace millrace::perf {
namespace {

/// The length of each of the two arrays. On a CPU, that is 128 KiB for each thread.
int element_count() { return on_host ? Space{}.concurrency() << 14U : 1 << 28U; }
constexpr int launches = on_host ? 50 : 2;

template <class View>
View filled(const View& view) {
  Kokkos::deep_copy(view, 1.37);
  return view;
}

/// `plain` and `chunked` are the same body, on Views and on windows.
template <class Policy, class Plain, class Chunked>
std::vector<double> compare_loops(benchmark::State& state, int repeats, const Policy& policy,
                                  const Plain& plain, const Chunked& chunked) {
  const Executor exec;
  return time_variants(state, {{"millrace",
                                [&] {
                                  for (int r = 0; r < repeats; ++r) {
                                    parallel_for_chunked(exec, "loop", policy, chunked);
                                  }
                                }},
                               {"kokkos", [&] {
                                  for (int r = 0; r < repeats; ++r)
                                    Kokkos::parallel_for("loop", policy, plain);
                                }}});
}

template <class In, class Out>
struct ThreePoint {
  In in;
  Out out;
  KOKKOS_FUNCTION void operator()(Index i) const {
    out(i) = (in(i - 1) + in(i) + in(i + 1)) * (1.0 / 3);
  }
};

template <class In, class Out>
ThreePoint<In, Out> three_point(const In& in, const Out& out) {
  return {in, out};
}

void in_place_1d(benchmark::State& state) {
  const int n = element_count();
  const auto a = filled(Kokkos::View<double*>("a", n));
  const Kokkos::View<double*> b("b", n);
  compare_loops(state, launches, Kokkos::RangePolicy<>(1, n - 1), three_point(a, b),
                three_point(window(to(a), {.halo = 1}), window(from(b))));
}

void no_windows(benchmark::State& state) {
  const int n = element_count();
  const auto body =
      three_point(filled(Kokkos::View<double*>("a", n)), Kokkos::View<double*>("b", n));
  compare_loops(state, launches, Kokkos::RangePolicy<>(1, n - 1), body, body);
}

void in_place_3d(benchmark::State& state) {
  // A CPU gets long rows, and a GPU gets the tiles that are fastest for plain Kokkos.
  const int nj = on_host ? 16 : 640;
  const int nk = on_host ? 128 : 640;
  const int ni = on_host ? (element_count() / (nj * nk)) + 2 : 640;
  const auto a = filled(Kokkos::View<double***>("a", ni, nj, nk));
  const Kokkos::View<double***> b("b", ni, nj, nk);
  using Cells = Kokkos::MDRangePolicy<Kokkos::Rank<3>>;
  const Cells cells({1, 1, 1}, {ni - 1, nj - 1, nk - 1},
                    on_host ? Cells::tile_type{} : Cells::tile_type{64, 2, 2});
  compare_loops(state, launches, cells, seven_point(a, b),
                seven_point(window(to(a), {.halo = 1}), window(from(b))));
}

template <class In, class Out, class Weights>
struct WeightedFivePoint {
  In in;
  Out out;
  Weights weights;
  KOKKOS_FUNCTION void operator()(int i, int j) const {
    out(i, j) = weights(j) * (in(i - 1, j) + in(i + 1, j) + in(i, j - 1) + in(i, j + 1) + in(i, j));
  }
};

/// One small window on the host makes the loop stream, in one chunk. So its kernel checks each
/// index, while the link costs next to nothing.
void checked_kernel(benchmark::State& state) {
  if (on_host) return state.SkipWithError("needs a GPU");
  constexpr int n = 16384;
  const auto a = filled(Kokkos::View<double**>("a", n, n));
  const Kokkos::View<double**> b("b", n, n);
  const auto weights = filled(Kokkos::View<double*>("weights", n));
  const auto on_the_host =
      filled(Kokkos::View<double*, Kokkos::SharedHostPinnedSpace>("weights", n));
  const Kokkos::MDRangePolicy<Kokkos::Rank<2>> cells({1, 1}, {n - 1, n - 1}, {128, 2});
  const auto in = window(to(a), {.halo = 1});
  const auto out = window(from(b));
  const auto streamed = window(to(on_the_host), {.dims = {whole()}});
  const WeightedFivePoint<decltype(a), decltype(b), decltype(weights)> plain{a, b, weights};
  const WeightedFivePoint<decltype(in), decltype(out), decltype(streamed)> checked{in, out,
                                                                                   streamed};
  const Executor exec;
  const auto repeated = [](auto run) {
    return [run] {
      for (int r = 0; r < launches; ++r) run();
    };
  };
  const auto seconds = time_variants(
      state, {{"millrace", repeated([&] { parallel_for_chunked(exec, cells, checked); })},
              {"chain", repeated([&] { sync_wait(exec, chunked(cells) | for_each(checked)); })},
              {"kokkos", repeated([&] { Kokkos::parallel_for(cells, plain); })}});
  state.counters["chain_vs_kokkos"] = seconds[1] / seconds[2];
}

/// Launches a tiny loop many times. The body is a lambda, because nvcc makes lambdas more expensive
/// to copy than functors.
template <class In, class Out>
struct TinyLoop {
  static void launch(const In& in, const Out& out, const Executor* exec) {
    const auto body = KOKKOS_LAMBDA(int i) { out(i) = in(i) + 1; };
    for (int r = 0; r < repeats; ++r) {
      if (exec != nullptr) {
        parallel_for_chunked(*exec, "tiny", 32, body);
      } else {
        Kokkos::parallel_for("tiny", 32, body);
      }
    }
  }
  static constexpr int repeats = 200;
};

template <bool Windows>
void launch_overhead(benchmark::State& state) {
  using View = Kokkos::View<double*>;
  using Plain = TinyLoop<View, View>;
  using Chunked =
      std::conditional_t<Windows, TinyLoop<Window<const double, 1>, Window<double, 1>>, Plain>;
  const View a("a", 32);
  const View b("b", 32);
  const auto argument = [](const View& view) {
    if constexpr (Windows) {
      return window(view);
    } else {
      return view;
    }
  };
  const auto in = argument(a);
  const auto out = argument(b);
  const Executor exec;
  const auto seconds = time_variants(state, {{"millrace", [&] { Chunked::launch(in, out, &exec); }},
                                             {"kokkos", [&] { Plain::launch(a, b, nullptr); }}});
  state.counters["extra_us"] = 1e6 * (seconds[0] - seconds[1]) / Plain::repeats;
}

BENCHMARK(no_windows)->Apply(rounds<201>);
BENCHMARK(in_place_1d)->Apply(rounds<201>);
BENCHMARK(in_place_3d)->Apply(rounds<201>);
BENCHMARK(checked_kernel)->Apply(rounds<21>);
BENCHMARK(launch_overhead<false>)->Apply(rounds<201>);
BENCHMARK(launch_overhead<true>)->Apply(rounds<201>);

}  // namespace
}  // namespace millrace::perf
