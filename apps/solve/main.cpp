// millrace-solve: solves A x = b for a sparse matrix in a Matrix Market file.
#include <millrace/core/detail/stopwatch.hpp>
#include <optional>

#include "common/cli/kokkos_scope.hpp"
#include "common/cli/run_app.hpp"
#include "common/io/output_file.hpp"
#include "solve/matrix_file.hpp"
#include "solve/report.hpp"
#include "solve/vector_file.hpp"

namespace millrace::linear {
namespace {

System read_system(const Settings& settings) {
  Matrix a = read_matrix(MarketFile(settings.matrix));
  std::vector<double> b = settings.rhs.empty() ? row_sums(a) : read_vector(settings.rhs, a.rows());
  return {std::move(a), std::move(b)};
}

void compare_schedules(const SolverBackend& backend, const System& system, const Settings& settings,
                       Results& results) {
  for (std::size_t number = 0; number < apps::schedule_names.size(); ++number) {
    Outcome outcome = solve_system(backend, system, settings, static_cast<Schedule>(number));
    if (outcome.schedule == settings.solve.schedule) results.chosen = outcome;
    outcome.x = std::vector<double>();
    results.compared.push_back(std::move(outcome));
  }
}

std::optional<apps::OutputFile> file_if_named(const std::filesystem::path& path) {
  if (path.empty()) return std::nullopt;
  return std::optional<apps::OutputFile>(std::in_place, path);
}

void run(const Settings& settings, std::vector<std::string> kokkos_arguments) {
  auto output = file_if_named(settings.output);
  auto history = file_if_named(settings.history);
  auto trace = file_if_named(settings.trace);

  Results results;
  const detail::Stopwatch watch;
  const System system = read_system(settings);
  results.read_seconds = watch.seconds();

  apps::with_kokkos(std::move(kokkos_arguments), [&] {
    const SolverBackend backend(settings.executor_options());
    if (settings.compare) {
      compare_schedules(backend, system, settings, results);
    } else {
      results.chosen = solve_system(backend, system, settings, settings.solve.schedule);
    }
    results.statistics = backend.statistics();
    if (trace) trace->save(backend.trace());
  });

  const SolveReport& report = results.chosen.report;
  if (output && report.status != Status::diverged) {
    output->save(encode_vector(results.chosen.x, settings.output));
  }
  if (history) history->save(history_csv(report));
  print_report(settings, system.a, results);
  if (!report.converged())
    throw apps::NotConverged(explain_failure(settings, system.a, results.chosen));
}

}  // namespace
}  // namespace millrace::linear

int main(int argc, char** argv) {
  using namespace millrace;
  CLI::App app("Solves A x = b for a sparse matrix in a Matrix Market file.", "millrace-solve");
  linear::Settings settings;
  linear::add_flags(app, settings);
  return apps::run_app(app, std::span(argv, argc), [&](std::vector<std::string> kokkos_arguments) {
    linear::run(settings, std::move(kokkos_arguments));
  });
}
