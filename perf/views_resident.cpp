// Times millrace Views that fit the device against Kokkos Views: loops, launches, allocation,
// copies.
#include <millrace/millrace.hpp>

#include "seven_point.hpp"
#include "space.hpp"
#include "timing.hpp"

namespace millrace::perf {
namespace {

/// Averages the nearest neighbours, in one or two dimensions.
template <class Field>
struct Average {
  Field in;
  Field out;

  KOKKOS_FUNCTION void operator()(int i) const {
    out(i) = (in(i - 1) + in(i) + in(i + 1)) * (1.0 / 3);
  }
  KOKKOS_FUNCTION void operator()(int i, int j) const {
    out(i, j) = (in(i - 1, j) + in(i, j - 1) + in(i, j) + in(i, j + 1) + in(i + 1, j)) * 0.2;
  }
};

/// Times a chunked loop, and a plain one on millrace Views, against a plain one on Kokkos Views.
template <class Data, class Policy, class Make, class... Extent>
void compare_loops(benchmark::State& state, const Policy& policy, const Make& make,
                   Extent... extents) {
  const auto ours = make(View<Data>("a", extents...), View<Data>("b", extents...));
  const auto plain = make(Kokkos::View<Data>("a", extents...), Kokkos::View<Data>("b", extents...));
  const auto repeated = [](auto launch) {
    return [launch] {
      for (int r = 0; r < (on_host ? 50 : 2); ++r) launch();
    };
  };
  time_variants(state,
                {{"millrace", repeated([&] { parallel_for_chunked("loop", policy, ours); })},
                 {"kokkos", repeated([&] { Kokkos::parallel_for("loop", policy, plain); })},
                 {"not_renamed", repeated([&] { Kokkos::parallel_for("loop", policy, ours); })}});
}

const auto average = []<class Field>(const Field& in, const Field& out) {
  return Average<Field>{in, out};
};

// A CPU gets arrays that stay in its cache, where any extra instruction shows.
void view_loop_1d(benchmark::State& state) {
  const int n = on_host ? Space{}.concurrency() << 14U : 1 << 28U;
  compare_loops<double*>(state, Kokkos::RangePolicy<>(1, n - 1), average, n);
}

void view_loop_2d(benchmark::State& state) {
  using Cells = Kokkos::MDRangePolicy<Kokkos::Rank<2>>;
  const int ni = on_host ? Space{}.concurrency() * 16 : 16000;
  const int nj = on_host ? 1024 : 16000;
  const Cells cells({1, 1}, {ni - 1, nj - 1},
                    on_host ? Cells::tile_type{} : Cells::tile_type{128, 2});
  compare_loops<double**>(state, cells, average, ni, nj);
}

void view_loop_3d(benchmark::State& state) {
  using Cells = Kokkos::MDRangePolicy<Kokkos::Rank<3>>;
  const int ni = on_host ? (Space{}.concurrency() * 8) + 2 : 640;
  const int nj = on_host ? 16 : 640;
  const int nk = on_host ? 128 : 640;
  const Cells cells({1, 1, 1}, {ni - 1, nj - 1, nk - 1},
                    on_host ? Cells::tile_type{} : Cells::tile_type{64, 2, 2});
  compare_loops<double***>(
      state, cells, [](const auto& in, const auto& out) { return seven_point(in, out); }, ni, nj,
      nk);
}

constexpr int tiny_launches = 200;

/// The body is a lambda, because nvcc makes lambdas more expensive to copy than functors. Making
/// one copies its Views several times more, so a new one serves `uses` launches.
template <class Field>
void launch_tiny_loops(const Field& a, const Field& b, const Field& c, const Field& d, Index uses) {
  for (Index made = 0; made < tiny_launches / uses; ++made) {
    const auto body = KOKKOS_LAMBDA(int i) { a(i) = b(i) + c(i) + d(i); };
    for (Index use = 0; use < uses; ++use) {
      if constexpr (millrace_view<Field>) {
        parallel_for_chunked("tiny", 32, body);
      } else {
        Kokkos::parallel_for("tiny", 32, body);
      }
    }
  }
}

template <class Field>
std::function<void()> tiny_loops(Index uses) {
  return [a = Field("a", 32), b = Field("b", 32), c = Field("c", 32), d = Field("d", 32), uses] {
    launch_tiny_loops(a, b, c, d, uses);
  };
}

void view_launch(benchmark::State& state) {
  const auto seconds =
      time_variants(state, {{"millrace", tiny_loops<View<double*>>(state.range(0))},
                            {"kokkos", tiny_loops<Kokkos::View<double*>>(state.range(0))}});
  state.counters["extra_us"] = 1e6 * (seconds[0] - seconds[1]) / tiny_launches;
}

/// Allocates, clears and frees an array of 2^N bytes.
void view_allocation(benchmark::State& state) {
  const Index n = (Index{1} << static_cast<unsigned>(state.range(0))) / 8;
  time_variants(state, {{"millrace", [n] { const View<double*> array("array", n); }},
                        {"kokkos", [n] { const Kokkos::View<double*> array("array", n); }}});
}

template <class Field>
std::function<void()> copies(Index n) {
  const Field a("a", n);
  return [a, b = Field("b", n),
          host = Kokkos::View<double*, Kokkos::SharedHostPinnedSpace>("host", n)] {
    millrace::deep_copy(a, host);
    millrace::deep_copy(b, a);
    millrace::deep_copy(a, 1.0);
    millrace::deep_copy(host, b);
  };
}

/// Copies an array of 2^N bytes from the host, on the device, from a scalar and to the host.
void view_copies(benchmark::State& state) {
  const Index n = (Index{1} << static_cast<unsigned>(state.range(0))) / 8;
  time_variants(state, {{"millrace", copies<View<double*>>(n)},
                        {"kokkos", copies<Kokkos::View<double*>>(n)}});
}

BENCHMARK(view_loop_1d)->Apply(rounds<101>);
BENCHMARK(view_loop_2d)->Apply(rounds<101>);
BENCHMARK(view_loop_3d)->Apply(rounds<101>);
BENCHMARK(view_launch)->Arg(tiny_launches)->Arg(1)->Apply(rounds<201>);
BENCHMARK(view_allocation)->Arg(10)->Arg(22)->Arg(26)->Arg(30)->Apply(rounds<31>);
BENCHMARK(view_copies)->Arg(10)->Arg(28)->Apply(rounds<31>);

}  // namespace
}  // namespace millrace::perf
