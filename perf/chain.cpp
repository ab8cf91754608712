// Times a chain of four stencil loops: on a GPU against four chunked loops, and on a CPU against
// four Kokkos loops. Two scratch arrays carry the values between the loops.
#include "streaming.hpp"
#include "timing.hpp"

namespace millrace::perf {
namespace {

using Cpu = Kokkos::DefaultHostExecutionSpace;
constexpr int square_side = 1 << 14U;

template <class In, class Out>
struct Blur {
  In in;
  Out out;

  KOKKOS_FUNCTION void operator()(Index i) const {
    out(i) = (in(i - 1) + in(i) + in(i + 1)) * (1.0 / 3);
  }
  KOKKOS_FUNCTION void operator()(Index i, Index j) const {
    out(i, j) = (in(i - 1, j) + in(i, j - 1) + in(i, j) + in(i, j + 1) + in(i + 1, j)) * 0.2;
  }
};

template <class In, class Out>
Blur<In, Out> blur(const In& in, const Out& out) {
  return {in, out};
}

/// The arrays and the ranges of the four loops. Each loop leaves out one more boundary layer.
template <int Rank, class Where, class Memory>
struct FourLoops {
  using Array =
      Kokkos::View<std::conditional_t<Rank == 1, double*, double**>, Kokkos::LayoutRight, Memory>;

  Kokkos::View<double*, Memory> first{"first", elements};
  Kokkos::View<double*, Memory> second{"second", elements};
  /// Loop `n` reads array `n`, and writes the next.
  std::array<Array, 5> arrays{shaped(HostData<Memory>::get().in), shaped(first), shaped(second),
                              shaped(first), shaped(HostData<Memory>::get().out)};

  static Array shaped(const Kokkos::View<double*, Memory>& flat) {
    return Rank == 1 ? Array(flat.data(), Kokkos::LayoutRight(elements))
                     : Array(flat.data(), Kokkos::LayoutRight(square_side, square_side));
  }

  static auto range(int loop) {
    const int border = loop + 1;
    if constexpr (Rank == 1) {
      return Kokkos::RangePolicy<Where>(border, elements - border);
    } else {
      using Rows = Kokkos::Rank<2, Kokkos::Iterate::Right, Kokkos::Iterate::Right>;
      return Kokkos::MDRangePolicy<Where, Rows>(
          {border, border}, {square_side - border, square_side - border},
          {detail::runs_on_host<Where> ? 1 : 2, detail::runs_on_host<Where> ? square_side : 128});
    }
  }

  [[nodiscard]] auto stage(int loop, bool to_scratch) const {
    const Array& out = arrays[loop + 1];
    return blur(
        window(to(arrays[loop]), {.halo = 1}),
        to_scratch ? Window<WriteOnly<double>, Rank>(window(alloc(out))) : window(from(out)));
  }

  [[nodiscard]] auto chain(bool with_scratch) const {
    auto work = chunked(range(0));
    for (int loop = 0; loop < 4; ++loop) {
      work |= for_each("blur", range(loop), stage(loop, with_scratch && loop < 3));
    }
    return work;
  }
};

template <int Rank, class Memory>
void chain_on_gpu(benchmark::State& state) {
  if (!require_gpu(state)) return;
  const FourLoops<Rank, Space, Memory> loops;
  const Executor exec;
  time_variants(state, {{"millrace", [&] { sync_wait(exec, loops.chain(true)); }},
                        {"no_scratch", [&] { sync_wait(exec, loops.chain(false)); }},
                        {"four_loops", [&] {
                           for (int loop = 0; loop < 4; ++loop) {
                             parallel_for_chunked(exec, loops.range(loop),
                                                  loops.stage(loop, false));
                           }
                         }}});
  exec.reset_statistics();
  sync_wait(exec, loops.chain(true));
  constexpr double array_bytes = elements * sizeof(double);
  state.counters["arrays_up"] =
      static_cast<double>(exec.statistics().bytes_to_device) / array_bytes;
  state.counters["arrays_down"] =
      static_cast<double>(exec.statistics().bytes_from_device) / array_bytes;
}

template <int Rank>
void chain_on_cpu(benchmark::State& state) {
  const FourLoops<Rank, Cpu, Pageable> loops;
  const Executor exec(Cpu{});
  time_variants(state, {{"millrace", [&] { sync_wait(exec, loops.chain(true)); }},
                        {"no_scratch", [&] { sync_wait(exec, loops.chain(false)); }},
                        {"kokkos", [&] {
                           for (int loop = 0; loop < 4; ++loop) {
                             Kokkos::parallel_for(loops.range(loop),
                                                  blur(loops.arrays[loop], loops.arrays[loop + 1]));
                           }
                         }}});
}

BENCHMARK(chain_on_gpu<1, Pageable>)->Apply(rounds<5>);
BENCHMARK(chain_on_gpu<1, Pinned>)->Apply(rounds<5>);
BENCHMARK(chain_on_gpu<2, Pageable>)->Apply(rounds<5>);
BENCHMARK(chain_on_gpu<2, Pinned>)->Apply(rounds<5>);
BENCHMARK(chain_on_cpu<1>)->Apply(rounds<5>);
BENCHMARK(chain_on_cpu<2>)->Apply(rounds<5>);

}  // namespace
}  // namespace millrace::perf
