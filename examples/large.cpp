// Solves a grid out of core and on MPI ranks, as docs/large.md shows. Start it with mpirun.
#include <cstdlib>
#include <iostream>
#include <millrace/mpi.hpp>
#include <millrace/solvers.hpp>

namespace large_example {
namespace {

namespace mr = millrace;
using HostField = Kokkos::View<double**, Kokkos::LayoutRight, Kokkos::HostSpace>;

constexpr int n = 200;
constexpr int m = 30;

double source_at(mr::Index i) { return i % 7 == 0 ? 1 : 0; }

/// The source term for a field `u` whose first row is row `first` of the whole grid.
HostField source_for(const HostField& u, mr::Index first) {
  HostField f("f", u.layout());
  for (int i = 0; i < u.extent_int(0); ++i) {
    for (int j = 0; j < m + 2; ++j) f(i, j) = source_at(first + i);
  }
  return f;
}

HostField streamed() {
  constexpr std::size_t limit = 64 << 10;
  std::vector<double> memory(std::size_t{n + 2} * (m + 2));
  double* const data = memory.data();
  const HostField f = source_for(HostField(data, n + 2, m + 2), 0);

  const mr::Executor exec({.memory_limit = limit});
  const HostField u(data, n + 2, m + 2);  // any host memory, such as a mapped file
  auto report = mr::solve(exec, u, mr::sor(mr::poisson(f)), {.tolerance = 1e-8});

  HostField result("result", u.layout());
  if (report.converged()) std::ranges::copy(memory, result.data());
  return result;
}

bool ranks_agree_with(const HostField& whole) {
  const mr::Executor exec;

  const mr::Ranks ranks = mr::mpi::ranks_of(MPI_COMM_WORLD);
  const auto [first, count] = ranks.share(n);
  const HostField u("u", count + 2, m + 2);  // u(i, j) is cell (first + i, j) of the grid
  const HostField f = source_for(u, first);
  mr::GridSolver solver(exec, u, mr::sor(mr::poisson(f)), {.ranks = ranks});
  auto report = solver.solve({.tolerance = 1e-8});

  const auto agrees = [&, begin = first] {
    return report.converged() && std::equal(u.data(), u.data() + u.size(), &whole(begin, 0));
  };
  const bool at_once = agrees();
  Kokkos::deep_copy(u, 0);
  const auto save = [](const HostField& /*field*/, const mr::Bookmark& /*bookmark*/) {};

  const mr::SolveOptions options{.tolerance = 1e-8, .max_seconds = 600};
  mr::Bookmark bookmark;
  do {
    report = solver.resume(options, bookmark);
    save(u, bookmark);
  } while (report.status == mr::Status::limit && !report.stalled &&
           report.sweeps < options.max_sweeps);

  return at_once && agrees();
}

}  // namespace
}  // namespace large_example

int main(int argc, char** argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  Kokkos::initialize(argc, argv);
  const bool is_right = large_example::ranks_agree_with(large_example::streamed());
  std::cout << (is_right ? "right" : "WRONG") << '\n';
  Kokkos::finalize();
  MPI_Finalize();
  return is_right ? EXIT_SUCCESS : EXIT_FAILURE;
}
