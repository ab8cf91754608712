// millrace-qcd: streams a 4D lattice through the Wilson Dslash operator, and checks the result.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "common/cli/kokkos_scope.hpp"
#include "common/cli/progress_bar.hpp"
#include "common/cli/run_app.hpp"
#include "common/field/host_memory_check.hpp"
#include "common/io/paths.hpp"
#include "common/io/throw_error.hpp"
#include "qcd/files.hpp"
#include "qcd/report.hpp"

namespace millrace::qcd {
namespace {

void add_flags(CLI::App& app, Settings& settings) {
  CLI::Option* size =
      app.add_option("--size", settings.size,
                     fmt::format("The lattice (default: {})", fmt::join(settings.size, " ")))
          ->expected(4)
          ->option_text("X Y Z T")
          ->transform(apps::decimal(1, longest_extent));
  app.add_option("--seed", settings.seed, "Of the random fields (default: 1)")
      ->option_text("N")
      ->transform(apps::decimal(0, std::numeric_limits<Index>::max()));
  apps::add_file(app, "--links", settings.links, "Read the links from a .npy file")->excludes(size);
  apps::add_file(app, "--source", settings.source, "Read the spinors from a .npy file")
      ->excludes(size);
  apps::add_file(app, "--output", settings.output, "Write the result as a .npy file");
  apps::add_file(app, "--save-links", settings.save_links, "Write the links as a .npy file");
  apps::add_file(app, "--save-source", settings.save_source, "Write the spinors as a .npy file");
  app.add_option("--repeats", settings.repeats, "Give the shortest time of N runs (default: 3)")
      ->option_text("N")
      ->transform(apps::decimal(1, 1'000'000));
  app.add_flag("--pinned", settings.pinned, "Keep the fields in pinned host memory");
  app.add_flag("--no-plain", settings.no_plain, "Skip plain Kokkos, which needs all on the device");
  app.add_flag("--plan", settings.plan, "Print how the lattice is cut into chunks");
  settings.add_to(app);
}

/// No output may replace another file of the run, except that the result may replace the source.
void check_paths(const Settings& settings) {
  std::map<std::string, std::filesystem::path> claimed;
  const auto claim = [&](const std::string& flag, const std::filesystem::path& path) {
    for (const auto& [owner, other] : claimed) {
      if (!apps::is_same_file(path, other) || (flag == "--output" && owner == "--source")) continue;
      throw CLI::ValidationError(flag, "it names the same file as " + owner);
    }
    claimed[flag] = path;
  };
  claim("--links", settings.links);
  claim("--source", settings.source);
  claim("--output", settings.output);
  claim("--save-links", settings.save_links);
  claim("--save-source", settings.save_source);
  claim("--trace", settings.trace);
}

/// Checks the host memory in floating point, because the volume of an absurd lattice overflows.
void check_fits(const Experiment& experiment) {
  auto needed = static_cast<double>(host_bytes_per_site(experiment));
  for (const Index extent : experiment.lattice.extents) needed *= static_cast<double>(extent);
  apps::require_memory(
      needed, fmt::format("a lattice of {} needs", fmt::join(experiment.lattice.extents, " x ")));
}

Experiment prepare(const Settings& settings, FieldFiles& files) {
  Experiment experiment;
  experiment.seed = settings.seed;
  experiment.repeats = settings.repeats;
  experiment.pinned = settings.pinned;
  experiment.with_plain = !settings.no_plain;
  experiment.options = settings.executor_options();
  experiment.links = files.read(settings.links, FieldKind::links);
  experiment.source = files.read(settings.source, FieldKind::spinors);
  const std::vector<Index>& size = settings.size;
  experiment.lattice = files.lattice().value_or(Lattice{{size[0], size[1], size[2], size[3]}});
  check_fits(experiment);
  experiment.links_copy = files.create(settings.save_links, FieldKind::links, experiment.lattice);
  experiment.source_copy =
      files.create(settings.save_source, FieldKind::spinors, experiment.lattice);
  experiment.result_copy = files.create(settings.output, FieldKind::spinors, experiment.lattice);
  return experiment;
}

Outcome run_with_progress(const Experiment& experiment) {
  apps::ProgressBar bar;
  return run_experiment(experiment, [&](double fraction) {
    if (apps::ProgressBar::is_enabled()) bar.show(fraction);
  });
}

void run(const Settings& settings) {
  check_paths(settings);
  FieldFiles files;
  const Experiment experiment = prepare(settings, files);
  std::optional<apps::OutputFile> trace;
  if (!settings.trace.empty()) trace.emplace(settings.trace);

  const Outcome outcome = run_with_progress(experiment);
  const auto failed = std::ranges::find(outcome.checks, false, &Check::passed);
  if (trace) trace->save(outcome.trace);
  if (failed == outcome.checks.end()) files.commit();
  print_outcome(settings, experiment.lattice, outcome);
  if (failed == outcome.checks.end()) return;
  apps::throw_error(
      "the check '{}' failed, so no field was saved: {}", failed->name,
      std::isfinite(failed->error)
          ? fmt::format("its error is {:.1e}, over {}", failed->error, Check::tolerance)
          : "its error is not finite; look for NaNs and huge values in the inputs");
}

}  // namespace
}  // namespace millrace::qcd

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): only a faulty flag table.
  using namespace millrace;
  CLI::App app("Streams a 4D lattice through the Wilson Dslash operator.", "millrace-qcd");
  qcd::Settings settings;
  qcd::add_flags(app, settings);
  return apps::run_app(app, std::span(argv, argc), [&](std::vector<std::string> kokkos_arguments) {
    apps::with_kokkos(std::move(kokkos_arguments), [&] { qcd::run(settings); });
  });
}
