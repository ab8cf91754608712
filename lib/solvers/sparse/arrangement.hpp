#pragma once

#include <millrace/solvers/sparse/options.hpp>

#include "solvers/sparse/layout.hpp"
#include "solvers/sparse/turns.hpp"

namespace millrace::sparse::detail {

/// What the blocks of a layout are for.
enum class Scheme : std::uint8_t {
  /// One block: exact sweeps, a colour at a time.
  whole,
  /// Bands, through which a CPU takes several exact sweeps at once.
  wavefront,
  /// Blocks that are swept in place, without waiting for each other.
  free_blocks,
  /// Tiles that take turns, each with several sweeps on the values that its neighbours left.
  free_tiles,
  /// Segments that make an exact sweep in the order in which they are stored.
  stream,
};

struct Arrangement {
  Scheme scheme = Scheme::whole;
  Order order = Order::multicolour;
  Layout layout;
  Index sweeps_per_pass = 1;
  /// For `free_tiles`.
  Turns turns = {};
};

struct Request {
  Relaxation relaxation;
  SetUp set_up;
  Index value_bytes = 0;
  /// The limit under which the matrix is streamed, or 0.
  Index stream_bytes = 0;
};

/// Whether what was arranged for one schedule is what another would get.
bool arranges_alike(Schedule one, Schedule other);

/// Chooses colours and blocks, and lays the rows out. The layout does not depend on the number of
/// threads, as the rounding of a residual's norm depends on the layout.
Arrangement arrange(const Site& where, const Graph& graph, const Survey& properties,
                    const Request& request);

}  // namespace millrace::sparse::detail
