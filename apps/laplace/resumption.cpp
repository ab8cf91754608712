#include "laplace/resumption.hpp"

#include <fmt/format.h>

namespace millrace::laplace {

State resume_from(const apps::CheckpointReader& checkpoint, const CLI::App& app,
                  Settings& settings) {
  State state = State::read(checkpoint.state());
  const auto take = [&](const char* flag, auto& setting, const auto& saved, const auto& shown) {
    if (app.count(flag) > 0 && setting != saved) {
      checkpoint.refuse(fmt::format("with {} {}", flag, shown));
    }
    setting = saved;
  };
  SolveOptions& solve = settings.solve;
  const SolveOptions& saved = state.solve;
  take("--method", settings.method_name, state.method, name_of(state.method));
  take("--omega", settings.omega, state.omega, state.omega);
  take("--schedule", solve.schedule, saved.schedule, apps::name_of(saved.schedule));
  take("--chunk", solve.chunk, saved.chunk, saved.chunk > 0 ? fmt::to_string(saved.chunk) : "auto");
  if (settings.rhs.empty() != (state.rhs_checksum == State::no_rhs)) {
    checkpoint.refuse(settings.rhs.empty() ? "with --rhs, which it needs again" : "without --rhs");
  }
  take("--spacing", settings.spacing, state.spacing, state.spacing);

  if (app.count("--tolerance") == 0) solve.tolerance = saved.tolerance;
  if (app.count("--max-sweeps") == 0) solve.max_sweeps = saved.max_sweeps;
  if (solve.max_sweeps < state.sweeps()) {
    checkpoint.refuse(fmt::format("at sweep {}, beyond --max-sweeps", state.sweeps()));
  }
  return state;
}

}  // namespace millrace::laplace
