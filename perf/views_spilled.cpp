// Times loops on millrace Views that exceed the device's budget, or the device itself.
#include "seven_point.hpp"
#include "spilling.hpp"
#include "timing.hpp"

namespace millrace::perf {
namespace {

constexpr double budget = Index{4} << 30U;
/// The placement follows the use, so each case runs this often before it is timed.
constexpr int warm_ups = 8;

using Range = Kokkos::RangePolicy<Kokkos::IndexType<Index>>;

struct Increment {
  View<double*> u;
  KOKKOS_FUNCTION void operator()(Index i) const { u(i) += static_cast<double>(i % 7); }
};

/// Counts the elements that are not `times` increments from zero.
struct CountWrong {
  View<const double*> u;
  Index times;
  KOKKOS_FUNCTION void operator()(Index i, Index& wrong) const {
    wrong += u(i) != static_cast<double>(times * (i % 7)) ? 1 : 0;
  }
};

/// Times `loop` on `bytes` of data against the link. That moves the share of the data which exceeds
/// the budget, and 5% more: upwards, and also downwards if the loop changes all the data.
void compare_with_link(benchmark::State& state, double bytes, bool changes_all,
                       const std::function<void()>& loop) {
  const Link link;
  const double allowed = bytes - static_cast<double>(device_budget()) + (0.05 * bytes);
  for (int r = 0; r < warm_ups; ++r) {
    loop();
    fence();  // Otherwise the loops would be fused.
  }
  time_variants(state, {{"millrace", loop},
                        {"link", [&] { link.copy(allowed, changes_all ? allowed : 0); }}});
  count_traffic(state, bytes, loop);
}

void check_increments(benchmark::State& state, const View<double*>& u, Index times) {
  Index wrong = 0;
  Kokkos::parallel_reduce(Range(0, u.size()), CountWrong{u, times}, wrong);
  if (wrong > 0) state.SkipWithError("wrong values");
}

/// The argument is the size of the data, as a percentage of the budget.
void spilled_update(benchmark::State& state) {
  if (!require_gpu(state)) return;
  const BudgetOnOneCore scope(budget);
  const double bytes = budget * static_cast<double>(state.range(0)) / 100;
  const View<double*> u("u", static_cast<Index>(bytes / 8));
  Index times = 0;
  compare_with_link(state, bytes, true, [&] {
    parallel_for_chunked("update", Range(0, u.size()), Increment{u});
    ++times;
  });
  check_increments(state, u, times);
}

void spilled_stencil(benchmark::State& state) {
  if (!require_gpu(state)) return;
  const BudgetOnOneCore scope(budget);
  const int n =
      static_cast<int>(std::cbrt(budget * static_cast<double>(state.range(0)) / 100 / 16));
  const View<double***> a("a", n, n, n);
  const View<double***> b("b", n, n, n);
  deep_copy(a, 1.0);
  const Kokkos::MDRangePolicy<Kokkos::Rank<3>> cells({1, 1, 1}, {n - 1, n - 1, n - 1}, {64, 2, 2});
  compare_with_link(state, 16.0 * static_cast<double>(a.size()), false,
                    [&] { parallel_for_chunked("stencil", cells, seven_point(a, b)); });
}

/// Reads the table at scattered places, and counts the values that are wrong.
struct Gather {
  View<const double*> table;
  KOKKOS_FUNCTION void operator()(Index i, Index& wrong) const {
    const std::uint64_t mixed = static_cast<std::uint64_t>(i) * 0x9E3779B97F4A7C15ULL;
    const std::uint64_t place = (mixed ^ (mixed >> 29U)) % table.size();
    wrong += table(place) != static_cast<double>(place % 7) ? 1 : 0;
  }
};

void spilled_gather(benchmark::State& state) {
  if (!require_gpu(state)) return;
  const BudgetOnOneCore scope(budget);
  constexpr Index reads = 1 << 24;
  const View<double*> table("table", static_cast<Index>(2 * budget / 8));
  parallel_for_chunked(Range(0, table.size()), Increment{table});
  Index wrong = 0;
  const auto seconds = time_variants(
      state, {{"millrace",
               [&] { parallel_reduce_chunked("gather", Range(0, reads), Gather{table}, wrong); }}});
  state.counters["million_per_s"] = 1e-6 * reads / seconds[0];
  if (wrong > 0) state.SkipWithError("wrong values");
}

/// No budget is set, and the array is a fifth larger than what the device has free.
void beyond_the_card(benchmark::State& state) {
  if (!require_gpu(state)) return;
  const Link link;
  release_cached_memory();
  set_device_budget(0);
  const double bytes = 1.2 * static_cast<double>(device_budget());
  const View<double*> u("u", static_cast<Index>(bytes / 8));
  Index times = 0;
  const auto loop = [&] {
    parallel_for_chunked("update", Range(0, u.size()), Increment{u});
    ++times;
  };
  const auto seconds = time_variants(
      state, {{"millrace", loop}, {"link", [&] { link.copy(bytes / 6, bytes / 6); }}});
  state.counters["GiB"] = bytes / (1 << 30U);
  state.counters["GB_per_s"] = 1e-9 * bytes / seconds[0];
  check_increments(state, u, times);
}

BENCHMARK(spilled_update)->Arg(125)->Arg(200)->Apply(rounds<5>);
BENCHMARK(spilled_stencil)->Arg(125)->Arg(200)->Apply(rounds<5>);
BENCHMARK(spilled_gather)->Apply(rounds<5>);
BENCHMARK(beyond_the_card)->Apply(rounds<3>);

}  // namespace
}  // namespace millrace::perf
