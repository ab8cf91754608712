// Times streamed 1D loops against plain Kokkos, a hand-written pipeline, and the bare copies.
#include <algorithm>
#include <cstring>

#include "streaming.hpp"
#include "timing.hpp"

namespace millrace::perf {
namespace {

/// The plain Kokkos baselines, with whole arrays on the device and three streams.
struct PlainKokkos {
  Kokkos::View<double*> in{"in", elements};
  Kokkos::View<double*> out{"out", elements};
  std::vector<Space> streams = Kokkos::Experimental::partition_space(Space{}, std::vector{1, 1, 1});

  void kernel(int rounds) const {
    Kokkos::parallel_for("polynomial", elements, polynomial(in, out, rounds));
  }

  template <class Memory>
  void plain(const HostData<Memory>& host) const {
    Kokkos::deep_copy(in, host.in);
    kernel(1);
    Kokkos::deep_copy(host.out, out);
  }

  void upload() const { Kokkos::deep_copy(streams[0], in, HostData<Pinned>::get().in); }
  void download() const { Kokkos::deep_copy(streams[1], HostData<Pinned>::get().out, out); }
  void both_ways() const {
    upload();
    download();
  }
};

void threaded_copy(double* to, const double* from, Index count) {
  const Index threads = Kokkos::DefaultHostExecutionSpace{}.concurrency();
  Kokkos::parallel_for(HostRange(0, threads), [=](Index t) {
    const Index first = count * t / threads;
    std::memcpy(to + first, from + first, ((count * (t + 1) / threads) - first) * sizeof(double));
  });
}

/// A hand-written pipeline on three streams. All host threads stage each chunk through pinned
/// memory.
void staged_by_hand(const PlainKokkos& device, Index chunk) {
  const auto& host = HostData<Pageable>::get();
  const auto& ring = HostData<Pinned>::get().out;
  const Index chunks = elements / chunk;
  for (Index c = 0; c < chunks + 3; ++c) {
    const Space& stream = device.streams[c % 3];
    const auto slot = [&](const auto& view, Index number) {
      return Kokkos::subview(view, std::pair(number * chunk, (number + 1) * chunk));
    };
    const auto staged_in = slot(ring, c % 3);
    const auto staged_out = slot(ring, 3 + (c % 3));
    if (c >= 3) {
      stream.fence();
      threaded_copy(slot(host.out, c - 3).data(), staged_out.data(), chunk);
    }
    if (c >= chunks) continue;
    threaded_copy(staged_in.data(), slot(host.in, c).data(), chunk);
    const Kokkos::View<double*> in = slot(device.in, c % 3);
    const Kokkos::View<double*> out = slot(device.out, c % 3);
    Kokkos::deep_copy(stream, in, staged_in);
    Kokkos::parallel_for(Kokkos::RangePolicy<>(stream, 0, chunk), polynomial(in, out));
    Kokkos::deep_copy(stream, staged_out, out);
  }
}

void pageable(benchmark::State& state) {
  if (!require_gpu(state)) return;
  const PlainKokkos device;
  const Executor exec;
  std::pair<double, Index> best{1e9, 0};
  for (const Index mebibytes : {4, 8, 16, 32, 64}) {
    const Index chunk = mebibytes << 17U;
    best = std::min(best, {seconds_of([&] { staged_by_hand(device, chunk); }), chunk});
  }
  const auto seconds =
      time_variants(state, {{"millrace", [&] { stream_polynomial<Pageable>(exec); }},
                            {"plain", [&] { device.plain(HostData<Pageable>::get()); }},
                            {"by_hand", [&] { staged_by_hand(device, best.second); }},
                            {"link", [&] { device.both_ways(); }}});
  state.counters["speedup"] = seconds[1] / seconds[0];
}

void pinned(benchmark::State& state) {
  if (!require_gpu(state)) return;
  const PlainKokkos device;
  const Executor exec;
  time_variants(state, {{"millrace", [&] { stream_polynomial<Pinned>(exec); }},
                        {"plain", [&] { device.plain(HostData<Pinned>::get()); }},
                        {"link", [&] { device.both_ways(); }}});
}

void pinned_with_long_kernel(benchmark::State& state) {
  if (!require_gpu(state)) return;
  const PlainKokkos device;
  const Executor exec;
  const double one_copy = seconds_of([&] { device.upload(); });
  int rounds = 1000;
  for (int pass = 0; pass < 2; ++pass) {
    rounds = static_cast<int>(rounds * one_copy / seconds_of([&] { device.kernel(rounds); }));
  }
  const auto seconds =
      time_variants(state, {{"millrace", [&] { stream_polynomial<Pinned>(exec, rounds); }},
                            {"upload", [&] { device.upload(); }},
                            {"kernel", [&] { device.kernel(rounds); }},
                            {"download", [&] { device.download(); }},
                            {"link", [&] { device.both_ways(); }}});
  state.counters["vs_slowest_stage"] = seconds[0] / std::max({seconds[1], seconds[2], seconds[3]});
}

/// The memory limit is 2% of the 4 GiB that are copied.
template <class Memory>
void tight_limit(benchmark::State& state) {
  if (!require_gpu(state)) return;
  const Executor tight({.memory_limit = 2 * elements * sizeof(double) / 50});
  const Executor unlimited({.memory_limit = std::numeric_limits<std::size_t>::max()});
  time_variants(state, {{"millrace", [&] { stream_polynomial<Memory>(tight); }},
                        {"unlimited", [&] { stream_polynomial<Memory>(unlimited); }}});
  state.counters["peak_MiB"] = static_cast<double>(tight.statistics().peak_bytes) / (1U << 20U);
}

BENCHMARK(pageable)->Apply(rounds<9>);
BENCHMARK(pinned)->Apply(rounds<9>);
BENCHMARK(pinned_with_long_kernel)->Apply(rounds<9>);
BENCHMARK(tight_limit<Pageable>)->Apply(rounds<9>);
BENCHMARK(tight_limit<Pinned>)->Apply(rounds<9>);

}  // namespace
}  // namespace millrace::perf
