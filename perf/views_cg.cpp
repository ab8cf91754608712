// Times an iteration of conjugate gradients on six flat arrays that exceed the budget by a quarter:
// on millrace Views, as chains on host arrays, and on Kokkos Views that ignore the budget.
#include "spilling.hpp"
#include "timing.hpp"

namespace millrace::perf {
namespace {

/// The side of the grid, with a border of two cells that every loop skips.
constexpr int cg_side = 8004;
constexpr int cg_cells = cg_side * cg_side;
constexpr double cg_array_bytes = 8.0 * cg_cells;

KOKKOS_INLINE_FUNCTION bool is_inner(int k) {
  const int column = k % cg_side;
  return k >= 2 * cg_side && k < cg_cells - (2 * cg_side) && column >= 2 && column < cg_side - 2;
}

/// w = A p, and p . w. `west` and `south` are the conductances to the two earlier neighbours.
template <class In, class Out>
struct Multiply {
  In west, south, p;
  Out w;

  KOKKOS_FUNCTION void operator()(int k, double& pw) const {
    if (!is_inner(k)) return;
    const double own = p(k);
    const double product = own + (west(k) * (own - p(k - 1))) + (west(k + 1) * (own - p(k + 1))) +
                           (south(k) * (own - p(k - cg_side))) +
                           (south(k + cg_side) * (own - p(k + cg_side)));
    w(k) = product;
    pw += own * product;
  }
};

/// u += alpha p, r -= alpha w, and r . r
template <class In, class InOut>
struct Descend {
  double alpha;
  In p, w;
  InOut u, r;

  KOKKOS_FUNCTION void operator()(int k, double& rr) const {
    if (!is_inner(k)) return;
    u(k) += alpha * p(k);
    const double residual = r(k) -= alpha * w(k);
    rr += residual * residual;
  }
};

/// p = r + beta p
template <class In, class InOut>
struct NewDirection {
  double beta;
  In r;
  InOut p;

  KOKKOS_FUNCTION void operator()(int k) const {
    if (is_inner(k)) p(k) = r(k) + (beta * p(k));
  }
};

template <class Array>
struct Solver {
  Array u{"u", cg_cells}, p{"p", cg_cells}, r{"r", cg_cells}, w{"w", cg_cells},
      west{"west", cg_cells}, south{"south", cg_cells};
  double rr = 0;
  double beta = 0;

  Solver() {
    const Kokkos::View<double*, Kokkos::HostSpace> source("source", cg_cells);
    for (int k = 0; k < cg_cells; ++k) {
      source(k) = is_inner(k) ? 1 + (k % 13) : 0;
      rr += source(k) * source(k);
    }
    millrace::deep_copy(r, source);
    millrace::deep_copy(west, 3e4);
    millrace::deep_copy(south, 2e4);
  }

  void conclude(double next_rr) { beta = next_rr / std::exchange(rr, next_rr); }

  /// With Kokkos Views on the device, each chunked loop is the plain Kokkos call.
  void iterate() {
    double pw = 0;
    double next_rr = 0;
    parallel_for_chunked("direction", cg_cells, NewDirection<Array, Array>{beta, r, p});
    parallel_reduce_chunked("multiply", cg_cells, Multiply<Array, Array>{west, south, p, w}, pw);
    parallel_reduce_chunked("descend", cg_cells, Descend<Array, Array>{rr / pw, p, w, u, r},
                            next_rr);
    conclude(next_rr);
  }
};

/// The fastest form for host arrays: the first two loops share one pass.
template <class Memory>
void iterate_in_chains(const Executor& exec, Solver<Kokkos::View<double*, Memory>>& s) {
  using In = Window<const double, 1>;
  using InOut = Window<double, 1>;
  double pw = 0;
  double next_rr = 0;
  const Multiply<In, Window<WriteOnly<double>, 1>> multiply{
      window(to(s.west), {.halo = Halo(0, 1)}), window(to(s.south), {.halo = Halo(0, cg_side)}),
      window(to(s.p), {.halo = cg_side}), window(from(s.w))};
  sync_wait(exec, chunked(cg_cells) |
                      for_each("direction",
                               NewDirection<In, InOut>{s.beta, window(to(s.r)), window(s.p)}) |
                      reduce("multiply", multiply, pw));
  parallel_reduce_chunked(
      exec, "descend", cg_cells,
      Descend<In, InOut>{s.rr / pw, window(to(s.p)), window(to(s.w)), window(s.u), window(s.r)},
      next_rr);
  s.conclude(next_rr);
}

void spilled_cg(benchmark::State& state) {
  if (!require_gpu(state)) return;
  constexpr int warm_ups = 12;
  constexpr double bytes = 6 * cg_array_bytes;
  Solver<Kokkos::View<double*>> resident;
  {
    // The chains get all cores, and no budget.
    const Executor exec;
    Solver<Kokkos::View<double*, Pageable>> pageable;
    state.counters["chains_ms"] = 1e3 * seconds_of([&] { iterate_in_chains(exec, pageable); });
    Solver<Kokkos::View<double*, Pinned>> pinned;
    state.counters["pinned_chains_ms"] = 1e3 * seconds_of([&] { iterate_in_chains(exec, pinned); });
  }
  const Link link;
  const BudgetOnOneCore scope(bytes / 1.25);
  Solver<View<double*>> spilled;
  for (int k = 0; k < warm_ups; ++k) {
    spilled.iterate();
    resident.iterate();
  }
  // At best, the fifth that does not fit is conductances, which are read once and never written.
  time_variants(state, {{"millrace", [&] { spilled.iterate(); }},
                        {"resident", [&] { resident.iterate(); }},
                        {"link", [&] { link.copy(bytes / 5, 0); }}});
  if (std::abs((spilled.rr / resident.rr) - 1) > 1e-9) state.SkipWithError("wrong values");
  count_traffic(state, bytes, [&] { spilled.iterate(); });
}

BENCHMARK(spilled_cg)->Apply(rounds<21>);

}  // namespace
}  // namespace millrace::perf
