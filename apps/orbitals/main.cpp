// millrace-orbitals: finds the lowest bands of a model crystal in a basis of plane waves.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "common/cli/kokkos_scope.hpp"
#include "common/cli/progress_bar.hpp"
#include "common/cli/run_app.hpp"
#include "common/io/throw_error.hpp"
#include "orbitals/report.hpp"

namespace millrace::orbitals {
namespace {

struct Settings : apps::CommonFlags {
  BandProblem problem;
  bool report = false;
};

void add_flags(CLI::App& app, Settings& settings) {
  const auto add_whole = [&](const char* flag, auto& value, Index least, Index most,
                             const char* help) {
    const std::string text = value < least ? help : fmt::format("{} (default: {})", help, value);
    app.add_option(flag, value, text)->option_text("N")->transform(apps::decimal(least, most));
  };
  const auto add_real = [&](const char* flag, const char* name, double& value, double least,
                            double most, const char* help) {
    app.add_option(flag, value, fmt::format("{} (default: {})", help, value))
        ->option_text(name)
        ->check(apps::real_number(least, most));
  };
  const auto add_reals = [&](const char* flag, const char* names, auto& values, double most,
                             const char* help) {
    app.add_option(flag, values, help)->option_text(names)->check(apps::real_number(-most, most));
  };

  BandProblem& p = settings.problem;
  add_whole("--bands", p.bands, 1, 2000, "How many of the lowest bands to find");
  add_real("--cutoff", "RY", p.cutoff, 0, 1e6, "The largest kinetic energy of a plane wave");
  add_whole("--cells", p.cells, 1, 16, "Cells along each axis");
  add_real("--amplitude", "Q", p.amplitude, -1e3, 1e3, "Of 2Q (cos 2x + cos 2y + cos 2z)");
  add_reals("--cation", "S P", p.cation, 1e3,
            "Strengths of the cations' projectors (default: 0 0)");
  add_reals("--anion", "S P", p.anion, 1e3, "Strengths of the anions' projectors (default: 0 0)");
  add_reals("--k-point", "X Y Z", p.k_point, 1, "In reciprocal lattice vectors (default: 0 0 0)");
  add_real("--tolerance", "RY", p.tolerance, 1e-14, 1e-3, "The largest residual of a band");
  add_whole("--max-steps", p.max_steps, 0, 1'000'000, "Give up after so many steps");
  add_whole("--spare-bands", p.spare_bands, 0, 2000,
            "Higher bands to refine too (default: 6 or more)");
  add_whole("--block", p.block, 1, 4000, "Orbitals that are refined together");
  add_whole("--seed", p.seed, 0, std::numeric_limits<Index>::max(), "Of the random start");
  app.add_flag("--report", settings.report,
               "Print what is on the device, and each array's traffic");
  settings.add_basics_to(app);
}

/// The bar shows the digits gained, of those between the first residual and the tolerance.
BandSolution solve_with_progress(const Settings& settings, const Basis& basis) {
  apps::ProgressBar bar;
  double first = 0;
  return find_bands(settings.problem, basis, settings.executor_options(), [&](double residual) {
    const double tolerance = settings.problem.tolerance;
    if (!apps::ProgressBar::is_enabled() || residual <= tolerance) return;
    first = std::max(first, residual);
    bar.show(std::log(first / residual) / std::log(first / tolerance));
  });
}

void run(const Settings& settings) {
  const Basis basis = make_basis(settings.problem);
  const BandSolution solution = solve_with_progress(settings, basis);
  print_bands(basis, solution, settings.json);
  if (settings.report) fmt::print(settings.json ? stderr : stdout, "{}", solution.mapping_report);
  if (solution.converged) return;
  apps::throw_error(
      "not converged: a residual is {:.1e}; raise --max-steps, --spare-bands or --tolerance",
      std::ranges::max(solution.residuals));
}

}  // namespace
}  // namespace millrace::orbitals

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): only a faulty flag table.
  using namespace millrace;
  CLI::App app("Finds the lowest bands of a model crystal in plane waves.", "millrace-orbitals");
  orbitals::Settings settings;
  orbitals::add_flags(app, settings);
  return apps::run_app(app, std::span(argv, argc), [&](std::vector<std::string> kokkos_arguments) {
    apps::with_kokkos(std::move(kokkos_arguments), [&] { orbitals::run(settings); });
  });
}
