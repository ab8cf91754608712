// millrace-hydro: compressible flow in a closed box, on fields that may exceed the device.
#include <cstdlib>
#include <functional>
#include <iostream>
#include <limits>
#include <millrace/views/budget.hpp>
#include <optional>

#include "common/cli/kokkos_scope.hpp"
#include "common/cli/progress_bar.hpp"
#include "common/cli/run_app.hpp"
#include "common/field/host_memory_check.hpp"
#include "hydro/frames.hpp"
#include "hydro/report.hpp"

namespace millrace::hydro {
namespace {

struct Flags : apps::CommonFlags {
  std::vector<int> size{512, 384};
  std::vector<int> plain_size;
  std::string problem = "blast";
  std::string axis;
  std::optional<Index> steps;
  std::optional<double> time;
  Index warm_up = Settings{}.warm_up_steps;
  std::filesystem::path frames;
  Index every = Settings{}.frame_interval;
  std::size_t device_budget = 0;
  bool compare = false;
  bool no_discard = false;
  bool report = false;
};

void add_flags(CLI::App& app, Flags& flags) {
  const auto add_grid = [&](const char* flag, std::vector<int>& size, const char* help) {
    return app.add_option(flag, size, help)
        ->expected(2, 3)
        ->option_text("NX NY [NZ]")
        ->transform(apps::decimal(ghosts, 1'000'000'000));
  };
  const auto add_count = [&](const char* flag, auto& count, Index least, const char* help) {
    return app.add_option(flag, count, help)
        ->option_text("N")
        ->transform(apps::decimal(least, 1'000'000'000));
  };
  add_grid("--size", flags.size, "The cells along each axis (default: 512 384)");
  app.add_option("--problem", flags.problem, "blast (default), or sod for Sod's shock tube")
      ->option_text("NAME")
      ->check(CLI::IsMember({"blast", "sod"}));
  app.add_option("--axis", flags.axis, "The axis of Sod's tube: x (default), y or z")
      ->option_text("NAME")
      ->check(CLI::IsMember({"x", "y", "z"}));
  add_count("--steps", flags.steps, 0, "Stop after so many time steps");
  app.add_option("--time", flags.time, "Stop at this time (default without --steps: 0.2)")
      ->option_text("T")
      ->check(apps::real_number(0, 1e6));
  add_count("--warm-up", flags.warm_up, 0, "The first steps, which are timed apart (default: 6)");
  CLI::Option* frames =
      apps::add_file(app, "--frames", flags.frames, "Write PNG frames of the density into a folder")
          ->type_name("DIR");
  add_count("--every", flags.every, 1, "The steps between two frames (default: 100)")
      ->needs(frames);
  apps::add_size(app, "--device-budget", flags.device_budget,
                 "The device memory for the fields, such as 8GiB; the rest spills to the host");
  app.add_flag("--no-discard", flags.no_discard, "Do not discard the temporaries after each step");
  CLI::Option* compare =
      app.add_flag("--compare", flags.compare, "Also run plain Kokkos, and compare");
  add_grid("--plain-size", flags.plain_size, "Another size for plain Kokkos, which must fit")
      ->needs(compare);
  app.add_flag("--report", flags.report, "Print where each field lies, and its traffic");
  flags.add_basics_to(app);
}

Grid grid_of(const std::vector<int>& size) {
  return {{size.front(), size.size() == 3 ? size[1] : 1, size.back()}};
}

Settings settings_of(const Flags& flags) {
  Settings settings;
  settings.grid = grid_of(flags.size);
  settings.problem = flags.problem == "sod" ? Problem::sod : Problem::blast;
  if (!flags.axis.empty() && settings.problem != Problem::sod) {
    throw CLI::ValidationError("--axis", "it needs --problem sod");
  }
  if (flags.axis == "z" && !settings.grid.has_axis(1)) {
    throw CLI::ValidationError("--axis", "z needs a --size with three numbers");
  }
  if (!flags.plain_size.empty() && flags.plain_size.size() != flags.size.size()) {
    throw CLI::ValidationError("--plain-size", "it needs as many numbers as --size has");
  }
  if (flags.axis == "y") settings.axis = settings.grid.has_axis(1) ? 1 : 2;
  if (flags.axis == "z") settings.axis = 2;
  settings.steps = flags.steps.value_or(settings.steps);
  settings.time = flags.time.value_or(flags.steps ? settings.time : 0.2);
  settings.warm_up_steps = flags.warm_up;
  settings.discard = !flags.no_discard;
  settings.frame_interval = flags.every;
  return settings;
}

/// A GPU's allocations fail by themselves, where Linux would grant them and kill the process later.
void check_memory(const Grid& grid) {
  if (!apps::has_device()) apps::require_memory(grid.field_bytes(), "the fields need");
}

Results run_plain(const Settings& settings) {
  const char* advice = "give plain Kokkos a smaller grid with --plain-size";
  if (settings.grid.elements() > std::numeric_limits<int>::max()) {
    apps::throw_error("a plain field may have at most 2^31 - 1 elements; {}", advice);
  }
  check_memory(settings.grid);
  try {
    return plain::simulate(settings);
  } catch (const std::exception& error) {
    apps::throw_error("plain Kokkos failed: {}\nIf it ran out of memory, {}", error.what(), advice);
  }
}

void run(const Flags& flags, Settings settings) {
  check_memory(settings.grid);
  if (flags.device_budget != 0) set_device_budget(flags.device_budget);
  std::optional<Frames> frames;
  if (!flags.frames.empty()) frames.emplace(flags.frames, settings.problem);

  std::optional<Comparison> comparison;
  Results results;
  {
    apps::ProgressBar bar;
    if (apps::ProgressBar::is_enabled()) settings.on_progress = [&](double f) { bar.show(f); };
    // The plain run is first, so that no long run is lost if its fields do not fit.
    if (flags.compare) {
      Settings for_plain = settings;
      if (!flags.plain_size.empty()) for_plain.grid = grid_of(flags.plain_size);
      comparison = {for_plain.grid, run_plain(for_plain), {}};
    }
    if (frames) settings.on_frame = std::bind_front(&Frames::save, *frames);
    results = chunked::simulate(settings);
  }

  if (comparison && comparison->grid.extents == settings.grid.extents) {
    comparison->matches = comparison->plain.last.checksum == results.last.checksum;
  }
  if (flags.report) (flags.json ? std::cerr : std::cout) << results.report;
  print_report(settings, results, comparison, flags.json);
  if (comparison && comparison->matches == false) {
    throw std::runtime_error("the result differs from plain Kokkos's");
  }
}

}  // namespace
}  // namespace millrace::hydro

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): only a faulty flag table.
  using namespace millrace;
  CLI::App app("Simulates compressible flow in a closed box.", "millrace-hydro");
  hydro::Flags flags;
  hydro::add_flags(app, flags);
  return apps::run_app(app, std::span(argv, argc), [&](std::vector<std::string> kokkos_arguments) {
    const hydro::Settings settings = hydro::settings_of(flags);
    // The solver's loops name no executor, so they take their staging from the environment.
    if (flags.staged) setenv("MILLRACE_STAGING", "always", 1);  // NOLINT(concurrency-mt-unsafe)
    apps::with_kokkos(std::move(kokkos_arguments), [&] { hydro::run(flags, settings); });
  });
}
