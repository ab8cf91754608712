#include <cmath>
#include <optional>

#include "common/kokkos_scope.hpp"
#include "common/plane_file.hpp"
#include "common/progress_bar.hpp"
#include "heat/frames.hpp"
#include "heat/plate.hpp"
#include "heat/report.hpp"

namespace millrace::heat {
namespace {

void add_flags(CLI::App& app, Settings& settings) {
  constexpr Index most_steps = Index{1} << 50U;
  CLI::Option* size = app.add_option("--size", settings.size,
                                     "The rows and columns of unknowns (default: 2000 2000)")
                          ->expected(2)
                          ->option_text("NX NY")
                          ->transform(apps::decimal(1, 1'000'000'000));
  app.add_option("--steps", settings.steps, "How many time steps to take (default: 500)")
      ->option_text("N")
      ->transform(apps::decimal(0, most_steps));
  app.add_option("--input", settings.input,
                 "Read the unknowns from a .npy file, or from text that starts with '# nx ny'")
      ->type_name("FILE")
      ->check(apps::file_name())
      ->excludes(size);
  app.add_option("--output", settings.output, "Write the last unknowns as .npy or .png")
      ->type_name("FILE")
      ->check(apps::npy_or_png());
  CLI::Option* frames =
      app.add_option("--frames", settings.frames, "Write PNG frames into a folder")
          ->type_name("DIR")
          ->check(apps::file_name());
  app.add_option("--every", settings.every, "The steps between two frames (default: 100)")
      ->option_text("N")
      ->transform(apps::decimal(1, most_steps))
      ->needs(frames);
  settings.add_basics_to(app);
}

void run(const Settings& settings, std::vector<std::string> kokkos_arguments) {
  apps::Plane plate = first_plate(settings);
  Outcome outcome;
  outcome.nx = plate.rows - 2;
  outcome.ny = plate.columns - 2;
  outcome.initial_mean = apps::interior_mean(plate);
  // A stable step only averages, so no later temperature leaves this scale.
  outcome.scale = apps::ColourScale::spanning(plate.values);

  std::optional<Frames> frames;
  if (!settings.frames.empty()) frames.emplace(settings, outcome.scale);
  std::optional<apps::PlaneFile> output;
  if (!settings.output.empty()) output.emplace(settings.output, outcome.nx, outcome.ny);

  apps::with_kokkos(std::move(kokkos_arguments), [&] {
    apps::ProgressBar bar;
    Course course;
    course.steps = settings.steps;
    course.every = settings.every;
    if (apps::ProgressBar::wanted()) course.progress = [&](double done) { bar.show(done); };
    if (frames) {
      course.frame = [&](Index step) {
        frames->save(step, plate);
        ++outcome.frames;
      };
    }
    outcome.run = simulate(plate, course, settings.executor_options());
  });

  outcome.mean = apps::interior_mean(plate);
  if (!std::isfinite(outcome.mean)) {
    throw std::runtime_error("the temperatures overflowed; scale the input down");
  }
  if (output) output->save(apps::interior_of(plate), outcome.scale);
  print_report(settings, outcome);
}

}  // namespace
}  // namespace millrace::heat

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): only a faulty flag table.
  using namespace millrace;
  CLI::App app("Lets heat spread through a plate with a fixed border.", "millrace-heat");
  heat::Settings settings;
  heat::add_flags(app, settings);
  return apps::run_app(app, std::span(argv, argc), [&](std::vector<std::string> kokkos_arguments) {
    heat::run(settings, std::move(kokkos_arguments));
  });
}
