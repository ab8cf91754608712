// Builds the problem from the command line, the input files and any checkpoint.
#include "laplace/problem.hpp"

#include <fmt/format.h>

#include "common/checkpoint/reader.hpp"
#include "common/field/field_statistics.hpp"
#include "common/io/npy_grid.hpp"
#include "common/io/paths.hpp"
#include "common/io/throw_error.hpp"
#include "common/mpi/partition.hpp"

namespace millrace::laplace {
namespace {

using apps::Field2D;

/// The input files of a run. Each is empty unless the command line names it.
struct Sources {
  std::optional<apps::CheckpointReader> checkpoint;
  std::optional<apps::NpyGrid> input;
  std::optional<apps::NpyGrid> rhs;
};

/// Returns the state in `checkpoint`, and copies its settings to `settings`. Throws if they
/// contradict a flag that `app` was given. The caller still has to compare the size, the initial
/// field and f.
CheckpointState resume_from(const apps::CheckpointReader& checkpoint, const CLI::App& app,
                            Settings& settings) {
  CheckpointState state = CheckpointState::read(checkpoint.state());
  const auto take = [&](const char* flag, auto& setting, const auto& saved, const auto& shown) {
    if (app.count(flag) > 0 && setting != saved) {
      checkpoint.throw_mismatch(fmt::format("with {} {}", flag, shown));
    }
    setting = saved;
  };
  SolveOptions& solve = settings.solve;
  const SolveOptions& saved = state.solve;
  take("--method", settings.method_name, state.method, name_of(state.method));
  take("--omega", settings.omega, state.omega, state.omega);
  take("--schedule", solve.schedule, saved.schedule, apps::name_of(saved.schedule));
  take("--chunk", solve.chunk, saved.chunk, saved.chunk > 0 ? fmt::to_string(saved.chunk) : "auto");
  if (settings.rhs.empty() != (state.rhs_checksum == CheckpointState::no_rhs)) {
    checkpoint.throw_mismatch(settings.rhs.empty() ? "with --rhs, which it needs again"
                                                   : "without --rhs");
  }
  take("--spacing", settings.spacing, state.spacing, state.spacing);

  if (app.count("--tolerance") == 0) solve.tolerance = saved.tolerance;
  if (app.count("--max-sweeps") == 0) solve.max_sweeps = saved.max_sweeps;
  if (solve.max_sweeps < state.sweeps()) {
    checkpoint.throw_mismatch(fmt::format("at sweep {}, beyond --max-sweeps", state.sweeps()));
  }
  return state;
}

apps::GridSize size_of(const Settings& settings, const Sources& sources) {
  apps::GridSize size{2048, 2048};
  if (sources.rhs) size = sources.rhs->size();
  if (sources.checkpoint) size = sources.checkpoint->header().size;
  if (!settings.size.empty()) size = {settings.size.front(), settings.size.back()};
  if (sources.input) size = sources.input->size();

  if (sources.checkpoint) sources.checkpoint->require_size(size);
  const apps::GridSize of_f = sources.rhs ? sources.rhs->size() : size;
  if (of_f == size) return size;
  apps::throw_error("{}: the shape is ({}, {}), but the field's is ({}, {}), border included",
                    settings.rhs.string(), of_f.nx + 2, of_f.ny + 2, size.nx + 2, size.ny + 2);
}

apps::MemoryNeed memory_need(const Settings& settings, const Sources& sources, bool is_in_output) {
  const bool has_f = sources.rhs || settings.method().needs_f();
  const bool copies_f = has_f && !(sources.rhs && sources.rhs->has_field_layout());
  const Schedule schedule = settings.solve.schedule;
  return {
      .in_memory = (is_in_output ? 0 : 1) + (copies_f ? 1 : 0) + (settings.compare ? 1 : 0),
      .has_pictures = apps::extension_of(settings.output) == ".png",
      .operands = has_f ? 2 : 1,
      .keeps_rollback_copy = (schedule != Schedule::plain && schedule != Schedule::tiled_norec) ||
                             settings.compare || settings.keeps_bookmark()};
}

/// Sets the default boundary on a field of zeros: the last row and column rise linearly to 128.
void heat_corner(Field2D& field) {
  const apps::LocalRows& local = field.local_rows();
  const auto ramp = [](Index i, Index n) {
    return 128 * static_cast<double>(i) / static_cast<double>(n);
  };
  for (Index i = local.stored().begin; i < local.stored().end; ++i) {
    field(i, local.ny + 1) = ramp(i, local.nx);
  }
  if (local.stored().end < local.nx + 2) return;
  for (Index j = 0; j < local.columns(); ++j) field(local.nx + 1, j) = ramp(j, local.ny);
}

}  // namespace

Problem load_problem(apps::MpiSession& mpi, const CLI::App& app, Settings& settings) {
  Sources sources;
  CheckpointState state;
  if (!settings.checkpoints.resume.empty()) {
    state = resume_from(sources.checkpoint.emplace(settings.checkpoints.resume, "laplace"), app,
                        settings);
  }
  if (!settings.rhs.empty()) sources.rhs.emplace(settings.rhs, true);
  if (!settings.input.empty()) sources.input.emplace(settings.input, true);
  const apps::GridSize size = size_of(settings, sources);
  const bool is_in_output = apps::FieldWriter::can_map(mpi, settings.output);
  const apps::LocalRows local = apps::partition_rows(
      mpi, size, memory_need(settings, sources, is_in_output), settings.executor_options());

  std::unique_ptr<apps::FieldWriter> output;
  if (!settings.output.empty()) {
    output = std::make_unique<apps::FieldWriter>(mpi, settings.output, size, true);
  }
  Field2D field = is_in_output ? output->mapped_field(local) : Field2D(local);
  sources.input ? sources.input->copy_to(field) : heat_corner(field);
  Equation equation{.f = {}, .spacing = settings.spacing};
  if (sources.rhs) equation.f = std::move(*sources.rhs).into_field(local);
  const Index rhs_checksum = equation.f && settings.keeps_bookmark()
                                 ? apps::checksum_of(mpi, *equation.f)
                                 : CheckpointState::no_rhs;
  if (!equation.f && settings.method().needs_f()) equation.f.emplace(local);

  std::uint32_t first_checksum = 0;
  if (sources.checkpoint) {
    if (rhs_checksum != state.rhs_checksum)
      sources.checkpoint->throw_mismatch("with another --rhs");
    first_checksum = sources.checkpoint->header().first_checksum;
    std::move(*sources.checkpoint).load(mpi, field, sources.input || !settings.size.empty());
  } else if (settings.keeps_bookmark()) {
    first_checksum = apps::checksum_of(mpi, field);
  }
  state.method = settings.method_name;
  state.spacing = settings.spacing;
  state.rhs_checksum = rhs_checksum;
  state.solve = settings.solve;
  return {std::move(output), std::move(field), std::move(equation), std::move(state),
          first_checksum};
}

}  // namespace millrace::laplace
