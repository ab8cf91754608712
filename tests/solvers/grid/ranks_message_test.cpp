// Tests which messages the MPI ranks of a grid solve send, and what they wait for.
#include <semaphore.h>

#include <atomic>
#include <cerrno>
#include <ctime>
#include <millrace/core/error.hpp>

#include "solvers/grid/support/local_layers.hpp"
#include "solvers/grid/support/mpi_world.hpp"
#include "solvers/grid/support/stencils.hpp"
#include "solvers/support/schedules.hpp"

namespace millrace::test::solvers {
namespace {

/// What this rank sends in `advance(sweeps)`, on a part of 60 rows.
Ranks::Traffic traffic_of(const Ranks& ranks, Index sweeps, int depth, const Placement& placement) {
  const Stencil stencil = plane_star();
  Trial trial = simple_trial(stencil.kind, {60, 30});
  trial.grid = {.depth = depth, .ranks = ranks};
  trial.placement = placement;
  trial.options.max_sweeps = sweeps;
  const Ranks::Traffic before = ranks.traffic();
  BOOST_TEST(perform(stencil, trial).plan.depth == depth);
  const Ranks::Traffic after = ranks.traffic();
  return {after.messages - before.messages, after.bytes - before.bytes,
          after.bytes_staged - before.bytes_staged, after.reductions - before.reductions};
}

void check_sweeps_on(const Ranks& ranks, Index sweeps) {
  const SharedSystem system(oblong(Method::red_black_2d, 20, Border::periodic), ranks);
  BOOST_TEST(difference(swept(system.own, sweeps), system.after(sweeps)) == "");
}

/// A semaphore in memory that all ranks share, so that one can signal another without MPI.
class SharedSignal {
 public:
  explicit SharedSignal(int rank) {
    MPI_Aint bytes = sizeof(sem_t);
    int unit = 1;
    void* memory = nullptr;
    MPI_Win_allocate_shared(bytes, unit, MPI_INFO_NULL, MPI_COMM_WORLD, static_cast<void*>(&memory),
                            &window_);
    MPI_Win_shared_query(window_, 0, &bytes, &unit, static_cast<void*>(&memory));
    semaphore_ = static_cast<sem_t*>(memory);
    if (rank == 0) sem_init(semaphore_, /*pshared=*/1, 0);
    MPI_Barrier(MPI_COMM_WORLD);
  }
  SharedSignal(const SharedSignal&) = delete;
  SharedSignal& operator=(const SharedSignal&) = delete;
  ~SharedSignal() { MPI_Win_free(&window_); }

  void send() const { sem_post(semaphore_); }

  /// Returns false if no signal comes within 20 seconds, so that a faulty solver does not hang.
  [[nodiscard]] bool wait() const {
    const timespec deadline{.tv_sec = std::time(nullptr) + 20, .tv_nsec = 0};
    while (sem_timedwait(semaphore_, &deadline) != 0) {
      if (errno != EINTR) return false;
    }
    return true;
  }

 private:
  MPI_Win window_ = MPI_WIN_NULL;
  sem_t* semaphore_ = nullptr;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(ranks_messages, MpiWorld, *boost::unit_test::disabled())

BOOST_AUTO_TEST_CASE(a_neighbour_gets_one_message_of_depth_layers_for_depth_sweeps,
                     *boost::unit_test::precondition(has_several_ranks)) {
  const std::size_t neighbours = rank == 0 || is_last() ? 1 : 2;
  for (const int depth : {1, 4, 9}) {
    BOOST_TEST_CONTEXT("depth " << depth) {
      const Ranks::Traffic few = traffic_of(ranks, 2 * depth, depth, {});
      const Ranks::Traffic many = traffic_of(ranks, 12 * depth, depth, {});
      BOOST_TEST(few.messages <= 6 * neighbours);
      BOOST_TEST(many.messages - few.messages == 10 * neighbours);
      BOOST_TEST(many.bytes - few.bytes == 10 * neighbours * depth * 32 * sizeof(double));
      BOOST_TEST(many.reductions == few.reductions);
    }
  }
}

BOOST_AUTO_TEST_CASE(halos_of_a_staged_field_count_as_staged,
                     *boost::unit_test::precondition(has_several_ranks)) {
  const Ranks::Traffic traffic =
      traffic_of(mpi::ranks_of(MPI_COMM_WORLD, mpi::DeviceBuffers::staged), 20, 2, staged_whole);
  BOOST_TEST(traffic.bytes_staged >= sizeof(double) * 30 * 20);
  BOOST_TEST(traffic.bytes_staged <= traffic.bytes);
}

BOOST_AUTO_TEST_CASE(staged_buffers_give_the_same_bits) {
  check_sweeps_on(mpi::ranks_of(MPI_COMM_WORLD, mpi::DeviceBuffers::staged), 9);
}

BOOST_AUTO_TEST_CASE(each_half_of_a_split_communicator_has_its_own_grid) {
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &half);
  const Ranks own = mpi::ranks_of(half);
  MPI_Comm_free(&half);
  BOOST_TEST(own.size() == (size + 1 - (rank % 2)) / 2);
  BOOST_TEST(own.rank() == (size - 1 - rank) / 2);
  check_sweeps_on(own, 7 + (rank % 2));
}

BOOST_AUTO_TEST_CASE(a_null_communicator_is_refused) {
  BOOST_CHECK_THROW((void)mpi::ranks_of(MPI_COMM_NULL), ArgumentError);
}

BOOST_AUTO_TEST_CASE(the_pending_messages_of_the_caller_are_undisturbed) {
  const int next = (rank + 1) % size;
  const int previous = (rank + size - 1) % size;
  int received = -1;
  MPI_Request request = MPI_REQUEST_NULL;

  MPI_Irecv(&received, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &request);
  check_sweeps_on(ranks, 9);
  MPI_Send(&rank, 1, MPI_INT, next, 0, MPI_COMM_WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  BOOST_TEST(received == previous);

  MPI_Isend(&size, 1, MPI_INT, next, 0, MPI_COMM_WORLD, &request);
  check_sweeps_on(ranks, 9);
  MPI_Recv(&received, 1, MPI_INT, previous, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  BOOST_TEST(received == size);
}

BOOST_AUTO_TEST_CASE(an_asynchronous_rank_sweeps_on_while_its_neighbour_is_held_up,
                     *boost::unit_test::precondition(has_several_ranks)) {
  constexpr Index cells = 64;
  constexpr Index chunk = 20;
  for (const Schedule schedule : async_schedules) {
    BOOST_TEST_CONTEXT(name_of(schedule)) {
      const SharedSignal second_is_far_ahead(rank);
      std::atomic<Index> updates = 0;
      std::atomic<bool> is_held = rank == 0;
      bool was_overtaken = false;
      const std::function<void()> hook = [&] {
        // These are far more updates than one chunk takes, however much its tiles overlap.
        if (rank == 1 && ++updates == 50 * chunk * cells) second_is_far_ahead.send();
        if (is_held.exchange(false)) was_overtaken = second_is_far_ahead.wait();
      };
      const Stencil stencil = hooked_line(hook);
      Trial trial = simple_trial(stencil.kind, {cells}, Border::periodic);
      // With these, the first update belongs to the first chunk.
      trial.grid = {.borders = Border::periodic, .check_input = false, .depth = 2, .ranks = ranks};
      trial.options = {.measure = Measure::largest_change, .schedule = schedule, .chunk = chunk};
      trial.solves = true;
      const Outcome outcome = perform(stencil, trial);
      BOOST_TEST(was_overtaken == (rank == 0));
      BOOST_TEST(outcome.report.converged());
      BOOST_TEST(largest_distance(outcome.memory, laid_out(trial, std::vector(cells + 2, 5.0))) <
                 1e-6);
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace millrace::test::solvers
