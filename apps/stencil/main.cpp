// millrace-stencil: streams a 3D volume through a 7-point stencil.
#include <limits>
#include <optional>

#include "common/cli/kokkos_scope.hpp"
#include "common/cli/progress_bar.hpp"
#include "common/cli/run_app.hpp"
#include "common/io/output_file.hpp"
#include "common/io/paths.hpp"
#include "stencil/report.hpp"
#include "stencil/volumes.hpp"

namespace millrace::stencil {
namespace {

void add_flags(CLI::App& app, Settings& settings) {
  CLI::Option* size = app.add_option("--size", settings.size,
                                     "Make a float64 field of this shape (default: 256 256 256)")
                          ->expected(3)
                          ->option_text("NX NY NZ")
                          ->transform(apps::decimal(1, Index{1} << 40U));
  apps::add_file(app, "--input", settings.input,
                 "Read a float32 or float64 volume from a .npy file")
      ->excludes(size);
  apps::add_file(app, "--output", settings.output, "Write the result as a .npy file");
  app.add_option("--steps", settings.steps, "How often to apply the stencil (default: 1)")
      ->option_text("N")
      ->transform(apps::decimal(0, std::numeric_limits<int>::max()));
  app.add_flag("--compare", settings.compare, "Also run plain Kokkos, and compare");
  app.add_flag("--plan", settings.plan, "Print how a step is cut into chunks");
  settings.add_to(app);
}

void check_trace_path(const Settings& settings) {
  for (const auto& volume : {settings.input, settings.output}) {
    if (apps::is_same_file(volume, settings.trace)) {
      throw CLI::ValidationError("--trace", "it would overwrite " + volume.string());
    }
  }
}

StreamedRun stream_with_progress(const Problem& problem, Options options) {
  apps::ProgressBar bar;
  int finished_steps = 0;
  if (apps::ProgressBar::is_enabled()) {
    options.progress = [&](const Progress& progress) {
      if (progress.total == 0) return;
      const double part = static_cast<double>(progress.done) / static_cast<double>(progress.total);
      bar.show((finished_steps + part) / problem.steps);
      if (progress.done == progress.total) ++finished_steps;
    };
  }
  return run_streamed(problem, options);
}

void run(const Settings& settings) {
  std::optional<apps::OutputFile> trace;
  if (!settings.trace.empty()) {
    check_trace_path(settings);
    trace.emplace(settings.trace);
  }
  Volumes volumes(settings);
  const StreamedRun streamed = stream_with_progress(volumes.problem(), settings.executor_options());

  std::optional<Comparison> comparison;
  if (settings.compare) {
    const double seconds = run_plain(volumes.plain_problem());
    comparison = {seconds, same_results(volumes.problem(), volumes.plain_problem())};
  }
  const bool right = !comparison || comparison->matches;
  if (trace) trace->save(streamed.trace);
  if (right) volumes.commit();
  print_report(settings, volumes.format(), streamed, comparison);
  if (!right) throw std::runtime_error("the result differs from plain Kokkos's, and was not saved");
}

}  // namespace
}  // namespace millrace::stencil

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): only a faulty flag table.
  using namespace millrace;
  CLI::App app("Streams a 3D volume through a 7-point stencil.", "millrace-stencil");
  stencil::Settings settings;
  stencil::add_flags(app, settings);
  return apps::run_app(app, std::span(argv, argc), [&](std::vector<std::string> kokkos_arguments) {
    apps::with_kokkos(std::move(kokkos_arguments), [&] { stencil::run(settings); });
  });
}
