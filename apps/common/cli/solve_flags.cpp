// Adds the flags `--omega`, `--max-sweeps` and `--schedule` to a command line.
#include "common/cli/solve_flags.hpp"

namespace millrace::apps {

void add_omega_flag(CLI::App& app, std::optional<double>& omega) {
  app.add_option_function<double>(
         "--omega",
         [&omega](double value) {
           if (value == 0 || value == 2) {
             throw CLI::ValidationError("--omega", "it must be above 0 and below 2");
           }
           omega = value;
         },
         "The weight (default: 1, and the best one for sor)")
      ->option_text("W")
      ->check(real_number(0, 2));
}

void add_sweep_flags(CLI::App& app, SolveOptions& options) {
  app.add_option("--max-sweeps", options.max_sweeps, "Give up after so many (default: 1000000)")
      ->option_text("N")
      ->transform(decimal(0, most_sweeps));
  add_choice(app, "--schedule", options.schedule, schedule_names,
             "plain, tiled (default), tiled-norec, async or async-tiled");
}

}  // namespace millrace::apps
