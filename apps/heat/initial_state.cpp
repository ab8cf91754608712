// Makes the initial temperatures, or reads them from an input file or a checkpoint.
#include "heat/initial_state.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "common/checkpoint/reader.hpp"
#include "common/field/field_statistics.hpp"
#include "common/io/npy_grid.hpp"
#include "common/io/paths.hpp"
#include "common/io/text_parsing.hpp"
#include "common/mpi/partition.hpp"
#include "heat/text_file.hpp"

namespace millrace::heat {
namespace {

using apps::Field2D;
using Allocate = std::function<Field2D(const apps::GridSize&)>;

/// Fills in the default input: a cold disc in a warm plate, whose four sides differ in temperature.
Field2D cold_disc(Field2D plate) {
  const apps::LocalRows& local = plate.local_rows();
  const double radius = static_cast<double>(local.nx) / 6;
  for (Index i = local.stored().begin; i < local.stored().end; ++i) {
    if (i == 0 || i == local.nx + 1) {
      std::fill_n(&plate(i, 0), local.columns(), i == 0 ? 85 : 5);
      continue;
    }
    for (Index j = 1; j <= local.ny; ++j) {
      const Index x = i - (local.nx / 2) + 1;
      const Index y = j - (local.ny / 2) + 1;
      plate(i, j) = static_cast<double>((x * x) + (y * y)) < radius * radius ? 5 : 65;
    }
    plate(i, 0) = 20;
    plate(i, local.ny + 1) = 70;
  }
  return plate;
}

/// Reads the unknowns from `file`, and gives each border cell the value of the nearest unknown.
template <class Grid>
Field2D with_border(const Grid& file, const Allocate& allocate) {
  Field2D plate = allocate(file.size());
  file.copy_to(plate);
  const apps::LocalRows& local = plate.local_rows();
  for (Index i = local.stored().begin; i < local.stored().end; ++i) {
    const Index nearest = std::clamp<Index>(i, 1, local.nx);
    if (nearest != i) std::copy_n(&plate(nearest, 1), local.ny, &plate(i, 1));
    plate(i, 0) = plate(i, 1);
    plate(i, local.ny + 1) = plate(i, local.ny);
  }
  return plate;
}

Field2D initial_temperatures(const Settings& settings, const Allocate& allocate) {
  if (!settings.size.empty()) return cold_disc(allocate({settings.size[0], settings.size[1]}));
  if (settings.input.empty()) return cold_disc(allocate({2000, 2000}));
  if (apps::extension_of(settings.input).starts_with(".np")) {
    return with_border(apps::NpyGrid(settings.input, false), allocate);
  }
  const apps::MappedFile file = apps::MappedFile::read(settings.input);
  return with_border(TextGrid(apps::text_in(file.bytes()), settings.input), allocate);
}

Plate resumed_plate(apps::MpiSession& mpi, const Settings& settings, const Allocate& allocate) {
  apps::CheckpointReader checkpoint(settings.checkpoints.resume, "heat");
  CheckpointState state = CheckpointState::read(checkpoint.state());
  state.steps = settings.steps.value_or(state.steps);
  if (state.steps < state.step) {
    checkpoint.throw_mismatch(fmt::format("at step {}, beyond --steps", state.step));
  }
  const auto allocate_same = [&](const apps::GridSize& size) {
    checkpoint.require_size(size);
    return allocate(size);
  };
  const bool has_initial = !settings.size.empty() || !settings.input.empty();
  Plate plate{has_initial ? initial_temperatures(settings, allocate_same)
                          : allocate(checkpoint.header().size),
              state, checkpoint.header().first_checksum};
  std::move(checkpoint).load(mpi, plate.temperatures, has_initial);
  return plate;
}

}  // namespace

Plate initial_plate(apps::MpiSession& mpi, const Settings& settings) {
  const Allocate allocate = [&](const apps::GridSize& size) {
    const bool has_pictures =
        !settings.frames.empty() || apps::extension_of(settings.output) == ".png";
    return Field2D(apps::partition_rows(mpi, size, {.has_pictures = has_pictures},
                                        settings.executor_options()));
  };
  if (!settings.checkpoints.resume.empty()) return resumed_plate(mpi, settings, allocate);

  Field2D temperatures = initial_temperatures(settings, allocate);
  const CheckpointState state{.steps = settings.steps.value_or(500),
                              .initial_mean = apps::mean_of(mpi, temperatures),
                              .scale = apps::range_of(mpi, temperatures)};
  const std::uint32_t checksum =
      settings.checkpoints.file.empty() ? 0 : apps::checksum_of(mpi, temperatures);
  return {std::move(temperatures), state, checksum};
}

double checked_mean(apps::MpiSession& mpi, const Plate& plate) {
  const double mean = apps::mean_of(mpi, plate.temperatures);
  if (std::isfinite(mean)) return mean;
  throw std::runtime_error("the temperatures overflowed; scale the input down");
}

}  // namespace millrace::heat
