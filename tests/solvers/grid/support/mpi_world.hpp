// MPI for the suites that run under mpiexec. They are disabled unless `--run_test` names them, and
// MPI starts at its first use, so the other suites need no launcher.
//
// All ranks must make the same calls, so these suites use no fatal assertions. An exception that
// leaves a test ends the job.
#pragma once

#include <boost/test/unit_test.hpp>
#include <millrace/mpi.hpp>
#include <string>

namespace millrace::test::solvers {

/// A fixture with the ranks of `MPI_COMM_WORLD`.
struct MpiWorld {
  MpiWorld();

  Ranks ranks;
  int rank;
  int size;

  [[nodiscard]] bool is_last() const { return rank == size - 1; }
};

[[nodiscard]] bool on_any_rank(bool holds);
[[nodiscard]] bool is_same_on_all_ranks(const std::string& text);

/// A Boost.Test precondition, for the tests that need more than one rank.
boost::test_tools::assertion_result has_several_ranks(boost::unit_test::test_unit_id /*test*/);

}  // namespace millrace::test::solvers
