// Defines the flags of millrace-laplace.
#include "laplace/settings.hpp"

namespace millrace::laplace {
namespace {

void add_problem_flags(CLI::App& app, Settings& settings) {
  CLI::Option* size =
      app.add_option("--size", settings.size, "The unknowns in each dimension (default: 2048 2048)")
          ->expected(1, 3)
          ->option_text("N | NX NY | NX NY NZ")
          ->transform(apps::decimal(1, 1'000'000'000));
  apps::add_file(app, "--input", settings.input,
                 "Read the first field, with its border, from a .npy file")
      ->excludes(size);
  CLI::Option* rhs = apps::add_file(app, "--rhs", settings.rhs,
                                    "Read f, with the field's shape, from a .npy file");
  apps::add_file(app, "--coefficient", settings.coefficient,
                 "Read a, with the field's shape, from a .npy file (default: 1)");
  app.add_option("--spacing", settings.spacing,
                 "The distance between cells, for --rhs (default: 1)")
      ->option_text("H")
      ->check(apps::real_number(1e-100, 1e100))
      ->needs(rhs);
  apps::add_file(app, "--output", settings.output,
                 "Write the result, with its border, as .npy or .png")
      ->check(apps::npy_or_png());
}

void add_method_flags(CLI::App& app, Settings& settings) {
  apps::add_choice(app, "--method", settings.method_name, method_names,
                   "jacobi (default), gs, sor or multigrid");
  apps::add_omega_flag(app, settings.omega);
  app.callback([&] {
    if (settings.method_name == MethodName::gs && settings.omega.value_or(1) != 1) {
      throw CLI::ValidationError("--omega", "that of gs is 1; use --method sor");
    }
    if (!settings.method().is_multigrid) {
      if (settings.coefficient.empty()) return;
      throw CLI::ValidationError("--coefficient", "it needs --method multigrid");
    }
    for (const char* flag : {"--omega", "--checkpoint", "--resume"}) {
      if (app.count(flag) > 0) throw CLI::ValidationError(flag, "multigrid does not take it");
    }
    if (app.count("--tolerance") == 0) {
      settings.solve.tolerance = 1e-9;
      settings.has_relative_tolerance = true;
    }
  });
}

void add_solve_flags(CLI::App& app, SolveOptions& solve) {
  app.add_option("--tolerance", solve.tolerance,
                 "Stop when a sweep changes no cell by more (default: 0.02; for multigrid, "
                 "1e-9 of the largest unknown)")
      ->option_text("T")
      ->check(apps::real_number(0, 1e300));
  apps::add_sweep_flags(app, solve);
  app.add_option_function<std::string>(
         "--chunk",
         [&solve](std::string text) {
           if (text == "auto") return;
           const std::string error = apps::decimal(1, apps::most_sweeps)(text);
           if (!error.empty()) throw CLI::ValidationError("--chunk", error + ", nor auto");
           solve.chunk = std::stoll(text);
         },
         "The sweeps between two checks (default: auto, which predicts them)")
      ->option_text("auto | N");
}

}  // namespace

void add_flags(CLI::App& app, Settings& settings) {
  add_problem_flags(app, settings);
  add_method_flags(app, settings);
  add_solve_flags(app, settings.solve);
  settings.checkpoints.add_to(app);
  app.add_flag("--compare", settings.compare, "Run every schedule, and print a table")
      ->excludes("--checkpoint", "--resume");
  settings.add_limit_to(app);
  settings.add_basics_to(app);
}

}  // namespace millrace::laplace
