#pragma once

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
  /// Exact tiles. It takes back a chunk that went too far, and so stops where `plain` does if the
  /// measure falls steadily.
  tiled,
  /// Exact tiles. It stops at the end of the chunk that converged.
  tiled_norec,
  /// No tiles, and threads do not wait for each sweep: they use the values that they find.
  async,
  /// A tile takes several sweeps on old values of its neighbours.
  async_tiled,
};

/// Whether a schedule's sweeps give the values that plain ones do.
[[nodiscard]] constexpr bool is_exact(Schedule schedule) {
  return schedule != Schedule::async && schedule != Schedule::async_tiled;
}

/// What is compared with the tolerance.
enum class Measure : std::uint8_t {
  /// `residual`, over that of a field whose unknowns are zero. If that is 0, over the first one.
  /// It is the larger of this ratio and the same one with each row divided by its diagonal, so
  /// that a few large rows cannot hide the others.
  relative_residual,
  /// The 2-norm of the residual.
  residual,
  /// The largest absolute change of an unknown in the last sweep.
  largest_change,
  /// The sum of these changes.
  summed_change,
};

struct SolveOptions {
  /// A solve has converged when its measure is at most this.
  double tolerance = 1e-8;
  Measure measure = Measure::relative_residual;
  Schedule schedule = Schedule::tiled;
  /// The sweeps between two checks. With zero they are predicted from the progress so far.
  Index chunk = 0;
  /// The first of the predicted chunks, and a lower bound for all.
  Index first_chunk = 16;
  Index least_chunk = 1;
  Index max_sweeps = 1'000'000;
  double max_seconds = std::numeric_limits<double>::infinity();
  std::stop_token stop = {};  // NOLINT(readability-redundant-member-init): g++ wants it.
  /// Sees each check that joins the history. It may throw to end the solve. It must not use the
  /// field, whose latest values may be elsewhere.
  std::function<void(const Check&)> observer = nullptr;
};

}  // namespace millrace
