// Tests that MPI sends, receives and reduces the resident and the spilled pages of a lent View.
#include <mpi.h>
#if __has_include(<mpi-ext.h>)
#include <mpi-ext.h>
#endif

#include <cstdlib>
#include <iostream>
#include <millrace/millrace.hpp>

namespace millrace::test {
namespace {

/// The exit code that tells ctest that the test was skipped.
constexpr int skipped = 77;

bool takes_device_pointers() {
#ifdef MPIX_CUDA_AWARE_SUPPORT
  if (MPIX_Query_cuda_support() != 0) return true;
#endif
  return detail::runs_on_host<Kokkos::DefaultExecutionSpace>;
}

int run() {
  constexpr int quarter = 1 << 20;
  set_device_budget(quarter * sizeof(double) * 3 / 2);
  const View<double*> u("u", 4 * quarter);
  parallel_for_chunked(u.size(), KOKKOS_LAMBDA(int i) { u(i) = i; });
  const bool is_on_both_sides = report()["u"].resident_bytes > 0 && report()["u"].spilled_bytes > 0;
  {
    // The first quarter is resident, the second lies on both sides, and the others are spilled.
    const auto lent = lend(u);
    const auto part = [&](Index number) { return lent.data() + (number * quarter); };
    MPI_Sendrecv(part(1), quarter, MPI_DOUBLE, 0, 0, part(2), quarter, MPI_DOUBLE, 0, 0,
                 MPI_COMM_SELF, MPI_STATUS_IGNORE);
    MPI_Allreduce(part(3), part(0), quarter, MPI_DOUBLE, MPI_SUM, MPI_COMM_SELF);
  }
  int wrong = 0;
  parallel_reduce_chunked(
      quarter,
      KOKKOS_LAMBDA(int i, int& count) {
        count += u(i) != (3 * quarter) + i || u((2 * quarter) + i) != quarter + i ? 1 : 0;
      },
      wrong);
  std::cout << report() << wrong << " elements are wrong\n";
  return is_on_both_sides && wrong == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace
}  // namespace millrace::test

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  Kokkos::initialize(argc, argv);
  const int status =
      millrace::test::takes_device_pointers() ? millrace::test::run() : millrace::test::skipped;
  Kokkos::finalize();
  MPI_Finalize();
  return status;
}
