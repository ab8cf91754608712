// The two builds of the flow solver, behind an interface that does not include Kokkos.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <limits>
#include <millrace/core/index.hpp>
#include <millrace/runtime/report.hpp>
#include <vector>

namespace millrace::hydro {

/// The ratio of the gas's specific heats.
inline constexpr double adiabatic_index = 1.4;
/// The layers of ghost cells behind each wall.
inline constexpr int ghosts = 2;

/// The cells of a box, without ghost cells. A 2D grid has the middle extent 1. All other extents
/// are at least `ghosts`.
struct Grid {
  std::array<int, 3> extents = {};

  [[nodiscard]] bool has_axis(int axis) const { return extents[axis] > 1; }
  [[nodiscard]] int ghosts_along(int axis) const { return has_axis(axis) ? ghosts : 0; }
  /// The extent of a field, with its ghost cells.
  [[nodiscard]] int padded(int axis) const { return extents[axis] + (2 * ghosts_along(axis)); }

  // These are doubles, because an absurd size overflows an integer.
  [[nodiscard]] double cells() const { return 1.0 * extents[0] * extents[1] * extents[2]; }
  [[nodiscard]] double elements() const { return 1.0 * padded(0) * padded(1) * padded(2); }
  [[nodiscard]] double conserved_bytes() const { return (has_axis(1) ? 5 : 4) * 8 * elements(); }
  [[nodiscard]] double field_bytes() const { return (has_axis(1) ? 24 : 19) * 8 * elements(); }
};

enum class Problem : std::uint8_t { blast, sod };

/// The gas at rest in the two halves of Sod's tube.
inline constexpr double sod_left_density = 1;
inline constexpr double sod_left_pressure = 1;
inline constexpr double sod_right_density = 0.125;
inline constexpr double sod_right_pressure = 0.1;

/// Means of a field over blocks of cells. The last index varies fastest.
struct Samples {
  std::array<int, 3> extents = {};
  std::vector<double> values;
};

struct Settings {
  Grid grid;
  Problem problem = Problem::blast;
  /// The index along which Sod's tube lies.
  int axis = 0;
  /// The run ends at the first of these two limits.
  Index steps = std::numeric_limits<Index>::max();
  double time = std::numeric_limits<double>::infinity();
  /// These first steps are timed apart from the steady ones.
  Index warm_up_steps = 6;
  bool discard = true;

  /// If set, this gets the density of the middle slice at the start, after every `frame_interval`
  /// steps, and at the end.
  std::function<void(Index step, const Samples& density)> on_frame = nullptr;
  Index frame_interval = 100;
  /// If set, this gets the fraction of the run that is done after each step.
  std::function<void(double)> on_progress = nullptr;
};

/// Integrals over the box.
struct Totals {
  double mass = 0;
  double energy = 0;
  /// A hash of the bits and the places of all conserved values.
  std::uint64_t checksum = 0;
};

/// The conserved values of the cells on the middle line of Sod's tube.
struct Profile {
  std::vector<double> density;
  std::vector<double> momentum;
  std::vector<double> energy;
};

struct Results {
  Index steps = 0;
  double time = 0;
  /// The seconds leave out the set-up and the frames.
  double warm_up_seconds = 0;
  double steady_seconds = 0;
  /// This is a NaN if there was no steady step.
  double cells_per_second = 0;
  Totals initial;
  Totals last;
  /// This is empty for problems other than Sod's.
  Profile profile;
  /// `mr::report()` after the last step. It is empty for the plain build.
  Report report;
};

// Each function allocates its fields, runs the problem, and frees them. Kokkos must be initialised.
namespace chunked {
/// Runs on `mr::View`s, within the device budget.
Results simulate(const Settings& settings);
}  // namespace chunked
namespace plain {
/// Runs on Kokkos Views, each of which must have fewer than 2^31 elements.
Results simulate(const Settings& settings);
}  // namespace plain

}  // namespace millrace::hydro
