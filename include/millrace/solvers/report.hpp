#pragma once

#include <cstdint>
#include <limits>
#include <millrace/core/index.hpp>
#include <string_view>
#include <vector>

namespace millrace {

/// How a solve ended.
enum class Status : std::uint8_t {
  converged,
  /// It reached `max_sweeps` or `max_seconds`, or it stalled.
  limit,
  /// Its measure is not finite, or has grown ten billion times. On a grid, `tiled` returns to its
  /// last check. On a matrix, every schedule returns to its best.
  diverged,
  cancelled,
};

/// The enumerator's name.
[[nodiscard]] std::string_view to_string(Status status);

/// The measure after so many sweeps.
struct Check {
  Index sweeps = 0;
  double measure = 0;
  /// Since the solve began.
  double seconds = 0;
};

struct SolveReport {
  Status status = Status::limit;
  /// Those that led to the returned field.
  Index sweeps = 0;
  /// That of the returned field. NaN if it is a change, and no sweep was kept.
  double measure = std::numeric_limits<double>::quiet_NaN();
  double seconds = 0;
  /// Those that were taken back.
  Index discarded_sweeps = 0;
  /// An asynchronous schedule diverged or stalled, and exact sweeps went on from its best field.
  bool fell_back = false;
  /// Its limit was that the residual stopped falling, as rounding makes it.
  bool stalled = false;
  /// The checks on the way to the returned field.
  std::vector<Check> history;

  [[nodiscard]] bool converged() const { return status == Status::converged; }
};

}  // namespace millrace
