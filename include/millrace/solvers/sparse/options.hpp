#pragma once

#include <cstdint>
#include <millrace/solvers/options.hpp>
#include <optional>

namespace millrace::sparse {

enum class Method : std::uint8_t { jacobi, gauss_seidel, sor };

/// Which way Gauss-Seidel and SOR go through the rows. A symmetric sweep goes there and back.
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
  /// Between 0 and 2, for Jacobi and SOR. Without it, SOR's is estimated, and Jacobi's is 1.
  std::optional<double> omega = std::nullopt;
  Sweep sweep = Sweep::forward;
  Order order = Order::automatic;
  /// Adds to each diagonal entry the absolute sum of those entries of its row that meet old values:
  /// all for Jacobi, and otherwise those outside an asynchronous tile.
  bool l1 = false;
};

/// What set-up prepares for. Zero leaves a number to the library.
struct SetUp {
  /// A call under a schedule that needs other tiles sets up again.
  Schedule schedule = Schedule::tiled;
  /// About how many rows a tile has.
  Index tile_rows = 0;
  /// The sweeps for one read of the matrix. Under an exact schedule it never changes the result.
  Index sweeps_per_pass = 0;
  /// Whether each call first compares the matrix with the solver's copy, and takes any changes.
  /// That costs one or two sweeps. Without it, only `update` takes them.
  bool detect_changes = true;
};

/// What set-up found and chose.
struct Summary {
  double omega = 1;
  /// Never `automatic`.
  Order order = Order::multicolour;
  /// The sets of rows that a sweep takes one after another. Jacobi has one.
  Index colours = 1;
  Index tiles = 1;
  Index sweeps_per_pass = 1;
  /// Up to rounding, and but for the unknowns whose rows have only a diagonal.
  bool symmetric = false;
  /// Whether it stays on the host, and goes through the device in each pass.
  bool streamed = false;
};

}  // namespace millrace::sparse
