// Times a streamed 3D stencil against a 1D loop over the same number of bytes.
#include "seven_point.hpp"
#include "streaming.hpp"
#include "timing.hpp"

namespace millrace::perf {
namespace {

/// The cube has 0.04% less than 2 GiB. Rows of this odd length start at every alignment.
constexpr int side = 645;

using Left = Kokkos::LayoutLeft;
using Right = Kokkos::LayoutRight;

template <class Layout>
auto cells(int first, int end) {
  constexpr auto order =
      std::is_same_v<Layout, Left> ? Kokkos::Iterate::Left : Kokkos::Iterate::Right;
  return Kokkos::MDRangePolicy<Kokkos::Rank<3, order, order>>({first, first, first},
                                                              {end, end, end});
}

/// Skips the border inside the body, so that only the write mask tells what was written.
template <class Body>
struct Guarded {
  Body body;

  KOKKOS_FUNCTION void operator()(int i, int j, int k) const {
    const auto inside = [](int index) { return index > 0 && index < side - 1; };
    if (inside(i) && inside(j) && inside(k)) body(i, j, k);
  }
};

template <class Memory, class Layout>
auto body() {
  using Volume = Kokkos::View<double***, Layout, Memory>;
  const auto& data = HostData<Memory>::get();
  return seven_point(window(to(Volume(data.in.data(), side, side, side)), {.halo = 1}),
                     window(from(Volume(data.out.data(), side, side, side))));
}

template <class Memory, class Policy, class Body>
void compare_with_1d_loop(benchmark::State& state, const Policy& policy, const Body& stencil) {
  const Executor exec;
  time_variants(state,
                {{"millrace", [&] { parallel_for_chunked(exec, "stencil", policy, stencil); }},
                 {"1d", [&] { stream_polynomial<Memory>(exec); }}});
}

template <class Memory, class Layout>
void stencil(benchmark::State& state) {
  if (!require_gpu(state)) return;
  compare_with_1d_loop<Memory>(state, cells<Layout>(1, side - 1), body<Memory, Layout>());
}

template <class Memory>
void guarded_stencil(benchmark::State& state) {
  if (!require_gpu(state)) return;
  const auto inner = body<Memory, Left>();
  compare_with_1d_loop<Memory>(state, cells<Left>(0, side), Guarded<decltype(inner)>{inner});
}

BENCHMARK(stencil<Pageable, Left>)->Apply(rounds<9>);
BENCHMARK(stencil<Pageable, Right>)->Apply(rounds<9>);
BENCHMARK(stencil<Pinned, Left>)->Apply(rounds<9>);
BENCHMARK(stencil<Pinned, Right>)->Apply(rounds<9>);
BENCHMARK(guarded_stencil<Pageable>)->Apply(rounds<9>);
BENCHMARK(guarded_stencil<Pinned>)->Apply(rounds<9>);

}  // namespace
}  // namespace millrace::perf
