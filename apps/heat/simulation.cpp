// The heat stencil, and the `GridSolver` and `DataRegion` that run it on the device.
#include "heat/simulation.hpp"

#include <millrace/mapping/data_region.hpp>
#include <millrace/mapping/unscoped.hpp>
#include <millrace/solvers.hpp>
#include <optional>

#include "heat/field.hpp"

namespace millrace::heat {
namespace {

constexpr double spacing = 0.01;
constexpr double diffusivity = 0.5;
/// The longest time step for which forward Euler is stable.
constexpr double time_step = spacing * spacing / (4 * diffusivity);

struct EulerStep {
  double along_x;
  double along_y;

  explicit EulerStep(const Field& field)
      : along_x(diffusivity * time_step / (field.dx * field.dx)),
        along_y(diffusivity * time_step / (field.dy * field.dy)) {}

  KOKKOS_FUNCTION double operator()(const Point<double, 2>& u) const {
    return ((1 - (2 * (along_x + along_y))) * u(0, 0)) + (along_x * (u(1, 0) + u(-1, 0))) +
           (along_y * (u(0, 1) + u(0, -1)));
  }
};

/// Calls `work`, and returns whether all ranks could allocate the memory for it.
bool succeeds(apps::MpiSession& mpi, const std::function<void()>& work) {
  bool failed = false;
  try {
    work();
  } catch (const AllocationError&) {
    failed = true;
  } catch (const RankError&) {
    failed = true;
  }
  return !mpi.any(failed);
}

}  // namespace

apps::DeviceUsage with_stepper(apps::MpiSession& mpi, apps::Field2D& plate, const Options& options,
                               const std::function<void(const Stepper&)>& use) {
  const Executor exec(options);
  const apps::LocalRows& local = plate.local_rows();
  Field field{local.unknowns.size(), local.ny, spacing, spacing, plate.values().data()};
  const Kokkos::View<double**, Kokkos::LayoutRight, Kokkos::HostSpace> temperature(
      field.data, field.nx + 2, field.ny + 2);
  mpi.check_errors();
  // The readers have already refused values that are not finite.
  GridSolver solver(exec, temperature, EulerStep(field),
                    {.check_input = false, .ranks = mpi.ranks()});
  const GridPlan plan = solver.plan();

  // While the region maps the array, the solver works on the device's copy and transfers nothing.
  std::optional<DataRegion> region;
  if (!plan.streams) {
    // If other programs have taken the device's memory, drop the region, so that the solver
    // streams.
    const bool fits = succeeds(mpi, [&] { region.emplace(exec, to(field)); }) &&
                      succeeds(mpi, [&] { solver.advance(0); });
    if (!fits) region.reset();
  }
  const bool is_copied = region && exec.statistics().bytes_to_device > 0;

  const auto advance_by = [&](Index steps) {
    mpi.check_errors();
    const Kokkos::Timer timer;
    solver.advance(steps);
    return timer.seconds();
  };
  const auto fetch = [&] {
    if (region) update(exec, from(field));
  };
  use({plan.depth, advance_by, fetch});

  if (region) region->close();
  Statistics statistics = exec.statistics();
  if (is_copied) statistics.peak_bytes += plate.values().size_bytes();
  return apps::DeviceUsage::gather(mpi, plan.streams || statistics.chunks > 0, statistics);
}

}  // namespace millrace::heat
