// Starts MPI at its first use, and ends it after the last test or when a test aborts.
#include "solvers/grid/support/mpi_world.hpp"

#include <iostream>

namespace millrace::test::solvers {
namespace {

bool is_mpi_running() {
  int started = 0;
  MPI_Initialized(&started);
  return started != 0;
}

MPI_Comm started_world() {
  int provided = 0;
  if (!is_mpi_running()) MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  return MPI_COMM_WORLD;
}

}  // namespace

struct MpiEnding : boost::unit_test::test_observer {
  void setup() { boost::unit_test::framework::register_observer(*this); }

  void teardown() {
    boost::unit_test::framework::deregister_observer(*this);
    if (is_mpi_running()) MPI_Finalize();
  }

  /// Aborts the job, since the other ranks would wait for this one forever.
  void test_unit_aborted(const boost::unit_test::test_unit& /*test*/) override {
    if (!is_mpi_running()) return;
    std::cout.flush();
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
};

BOOST_TEST_GLOBAL_FIXTURE(MpiEnding);

MpiWorld::MpiWorld()
    : ranks(mpi::ranks_of(started_world())), rank(ranks.rank()), size(ranks.size()) {}

bool on_any_rank(bool holds) {
  int any = holds ? 1 : 0;
  MPI_Allreduce(MPI_IN_PLACE, &any, 1, MPI_INT, MPI_LOR, MPI_COMM_WORLD);
  return any != 0;
}

bool is_same_on_all_ranks(const std::string& text) {
  const std::uint64_t own = std::hash<std::string>{}(text);
  std::uint64_t first = own;
  MPI_Bcast(&first, 1, MPI_UINT64_T, 0, MPI_COMM_WORLD);
  return !on_any_rank(own != first);
}

boost::test_tools::assertion_result has_several_ranks(boost::unit_test::test_unit_id /*test*/) {
  int size = 0;
  MPI_Comm_size(started_world(), &size);
  return size > 1;
}

}  // namespace millrace::test::solvers
