// Times streamed team loops, scans and CRS rows against a 1D loop over the same number of bytes.
#include "streaming.hpp"
#include "timing.hpp"

namespace millrace::perf {
namespace {

using Input = Window<const double, 1>;
using Output = Window<WriteOnly<double>, 1>;
using Teams = Kokkos::TeamPolicy<>;

struct TeamRows {
  Input in;
  Output out;
  int length;

  KOKKOS_FUNCTION void operator()(const Teams::member_type& team) const {
    const int first = team.league_rank() * length;
    Kokkos::parallel_for(Kokkos::TeamThreadRange(team, first, first + length),
                         [&](int i) { out(i) = 2 * in(i); });
  }
};

struct PrefixSums {
  Input in;
  Output out;

  KOKKOS_FUNCTION void operator()(int i, double& value, bool final) const {
    value += in(i);
    if (final) out(i) = value;
  }
};

struct PrefixSumsWithJoin : PrefixSums {
  KOKKOS_FUNCTION static void join(double& value, const double& more) { value += more; }
};

struct DoubledRows {
  Window<const int, 1> offsets;
  Input in;
  Output out;

  KOKKOS_FUNCTION void operator()(int row) const {
    for (int k = offsets(row); k < offsets(row + 1); ++k) out(k) = 2 * in(k);
  }
};

void compare_with_1d(benchmark::State& state, const std::function<void()>& run) {
  time_variants(state,
                {{"millrace", run}, {"1d", [] { stream_polynomial<Pageable>(Executor()); }}});
}

template <int Length>
void teams(benchmark::State& state) {
  if (!require_gpu(state)) return;
  const auto& data = HostData<Pageable>::get();
  const Access rows{.dims = {follow(0, {.stride = Length})}};
  const TeamRows body{window(to(data.in), rows), window(from(data.out), rows), Length};
  compare_with_1d(state,
                  [&] { parallel_for_chunked(Teams(elements / Length, Kokkos::AUTO), body); });
}

template <class Body>
void prefix_sums(benchmark::State& state) {
  if (!require_gpu(state)) return;
  const auto& data = HostData<Pageable>::get();
  const Body body{PrefixSums{window(to(data.in)), window(from(data.out))}};
  double total = 0;
  compare_with_1d(state, [&] { parallel_scan_chunked(int{elements}, body, total); });
}

void uneven_rows(benchmark::State& state) {
  if (!require_gpu(state)) return;
  const auto& data = HostData<Pageable>::get();
  std::vector offsets{0};
  for (int row = 0; offsets.back() < elements - 64; ++row)
    offsets.push_back(offsets.back() + (row % 64));
  const Access rows{.dims = {crs_rows(offsets)}};
  const DoubledRows body{window(to(offsets), {.halo = Halo(0, 1)}), window(to(data.in), rows),
                         window(from(data.out), rows)};
  compare_with_1d(state, [&] { parallel_for_chunked(static_cast<int>(offsets.size() - 1), body); });
}

BENCHMARK(teams<256>)->Apply(rounds<9>);
BENCHMARK(teams<4096>)->Apply(rounds<9>);
BENCHMARK(prefix_sums<PrefixSums>)->Apply(rounds<9>);
BENCHMARK(prefix_sums<PrefixSumsWithJoin>)->Apply(rounds<9>);
BENCHMARK(uneven_rows)->Apply(rounds<9>);

}  // namespace
}  // namespace millrace::perf
