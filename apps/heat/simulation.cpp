#include "heat/simulation.hpp"

#include <algorithm>
#include <millrace/mapping/data_region.hpp>
#include <millrace/mapping/unscoped.hpp>
#include <millrace/solvers.hpp>

#include "heat/field.hpp"

namespace millrace::heat {
namespace {

constexpr double spacing = 0.01;
constexpr double diffusivity = 0.5;
/// The longest that is stable.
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

/// The step at which a frame or a word of progress is next due.
Index next_stop(const Course& course, Index step) {
  Index stop = course.steps;
  if (course.frame) stop = std::min(stop, ((step / course.every) + 1) * course.every);
  // Short stretches would waste the tiles.
  if (course.progress) stop = std::min(stop, step + std::max<Index>(course.steps / 100, 96));
  return stop;
}

}  // namespace

Simulated simulate(apps::Plane& plate, const Course& course, const Options& options) {
  const Executor exec(options);
  Field field{plate.rows - 2, plate.columns - 2, spacing, spacing, plate.values.data()};
  DataRegion region(exec, to(field));

  // The solver finds the region's copy of this array, and moves nothing. The readers have already
  // refused values that are not finite.
  const Kokkos::View<double**, Kokkos::LayoutRight, Kokkos::HostSpace> temperature(
      field.data, plate.rows, plate.columns);
  GridSolver solver(exec, temperature, EulerStep(field), {.check_input = false});

  double seconds = 0;
  if (course.frame) course.frame(0);
  for (Index step = 0; step < course.steps;) {
    const Index stop = next_stop(course, step);
    const Kokkos::Timer timer;
    solver.advance(stop - step);
    seconds += timer.seconds();
    step = stop;

    if (step == course.steps || (course.frame && step % course.every == 0)) {
      update(exec, from(field));
      if (course.frame) course.frame(step);
    }
    if (course.progress) {
      course.progress(static_cast<double>(step) / static_cast<double>(course.steps));
    }
  }
  region.close();
  return {Kokkos::DefaultExecutionSpace::name(), seconds, exec.statistics()};
}

}  // namespace millrace::heat
