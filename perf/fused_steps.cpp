// Times steady steps of millrace-hydro on spilled Views against plain Kokkos on a problem that
// fits.
#include <cmath>

#include "hydro/solver.hpp"
#include "spilling.hpp"
#include "timing.hpp"

namespace millrace::perf {
namespace {

constexpr double budget_bytes = 8.0 * (1 << 30U);
constexpr Index first_steps = 8;
constexpr Index steady_steps = 8;

/// A blast on a square or a cube whose fields take about `bytes`.
hydro::Settings blast_of(double bytes, int rank, bool discards) {
  const hydro::Grid sample{{100, rank == 3 ? 100 : 1, 100}};
  const double cells = bytes / sample.field_bytes() * sample.elements();
  const int side = static_cast<int>(std::pow(cells, 1.0 / rank)) - (2 * hydro::ghosts);
  return {.grid = {{side, rank == 3 ? side : 1, side}},
          .steps = first_steps + steady_steps,
          .warm_up_steps = first_steps,
          .discard = discards};
}

/// The plain problem takes `plain_bytes`. The link moves what one steady step has moved.
void compare_steps(benchmark::State& state, double bytes, double plain_bytes, double budget,
                   int rank, bool discards) {
  if (!require_gpu(state)) return;
  release_cached_memory();
  const hydro::Results plain = hydro::plain::simulate(blast_of(plain_bytes, rank, discards));
  hydro::Settings settings = blast_of(bytes, rank, discards);
  settings.on_progress = [steps = Index{0}](double /*share*/) mutable {
    if (++steps == first_steps) reset_report();
  };
  hydro::Results fused;
  for ([[maybe_unused]] auto round : state) {
    const BudgetOnOneCore scope(budget);
    fused = hydro::chunked::simulate(settings);
    state.SetIterationTime(fused.steady_seconds / steady_steps);
  }
  const bool is_right = bytes == plain_bytes
                            ? fused.last.checksum == plain.last.checksum
                            : std::abs((fused.last.mass / fused.initial.mass) - 1) < 1e-10;
  if (!is_right) state.SkipWithError("wrong values");

  release_cached_memory();
  const Report::Row all = fused.report.total();
  const double up = static_cast<double>(all.to_device.bytes) / steady_steps;
  const double down = static_cast<double>(all.from_device.bytes) / steady_steps;
  const Link link;
  state.counters["link_ms"] = up + down == 0 ? 0 : 1e3 * seconds_of([&] { link.copy(up, down); });
  state.counters["GiB"] = settings.grid.field_bytes() / (1 << 30U);
  state.counters["spilled"] = static_cast<double>(all.spilled_bytes) / settings.grid.field_bytes();
  state.counters["up"] = up / settings.grid.field_bytes();
  state.counters["down"] = down / settings.grid.field_bytes();
  state.counters["first_steps_s"] = fused.warm_up_seconds;
  state.counters["Gcells"] = fused.cells_per_second / 1e9;
  state.counters["plain_Gcells"] = plain.cells_per_second / 1e9;
  state.counters["speed"] = fused.cells_per_second / plain.cells_per_second;
}

/// The arguments are the rank, the data as a percentage of the budget, and whether to discard.
void hydro_steps(benchmark::State& state) {
  compare_steps(state, budget_bytes * static_cast<double>(state.range(1)) / 100,
                0.95 * budget_bytes, budget_bytes, static_cast<int>(state.range(0)),
                state.range(2) != 0);
}

/// The argument is the data as a percentage of the device's memory. No budget is set.
void hydro_beyond_the_card(benchmark::State& state) {
  const auto card = static_cast<double>(device_budget());
  const double bytes = card * static_cast<double>(state.range(0)) / 100;
  state.counters["card_GiB"] = card / (1 << 30U);
  compare_steps(state, bytes, std::min(bytes, 0.9 * card), 0, 2, true);
}

BENCHMARK(hydro_steps)
    ->ArgsProduct({{2, 3}, {95, 125}, {0}})
    ->ArgsProduct({{2, 3}, {200, 400}, {1}})
    ->Apply(rounds<1>);
BENCHMARK(hydro_beyond_the_card)->Arg(10)->Arg(50)->Arg(90)->Arg(120)->Arg(160)->Apply(rounds<1>);

}  // namespace
}  // namespace millrace::perf
