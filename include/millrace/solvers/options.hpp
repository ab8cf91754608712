#pragma once

/// \file
/// The options that all solvers share: the schedule of the sweeps and the stopping criteria.

#include <cstdint>
#include <functional>
#include <limits>
#include <millrace/solvers/report.hpp>
#include <stop_token>

namespace millrace {

/// How sweeps are ordered, and where a solve stops.
enum class Schedule : std::uint8_t {
  /// One sweep at a time, with a check after each.
  plain,
  /// Exact tiles. A chunk of sweeps that went past the tolerance is rolled back, so the solve stops
  /// at the same sweep as `plain` if the measure falls steadily.
  tiled,
  /// Exact tiles. The solve stops at the end of the chunk of sweeps that converged.
  tiled_norec,
  /// No tiles. Threads do not synchronise between sweeps, and use whatever values they find.
  async,
  /// Each tile runs several sweeps on old values of its neighbours.
  async_tiled,
};

/// Whether the sweeps of `schedule` give the same values as plain sweeps.
[[nodiscard]] constexpr bool is_exact(Schedule schedule) {
  return schedule != Schedule::async && schedule != Schedule::async_tiled;
}

/// The quantity that is compared with the tolerance.
enum class Measure : std::uint8_t {
  /// `residual`, divided by the residual of a field whose unknowns are zero or, if that is 0, by
  /// the initial residual. The same ratio is also computed with each row divided by its diagonal,
  /// and the larger one counts, so that a few large rows cannot hide the others.
  relative_residual,
  /// The 2-norm of the residual.
  residual,
  /// The largest absolute change of an unknown in the last sweep.
  largest_change,
  /// The sum of the absolute changes in the last sweep.
  summed_change,
};

struct SolveOptions {
  /// A solve has converged when its measure is at most this.
  double tolerance = 1e-8;
  Measure measure = Measure::relative_residual;
  Schedule schedule = Schedule::tiled;
  /// The number of sweeps between two checks. With 0 it is predicted from the progress so far.
  Index chunk = 0;
  /// The length of the first predicted chunk, and a lower bound for all predicted chunks.
  Index first_chunk = 16;
  Index least_chunk = 1;
  Index max_sweeps = 1'000'000;
  double max_seconds = std::numeric_limits<double>::infinity();
  std::stop_token stop = {};  // NOLINT(readability-redundant-member-init): g++ wants it.
  /// Is called with each check that is added to the history. It may throw to end the solve. It must
  /// not use the field, whose latest values may be in another buffer.
  std::function<void(const Check&)> observer = nullptr;
};

}  // namespace millrace
