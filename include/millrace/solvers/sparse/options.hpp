#pragma once

/// \file
/// The options of the sparse relaxation solvers, and the summary of their set-up.

#include <cstdint>
#include <millrace/solvers/options.hpp>
#include <optional>

namespace millrace::sparse {

enum class Method : std::uint8_t { jacobi, gauss_seidel, sor };

/// The direction in which Gauss-Seidel and SOR visit the rows. `symmetric` is forward, then
/// backward.
enum class Sweep : std::uint8_t { forward, backward, symmetric };

/// The order of the rows under an exact schedule. Asynchronous ones always use colours.
enum class Order : std::uint8_t {
  /// Natural for up to 1024 rows, and multicolour for more.
  automatic,
  /// By row number, as in a textbook. Only rows that do not depend on each other run at once.
  natural,
  /// Colour by colour, where no two rows of a colour share an entry.
  multicolour,
};

struct Relaxation {
  Method method = Method::gauss_seidel;
  /// The relaxation factor of Jacobi and SOR, between 0 and 2. By default it is estimated for SOR,
  /// and 1 for Jacobi.
  std::optional<double> omega = std::nullopt;
  Sweep sweep = Sweep::forward;
  Order order = Order::automatic;
  /// Adds to each diagonal entry the absolute values of those entries of its row that are
  /// multiplied by old values of x: all entries for Jacobi, and otherwise those outside an
  /// asynchronous tile.
  bool l1 = false;
};

/// The options of the set-up. A number that is 0 is chosen by the library.
struct SetUp {
  /// The schedule to prepare for. A call whose schedule needs other tiles repeats the set-up.
  Schedule schedule = Schedule::tiled;
  /// The approximate number of rows in a tile.
  Index tile_rows = 0;
  /// The number of sweeps per read of the matrix. It never changes the result of an exact schedule.
  Index sweeps_per_pass = 0;
  /// Whether each call first compares the matrix with the solver's copy, and adopts any changes.
  /// That costs as much as one or two sweeps. Without it, only `update` adopts changes.
  bool detect_changes = true;
};

/// What set-up found and chose.
struct Summary {
  double omega = 1;
  /// It is never `automatic`.
  Order order = Order::multicolour;
  /// The number of sets of rows that a sweep updates one after another. Jacobi has one.
  Index colours = 1;
  Index tiles = 1;
  Index sweeps_per_pass = 1;
  /// Whether the matrix is symmetric up to rounding, ignoring unknowns whose rows have only a
  /// diagonal.
  bool symmetric = false;
  /// Whether the matrix stays on the host and is streamed through the device.
  bool streamed = false;
};

}  // namespace millrace::sparse
