// Builds the problem from the command line, the input files and any checkpoint.
#include "laplace/problem.hpp"

#include <fmt/format.h>

#include <algorithm>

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
  std::optional<apps::NpyGrid> coefficient;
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
  if (sources.coefficient) size = sources.coefficient->size();
  if (sources.rhs) size = sources.rhs->size();
  if (sources.checkpoint) size = sources.checkpoint->header().size;
  if (const std::vector<Index>& given = settings.size; !given.empty())
    size = {given[0], given[given.size() > 1 ? 1 : 0], given.size() > 2 ? given[2] : 0};
  if (sources.input) size = sources.input->size();

  if (size.nz > 0 && !settings.method().is_multigrid)
    apps::throw_error("the grid is 3D, but this method takes only 2D; use --method multigrid");
  if (sources.checkpoint) sources.checkpoint->require_size(size);
  const auto require_size = [&](const auto& array, const std::filesystem::path& path) {
    if (!array || array->size() == size) return;
    apps::throw_error("{}: the shape is ({}), but the field's is ({}), border included",
                      path.string(), fmt::join(array->size().shape(1), ", "),
                      fmt::join(size.shape(1), ", "));
  };
  require_size(sources.rhs, settings.rhs);
  require_size(sources.coefficient, settings.coefficient);
  return size;
}

apps::MemoryNeed memory_need(const Settings& settings, const Sources& sources, bool is_in_output) {
  const bool has_f = sources.rhs || settings.method().needs_f();
  const bool copies_f = has_f && !(sources.rhs && sources.rhs->has_field_layout());
  const bool copies_a = sources.coefficient && !sources.coefficient->has_field_layout();
  const Schedule schedule = settings.solve.schedule;
  const int multigrid_arrays = (sources.coefficient ? 28 : 3) + (settings.staged ? 3 : 0);
  return {
      .in_memory = (is_in_output ? 0 : 1) + (copies_f ? 1 : 0) + (copies_a ? 1 : 0) +
                   (settings.compare ? 1 : 0),
      .has_pictures = apps::extension_of(settings.output) == ".png",
      .operands = has_f ? 2 : 1,
      .keeps_rollback_copy = (schedule != Schedule::plain && schedule != Schedule::tiled_norec) ||
                             settings.compare || settings.keeps_bookmark(),
      .multigrid_arrays = settings.method().is_multigrid ? multigrid_arrays : 0};
}

/// Sets the default boundary on a field of zeros: the last row and column rise linearly to 128.
/// In 3D, every layer of the third dimension gets them.
void heat_corner(Field2D& field) {
  const apps::LocalRows& local = field.local_rows();
  const auto ramp = [](Index i, Index n) {
    return 128 * static_cast<double>(i) / static_cast<double>(n);
  };
  for (Index i = local.stored().begin; i < local.stored().end; ++i) {
    for (Index j = (local.ny + 1) * local.depth(); j < local.columns(); ++j)
      field(i, j) = ramp(i, local.nx);
  }
  if (local.stored().end < local.nx + 2) return;
  for (Index j = 0; j < local.columns(); ++j)
    field(local.nx + 1, j) = ramp(j / local.depth(), local.ny);
}

void require_positive(const Field2D& a, const std::filesystem::path& path) {
  const double least = std::ranges::min(a.values(a.local_rows().stored()));
  if (least > 0) return;
  apps::throw_error(
      "{}: the coefficient must be positive, border included, but its least value is {}",
      path.string(), least);
}

}  // namespace

Problem load_problem(apps::MpiSession& mpi, const CLI::App& app, Settings& settings) {
  if (settings.method().is_multigrid && mpi.size() > 1)
    apps::throw_error("multigrid runs in one process; on several ranks, use --method sor");
  Sources sources;
  CheckpointState state;
  if (!settings.checkpoints.resume.empty()) {
    state = resume_from(sources.checkpoint.emplace(settings.checkpoints.resume, "laplace"), app,
                        settings);
  }
  if (!settings.rhs.empty()) sources.rhs.emplace(settings.rhs, true, true);
  if (!settings.coefficient.empty()) sources.coefficient.emplace(settings.coefficient, true, true);
  if (!settings.input.empty()) sources.input.emplace(settings.input, true, true);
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
  Equation equation{.f = {}, .a = {}, .spacing = settings.spacing};
  if (sources.rhs) equation.f = std::move(*sources.rhs).into_field(local);
  if (sources.coefficient) {
    require_positive(equation.a.emplace(std::move(*sources.coefficient).into_field(local)),
                     settings.coefficient);
  }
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
