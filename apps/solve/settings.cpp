// Defines the flags of millrace-solve, and rejects combinations that make no sense.
#include "solve/settings.hpp"

#include "common/io/paths.hpp"

namespace millrace::linear {
namespace {

void add_file_flags(CLI::App& app, Settings& settings) {
  apps::add_file(app, "matrix", settings.matrix, "A, in Matrix Market format, plain or in gzip")
      ->required();
  apps::add_file(app, "--rhs", settings.rhs,
                 "Read b, as Matrix Market or .npy (default: A times ones)");
  apps::add_file(app, "--output", settings.output, "Write x, as Matrix Market or .npy");
  apps::add_file(app, "--history", settings.history, "Write the residual at each check, as CSV");
}

void add_relaxation_flags(CLI::App& app, sparse::Relaxation& relaxation) {
  apps::add_omega_flag(app, relaxation.omega);
  apps::add_choice(app, "--sweep", relaxation.sweep, sweep_names,
                   "forward, backward or symmetric (default: forward; symmetric for cg and gmres)");
  apps::add_choice(app, "--order", relaxation.order, order_names,
                   "natural, multicolour or auto (default), which is natural up to 1024 rows");
  app.add_flag("--l1", relaxation.l1,
               "Add absolute row sums to the diagonal; cg and gmres then precondition by Jacobi");
}

void add_stopping_flags(CLI::App& app, SolveOptions& options) {
  app.add_option("--tolerance", options.tolerance,
                 "Stop at this relative residual, also with rows over the diagonal (default: 1e-8)")
      ->option_text("T")
      ->check(apps::real_number(0, 1e300));
  app.add_option("--max-seconds", options.max_seconds, "Give up after so long, set-up included")
      ->option_text("S")
      ->check(apps::real_number(0, 1e300));
  apps::add_sweep_flags(app, options);
}

/// Fills in the settings that the given flags imply.
void complete_method(const CLI::App& app, Settings& settings) {
  sparse::Relaxation& relaxation = settings.relaxation;
  const bool has_sweep = app.count("--sweep") > 0;
  if (settings.method == Method::automatic &&
      (settings.compare || app.count("--schedule") > 0 || has_sweep || relaxation.omega)) {
    settings.method = relaxation.omega ? Method::sor : Method::gs;
  }
  if (settings.method == Method::jacobi) relaxation.method = sparse::Method::jacobi;
  if (settings.method == Method::sor) relaxation.method = sparse::Method::sor;
  if (is_relaxation(settings.method)) return;

  if (relaxation.l1) {
    relaxation.method = sparse::Method::jacobi;
    return;
  }
  if (relaxation.omega) relaxation.method = sparse::Method::sor;
  if (!has_sweep) relaxation.sweep = sparse::Sweep::symmetric;
}

void check_method(const CLI::App& app, const Settings& settings) {
  const auto refuse_if = [&](bool is_senseless, const char* flag, const char* cause) {
    if (is_senseless && app.count(flag) > 0) throw CLI::ValidationError(flag, cause);
  };
  const Method method = settings.method;
  const sparse::Relaxation& relaxation = settings.relaxation;
  const bool is_jacobi = relaxation.method == sparse::Method::jacobi;
  const bool has_async = settings.compare || !is_exact(settings.solve.schedule);
  const bool has_exact = settings.compare || is_exact(settings.solve.schedule);

  for (const char* flag : {"--schedule", "--compare"}) {
    refuse_if(!is_relaxation(method), flag, "only jacobi, gs and sor have schedules");
  }
  refuse_if(method == Method::automatic, "--l1", "it needs a --method");
  for (const char* flag : {"--sweep", "--order"}) {
    refuse_if(is_jacobi, flag, "Jacobi sweeps take all rows at once");
  }
  refuse_if(method == Method::gs && relaxation.omega != 1, "--omega",
            "that of gs is 1; use --method sor");
  refuse_if(method == Method::cg && relaxation.sweep != sparse::Sweep::symmetric, "--sweep",
            "cg needs symmetric sweeps");
  refuse_if(!is_jacobi && !has_async, "--l1",
            "it changes gs and sor only under async and async-tiled");
  refuse_if(!has_exact && relaxation.order == sparse::Order::natural, "--order",
            "async and async-tiled always go by colours");
}

void check_outputs(const Settings& settings) {
  std::vector taken{settings.matrix, settings.rhs};
  for (const auto& [flag, path] : {std::pair{"--output", settings.output},
                                   {"--history", settings.history},
                                   {"--trace", settings.trace}}) {
    if (path.empty()) continue;
    for (const auto& other : taken) {
      if (!apps::is_same_file(path, other)) continue;
      throw CLI::ValidationError(flag, "it would overwrite " + other.string());
    }
    if (apps::extension_of(path) == ".gz") {
      throw CLI::ValidationError(flag, "it is not compressed, so its name must not end in .gz");
    }
    taken.push_back(path);
  }
}

}  // namespace

void add_flags(CLI::App& app, Settings& settings) {
  add_file_flags(app, settings);
  apps::add_choice(app, "--method", settings.method, method_names,
                   "jacobi, gs, sor, cg, gmres or auto (default)");
  add_relaxation_flags(app, settings.relaxation);
  add_stopping_flags(app, settings.solve);
  app.add_flag("--compare", settings.compare, "Run every schedule, and print a table");
  settings.add_to(app);
  app.callback([&] {
    complete_method(app, settings);
    check_method(app, settings);
    check_outputs(settings);
    if (settings.method == Method::gs) settings.relaxation.omega.reset();
    // A CPU that worked in place would ignore the limit.
    if (settings.memory_limit > 0) settings.staged = true;
  });
}

}  // namespace millrace::linear
