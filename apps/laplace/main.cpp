// millrace-laplace: solves Poisson's equation on a grid by relaxation or multigrid.
#include <fmt/core.h>

#include "common/cli/kokkos_scope.hpp"
#include "common/mpi/mpi_main.hpp"
#include "laplace/report.hpp"

namespace millrace::laplace {
namespace {

void run(apps::MpiSession& mpi, const CLI::App& app, Settings& settings,
         std::vector<std::string> kokkos_arguments) {
  if (mpi.is_root())
    settings.checkpoints.check_file({settings.input, settings.rhs, settings.output});
  Problem problem = load_problem(mpi, app, settings);

  Outcome chosen;
  std::vector<Outcome> all;
  apps::with_kokkos(std::move(kokkos_arguments), [&] {
    if (settings.compare) all = solve_with_each_schedule(mpi, problem, settings);
    chosen = settings.compare ? all[static_cast<std::size_t>(settings.solve.schedule)]
                              : solve_problem(mpi, problem, settings);
  });

  const Status status = chosen.report.status;
  if (problem.output && status != Status::diverged) problem.output->save(problem.field);
  if (mpi.is_root()) print_report(settings, problem.field.local_rows(), chosen, all);
  if (status == Status::diverged) {
    throw apps::NotConverged(fmt::format("the sweeps diverged{}{}",
                                         problem.output ? ", so no field was saved" : "",
                                         chosen.omega > 1 ? "; lower --omega" : ""));
  }
  if (status != Status::converged) {
    throw apps::NotConverged(
        fmt::format("the change is not yet down to {}{}; {}", settings.solve.tolerance,
                    settings.has_relative_tolerance ? " of the largest unknown" : "",
                    chosen.report.stalled ? "it has stopped falling, so raise --tolerance"
                                          : "raise --max-sweeps"));
  }
}

}  // namespace
}  // namespace millrace::laplace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): only a faulty flag table.
  using namespace millrace;
  CLI::App app("Solves -div(a grad u) = f on a grid with a fixed border.", "millrace-laplace");
  laplace::Settings settings;
  laplace::add_flags(app, settings);
  return apps::run_on_ranks(app, std::span(argv, argc),
                            [&](apps::MpiSession& mpi, auto for_kokkos) {
                              laplace::run(mpi, app, settings, std::move(for_kokkos));
                            });
}
