// Tests that `ranks_of` leaves MPI's thread level as it was. MPI can start only once, so this test
// is a program of its own.
#include <iostream>
#include <millrace/mpi.hpp>

// Only an Open MPI that claims to support CUDA is asked for its settings.
// NOLINTNEXTLINE(readability-identifier-naming): the name is Open MPI's.
extern "C" int MPIX_Query_cuda_support() { return 1; }

int main() {  // NOLINT(bugprone-exception-escape): that fails the test, as it should.
  int before = 0;
  int after = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &before);
  const int ranks = millrace::mpi::ranks_of(MPI_COMM_WORLD).size();
  MPI_Query_thread(&after);
  MPI_Finalize();
  std::cout << "On " << ranks << " rank, the level was " << before << " and is " << after << '\n';
  return after == before ? 0 : 1;
}
