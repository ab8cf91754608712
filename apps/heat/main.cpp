// millrace-heat: solves the heat equation on a 2D plate with fixed border temperatures.
#include <optional>

#include "common/cli/kokkos_scope.hpp"
#include "common/field/field_writer.hpp"
#include "common/mpi/mpi_main.hpp"
#include "heat/report.hpp"

namespace millrace::heat {
namespace {

void add_flags(CLI::App& app, Settings& settings) {
  CLI::Option* size = app.add_option("--size", settings.size,
                                     "The rows and columns of unknowns (default: 2000 2000)")
                          ->expected(2)
                          ->option_text("NX NY")
                          ->transform(apps::decimal(1, 1'000'000'000));
  app.add_option("--steps", settings.steps, "How many time steps to take (default: 500)")
      ->option_text("N")
      ->transform(apps::decimal(0, most_steps));
  apps::add_file(app, "--input", settings.input,
                 "Read the unknowns from a .npy file, or from text that starts with '# nx ny'")
      ->excludes(size);
  apps::add_file(app, "--output", settings.output, "Write the last unknowns as .npy or .png")
      ->check(apps::npy_or_png());
  CLI::Option* frames =
      apps::add_file(app, "--frames", settings.frames, "Write PNG frames into a folder")
          ->type_name("DIR");
  app.add_option("--every", settings.every, "The steps between two frames (default: 100)")
      ->option_text("N")
      ->transform(apps::decimal(1, most_steps))
      ->needs(frames);
  settings.checkpoints.add_to(app);
  settings.add_limit_to(app);
  settings.add_basics_to(app);
}

void run(apps::MpiSession& mpi, const Settings& settings,
         std::vector<std::string> kokkos_arguments) {
  if (mpi.is_root())
    settings.checkpoints.check_file({settings.input, settings.output, settings.frames});
  Plate plate = initial_plate(mpi, settings);
  std::optional<Frames> frames;
  if (!settings.frames.empty()) frames.emplace(mpi, settings, plate.state);
  std::optional<apps::FieldWriter> output;
  if (!settings.output.empty()) {
    output.emplace(mpi, settings.output, plate.temperatures.local_rows(), false);
  }

  RunSummary summary;
  apps::with_kokkos(std::move(kokkos_arguments),
                    [&] { summary = take_steps(mpi, plate, frames, settings); });

  const double mean = checked_mean(mpi, plate);
  if (output) output->save(plate.temperatures, plate.state.scale);
  if (mpi.is_root()) print_report(settings, plate, summary, mean);
}

}  // namespace
}  // namespace millrace::heat

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): only a faulty flag table.
  using namespace millrace;
  CLI::App app("Lets heat spread through a plate with a fixed border.", "millrace-heat");
  heat::Settings settings;
  heat::add_flags(app, settings);
  return apps::run_on_ranks(app, std::span(argv, argc),
                            [&](apps::MpiSession& mpi, auto for_kokkos) {
                              heat::run(mpi, settings, std::move(for_kokkos));
                            });
}
