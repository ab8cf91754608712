// Times grids on MPI ranks: their scaling against plain Kokkos with MPI, and the schedules with one
// rank slowed down. Each case uses the first ranks of the job, while the others sleep.
#include <sys/time.h>

#include <chrono>
#include <csignal>
#include <millrace/mpi.hpp>

#include "relaxation.hpp"
#include "sleeping_ranks.hpp"

namespace millrace::perf::relaxation {
namespace {

Ranks world() { return mpi::ranks_of(MPI_COMM_WORLD); }

/// Runs `work` on the first `state.range(0)` ranks.
void on_some_ranks(benchmark::State& state, const std::function<void(MPI_Comm)>& work) {
  const int rank = world().rank();
  MPI_Comm some = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank < state.range(0) ? 0 : MPI_UNDEFINED, rank, &some);
  if (some != MPI_COMM_NULL) {
    work(some);
    MPI_Comm_free(&some);
  } else {
    for ([[maybe_unused]] auto round : state) state.SetIterationTime(1);
  }
  sleep_until_all_arrive(std::chrono::milliseconds(20));
}

/// The baseline, which sends one row to each neighbour through the host before each sweep.
class PlainRanks {
 public:
  PlainRanks(MPI_Comm communicator, const Plane& u)
      : communicator_(communicator),
        fields_{u, Plane("other", u.layout())},
        last_{1, u.extent_int(0) - 2, u.extent_int(1) - 2},
        loops_{Loop({fields_[0], fields_[1]}, last_), Loop({fields_[1], fields_[0]}, last_)},
        form_(fastest_shape(2, [this](const LaunchShape& tried) { loops_[0].run(tried); })),
        sent_("sent", u.extent(1)),
        received_("received", u.extent(1)) {
    MPI_Comm_rank(communicator, &rank_);
    MPI_Comm_size(communicator, &size_);
  }

  void advance(int sweeps) const {
    for (int sweep = 0; sweep < sweeps; ++sweep) {
      shift(fields_.at(sweep % 2), 1, last_[1] + 1, -1);
      shift(fields_.at(sweep % 2), last_[1], 0, 1);
      loops_.at(sweep % 2).run(form_);
    }
  }

 private:
  using Loop = PlainLoop<2, false, PlainFivePoint>;
  using Row = Kokkos::View<double*>;

  void shift(const Plane& u, int from_row, int to_row, int direction) const {
    const auto peer = [&](int rank) { return rank >= 0 && rank < size_ ? rank : MPI_PROC_NULL; };
    const auto row = [&](Index i) { return Row(u.data() + (i * u.stride(0)), u.extent(1)); };
    if (peer(rank_ + direction) != MPI_PROC_NULL) Kokkos::deep_copy(sent_, row(from_row));
    MPI_Sendrecv(sent_.data(), u.extent_int(1), MPI_DOUBLE, peer(rank_ + direction), 0,
                 received_.data(), u.extent_int(1), MPI_DOUBLE, peer(rank_ - direction), 0,
                 communicator_, MPI_STATUS_IGNORE);
    if (peer(rank_ - direction) != MPI_PROC_NULL) Kokkos::deep_copy(row(to_row), received_);
  }

  MPI_Comm communicator_;
  int rank_ = 0;
  int size_ = 1;
  std::array<Plane, 2> fields_;
  Kokkos::Array<int, 3> last_;
  std::array<Loop, 2> loops_;
  LaunchShape form_;
  Kokkos::View<double*, Kokkos::HostSpace> sent_;
  Kokkos::View<double*, Kokkos::HostSpace> received_;
};

constexpr int columns = on_host ? 8192 : 16384;

void compare_on_ranks(benchmark::State& state, Index rows) {
  constexpr int sweeps = on_host ? 192 : 480;
  constexpr int plain_sweeps = sweeps / 12;
  on_some_ranks(state, [&](MPI_Comm communicator) {
    const Ranks ranks = mpi::ranks_of(communicator);
    const Plane u("u", ranks.share(rows).count + 2, columns + 2);
    fill_pseudorandom(u);
    GridSolver solver(Executor{}, u, FivePoint{}, {.ranks = ranks});
    const PlainRanks plain(communicator, u);
    Ranks::Traffic before;
    const auto tiled = [&] {
      before = ranks.traffic();
      solver.advance(sweeps);
      MPI_Barrier(communicator);
    };
    const auto untiled = [&] {
      plain.advance(plain_sweeps);
      MPI_Barrier(communicator);
    };
    const auto seconds = time_variants(state, {{"millrace", tiled}, {"kokkos", untiled}});
    const double cells = 1e-9 * static_cast<double>(rows) * columns;
    state.counters.clear();
    state.counters["millrace_Gcells"] = cells * sweeps / seconds[0];
    state.counters["kokkos_Gcells"] = cells * plain_sweeps / seconds[1];
    state.counters["speed_up"] = (seconds[1] / plain_sweeps) / (seconds[0] / sweeps);
    // The first rank has one neighbour.
    state.counters["messages"] = static_cast<double>(ranks.traffic().messages - before.messages);
    state.counters["bytes"] = static_cast<double>(ranks.traffic().bytes - before.bytes);
    state.counters["reductions"] =
        static_cast<double>(ranks.traffic().reductions - before.reductions);
    state.counters["depth"] = static_cast<double>(solver.plan().depth);
  });
}

void strong(benchmark::State& state) { compare_on_ranks(state, columns); }
void weak(benchmark::State& state) { compare_on_ranks(state, state.range(0) * columns / 16); }

extern "C" void spin_for_2_ms(int /*signal*/) {
  const auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(2);
  while (std::chrono::steady_clock::now() < end) {
  }
}

/// Takes 2 ms in every 4 from this process, as another process on the same core would.
void slow_down(bool on) {
  std::ignore = std::signal(SIGALRM, on ? spin_for_2_ms : SIG_IGN);
  const timeval period{.tv_sec = 0, .tv_usec = on ? 4000 : 0};
  const itimerval timer{.it_interval = period, .it_value = period};
  setitimer(ITIMER_REAL, &timer, nullptr);
}

/// Avoids the subnormal numbers around zero, which would slow the CPU on some ranks only.
void raise_by_one(const Plane& u) {
  double* const cells = u.data();
  Kokkos::parallel_for("raise", u.size(), KOKKOS_LAMBDA(Index i) { cells[i] += 1; });
}

/// Solves the problem of `millrace-laplace` to the same true residual with each schedule. The
/// case's second argument chooses the slow rank: none, the middle one, or the last.
void slowed(benchmark::State& state) {
  constexpr Index n = 2048;
  on_some_ranks(state, [&](MPI_Comm communicator) {
    const Ranks ranks = mpi::ranks_of(communicator);
    const auto [first, count] = ranks.share(n);
    const Plane whole("whole", n + 2, n + 2);
    set_laplace(whole);
    raise_by_one(whole);
    const Plane start(whole.data() + (first * (n + 2)), count + 2, n + 2);
    const Plane u("u", start.layout());
    GridSolver solver(Executor{}, u, FivePoint{}, {.ranks = ranks});
    const auto under = [&](const std::string& name, Schedule schedule) {
      return Variant{name, [&, name, schedule] {
                       Kokkos::deep_copy(u, start);
                       const SolveReport report =
                           solver.solve({.tolerance = 2.5e-3, .schedule = schedule});
                       state.counters[name + "_sweeps"] = static_cast<double>(report.sweeps);
                       if (!report.converged() || report.fell_back) state.SetLabel("FAILED");
                     }};
    };
    slow_down(ranks.rank() ==
              std::array{-1, (ranks.size() - 1) / 2, ranks.size() - 1}.at(state.range(1)));
    time_variants(state, {under("async_tiled", Schedule::async_tiled),
                          under("tiled", Schedule::tiled), under("norec", Schedule::tiled_norec)});
    slow_down(false);
  });
}

void register_all() {
  const int size = world().size();
  for (const auto& [name, run] : {std::pair{"strong", &strong}, {"weak", &weak}}) {
    auto* const cases = benchmark::RegisterBenchmark(name, run)->Apply(rounds<3>);
    for (int count = 1; count <= size; count *= 2) cases->Arg(count);
  }
  benchmark::RegisterBenchmark("slowed", slowed)
      ->ArgsProduct({{size}, {0, 1, 2}})
      ->Apply(rounds<3>);
}

}  // namespace
}  // namespace millrace::perf::relaxation

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): it ends the job.
  return millrace::perf::main_on_ranks(argc, argv, millrace::perf::relaxation::register_all);
}
