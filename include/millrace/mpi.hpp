#pragma once

/// \file
/// Runs the grid solvers on the ranks of a communicator. Link `millrace::mpi`.

#include <mpi.h>

#include <cstdint>
#include <millrace/comm/ranks.hpp>

namespace millrace::mpi {

/// How halos in a GPU's memory reach MPI.
enum class DeviceBuffers : std::uint8_t {
  automatic,  ///< Directly if Open MPI says that it supports CUDA, and else staged.
  direct,     ///< For another MPI that is known to take them.
  staged,     ///< Through pinned host memory.
};

/// Returns the ranks of `communicator`, for `GridOptions::ranks`. All its ranks must call this.
///
/// The library works on a duplicate of the communicator, so its messages never match the caller's.
/// Only the thread that calls a solver calls MPI.
/// \throws ArgumentError unless MPI is running and `communicator` is an intracommunicator.
[[nodiscard]] Ranks ranks_of(MPI_Comm communicator,
                             DeviceBuffers buffers = DeviceBuffers::automatic);

}  // namespace millrace::mpi
