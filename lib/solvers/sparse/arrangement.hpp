// The plan for a matrix's sweeps: how its rows are coloured, divided into blocks and reordered.
#pragma once

#include <millrace/solvers/sparse/options.hpp>

#include "solvers/sparse/layout.hpp"
#include "solvers/sparse/turns.hpp"

namespace millrace::sparse::detail {

/// How the sweeps use the blocks of rows.
enum class Scheme : std::uint8_t {
  /// There is one block, and exact sweeps update one colour at a time.
  whole,
  /// The blocks are bands, through which a CPU runs several exact sweeps at once (time skewing).
  wavefront,
  /// The blocks are swept in place, without waiting for each other.
  free_blocks,
  /// Each tile runs several sweeps on the values that its neighbours left, and waits only for them.
  free_tiles,
  /// The matrix is streamed. Updating the rows in storage order gives an exact sweep.
  stream,
};

struct Arrangement {
  Scheme scheme = Scheme::whole;
  Order order = Order::multicolour;
  Layout layout;
  Index sweeps_per_pass = 1;
  /// Only `async_tiles` uses these.
  Turns turns = {};
};

struct Request {
  Relaxation relaxation;
  SetUp set_up;
  Index value_bytes = 0;
  /// The memory limit within which the matrix is streamed, or 0 if it is not streamed.
  Index stream_bytes = 0;
};

/// Whether two schedules get the same plan, so that one set-up serves both.
bool arranges_alike(Schedule one, Schedule other);

/// Chooses colours and blocks, and reorders the rows. The order must not depend on the number of
/// threads, because the rounding of the residual's norm depends on the order.
Arrangement arrange(const Site& where, const Graph& graph, const Survey& properties,
                    const Request& request);

}  // namespace millrace::sparse::detail
