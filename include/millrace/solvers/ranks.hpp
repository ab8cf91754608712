#pragma once

#include <cstddef>
#include <memory>
#include <millrace/core/index.hpp>
#include <utility>

namespace millrace {

namespace detail {
class Peers;
}

/// The processes that share a grid. `mpi::ranks_of` makes them; by default this one is alone.
///
/// It is a handle, which must be gone before `MPI_Finalize`.
class Ranks {
 public:
  /// The layers from `first` up to `first + count`, counted from 0.
  struct Share {
    Index first = 0;
    Index count = 0;
  };

  /// What this rank has sent and joined in.
  struct Traffic {
    std::size_t messages = 0;
    std::size_t bytes = 0;
    /// Those of `bytes` that took the way through host memory.
    std::size_t bytes_staged = 0;
    std::size_t reductions = 0;
  };

  Ranks() = default;

  [[nodiscard]] int rank() const;
  [[nodiscard]] int size() const;
  /// This rank's part, if so many layers of unknowns are dealt out evenly.
  [[nodiscard]] Share share(Index layers) const;
  [[nodiscard]] Traffic traffic() const;

  /// For the library's own use. Without peers it is null.
  explicit Ranks(std::shared_ptr<detail::Peers> peers) : peers_(std::move(peers)) {}
  [[nodiscard]] detail::Peers* peers() const { return peers_.get(); }

 private:
  std::shared_ptr<detail::Peers> peers_;
};

}  // namespace millrace
