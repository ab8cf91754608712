#include <fmt/core.h>

#include "common/kokkos_scope.hpp"
#include "common/plane_file.hpp"
#include "common/progress_bar.hpp"
#include "laplace/problem.hpp"
#include "laplace/report.hpp"

namespace millrace::laplace {
namespace {

Outcome solve_under(Schedule schedule, apps::Plane& field, const Equation& equation,
                    const Settings& settings) {
  apps::ProgressBar bar;
  SolveOptions options = settings.solve;
  options.schedule = schedule;
  if (apps::ProgressBar::wanted()) options.observer = apps::progress_on(bar, settings.solve);
  return {relax(field, equation, settings.method(), options, settings.executor_options()), schedule,
          apps::interior_mean(field), largest_residual(field, equation)};
}

/// All start from the same field. The chosen one comes last, as it leaves its result there.
std::vector<Outcome> solve_under_each(Problem& problem, const Settings& settings) {
  std::vector<Outcome> all(apps::schedule_names.size());
  const auto chosen = static_cast<std::size_t>(settings.solve.schedule);
  for (std::size_t number = 0; number < all.size(); ++number) {
    if (number == chosen) continue;
    apps::Plane copy = problem.field;
    all[number] = solve_under(static_cast<Schedule>(number), copy, problem.equation, settings);
  }
  all[chosen] = solve_under(settings.solve.schedule, problem.field, problem.equation, settings);
  return all;
}

void run(const Settings& settings, std::vector<std::string> kokkos_arguments) {
  Problem problem = problem_of(settings);
  std::optional<apps::PlaneFile> output;
  if (!settings.output.empty()) {
    output.emplace(settings.output, problem.field.rows, problem.field.columns);
  }

  Outcome chosen;
  std::vector<Outcome> all;
  apps::with_kokkos(std::move(kokkos_arguments), [&] {
    const Schedule schedule = settings.solve.schedule;
    if (settings.compare) all = solve_under_each(problem, settings);
    chosen = settings.compare ? all[static_cast<std::size_t>(schedule)]
                              : solve_under(schedule, problem.field, problem.equation, settings);
  });

  const Status status = chosen.report.status;
  if (output && status != Status::diverged) output->save(problem.field);
  print_report(settings, problem.field, chosen, all);
  if (status == Status::diverged) {
    throw apps::NotConverged(fmt::format("the sweeps diverged{}{}",
                                         output ? ", so no field was saved" : "",
                                         chosen.omega > 1 ? "; lower --omega" : ""));
  }
  if (status != Status::converged) {
    throw apps::NotConverged(fmt::format("the change is not yet down to {}; raise --max-sweeps",
                                         settings.solve.tolerance));
  }
}

}  // namespace
}  // namespace millrace::laplace

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): only a faulty flag table.
  using namespace millrace;
  CLI::App app("Solves -(u_xx + u_yy) = f on a grid with a fixed border, by relaxation.",
               "millrace-laplace");
  laplace::Settings settings;
  laplace::add_flags(app, settings);
  return apps::run_app(app, std::span(argv, argc), [&](std::vector<std::string> kokkos_arguments) {
    laplace::run(settings, std::move(kokkos_arguments));
  });
}
