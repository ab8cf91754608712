#pragma once

/// \file
/// `Ranks`, which describes the processes of a distributed grid without depending on MPI.

#include <cstddef>
#include <memory>
#include <millrace/core/index.hpp>
#include <utility>

namespace millrace {

namespace detail {
class Communicator;
}

/// The processes that share a grid. `mpi::ranks_of` makes a `Ranks` from an MPI communicator, and
/// the default is this process alone. All copies must be destroyed before `MPI_Finalize`.
class Ranks {
 public:
  /// The layers from `first` up to `first + count`, counted from 0.
  struct Share {
    Index first = 0;
    Index count = 0;
  };

  /// The messages that this rank has sent, and the collectives that it has taken part in.
  struct Traffic {
    std::size_t messages = 0;
    std::size_t bytes = 0;
    /// The part of `bytes` that was staged through host memory.
    std::size_t bytes_staged = 0;
    std::size_t reductions = 0;
  };

  Ranks() = default;

  [[nodiscard]] int rank() const;
  [[nodiscard]] int size() const;
  /// Returns this rank's share if `layers` layers of unknowns are divided evenly among the ranks.
  [[nodiscard]] Share share(Index layers) const;
  [[nodiscard]] Traffic traffic() const;

  /// For the library's own use. The communicator of a default `Ranks` is null.
  explicit Ranks(std::shared_ptr<detail::Communicator> comm) : communicator_(std::move(comm)) {}
  [[nodiscard]] detail::Communicator* communicator() const { return communicator_.get(); }

 private:
  std::shared_ptr<detail::Communicator> communicator_;
};

}  // namespace millrace
