// Lets some ranks of a benchmark have the cores, and only the first one report.
#pragma once

#include <benchmark/benchmark.h>
#include <mpi.h>

#include <Kokkos_Core.hpp>
#include <chrono>
#include <thread>

namespace millrace::perf {

/// A barrier at which a rank sleeps, where MPI's own would spin.
inline void sleep_until_all_arrive(std::chrono::microseconds nap) {
  MPI_Request all_here = MPI_REQUEST_NULL;
  MPI_Ibarrier(MPI_COMM_WORLD, &all_here);
  int done = 0;
  for (MPI_Test(&all_here, &done, MPI_STATUS_IGNORE); done == 0;
       MPI_Test(&all_here, &done, MPI_STATUS_IGNORE))
    std::this_thread::sleep_for(nap);
}

/// Starts MPI and Kokkos, and runs on all ranks the benchmarks that `register_all` names.
inline int main_on_ranks(int argc, char** argv, void (*register_all)()) {
  class NoReport final : public benchmark::BenchmarkReporter {
    bool ReportContext(const Context& /*context*/) override { return true; }
    void ReportRuns(const std::vector<Run>& /*runs*/) override {}
  } silence;
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  {
    const Kokkos::ScopeGuard guard(argc, argv);
    benchmark::Initialize(&argc, argv);
    if (!benchmark::ReportUnrecognizedArguments(argc, argv)) {
      register_all();
      rank == 0 ? benchmark::RunSpecifiedBenchmarks() : benchmark::RunSpecifiedBenchmarks(&silence);
    }
    benchmark::Shutdown();
  }
  return MPI_Finalize();
}

}  // namespace millrace::perf
