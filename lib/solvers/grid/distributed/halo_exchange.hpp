// The exchange of an array's edge layers with the two neighbouring MPI ranks.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "solvers/grid/solver_state.hpp"

namespace millrace::detail::grid {

/// A single process with a periodic border is its own neighbour. A rank whose kernels have failed
/// keeps sending, so that no other rank waits forever.
class HaloExchange {
 public:
  /// Where the messages lie. `staged` is pinned host memory, for an MPI that cannot read the
  /// device's.
  enum class Transport : std::uint8_t { host, device, staged };
  /// The transport for arrays in the execution space's memory.
  static Transport transport_for(const GridSolverState& state);

  /// The layers that an array owns, and the width of its halo on each side.
  struct Shape {
    IntInterval own;
    std::array<int, 2> widths;

    static Shape of_field(const Subdomain& subdomain, int halo);
    /// Where a periodic axis wraps, a window keeps its own border layers between the two ends.
    static Shape of_window(const Subdomain& subdomain, int halo);

    [[nodiscard]] IntInterval all() const {
      return {own.begin - widths[low], own.end + widths[high]};
    }
    [[nodiscard]] Index bytes(Index layer_bytes) const;
  };

  /// `model` gives the shape of a layer. `copier` must be able to access the messages' memory.
  HaloExchange(GridSolverState& state, const SlabCopier& copier, Transport transport,
               const SlabView& model, const Shape& shape);
  HaloExchange(const HaloExchange&) = delete;
  HaloExchange& operator=(const HaloExchange&) = delete;

  /// Starts an exchange.
  void send(const SlabView& array);
  /// Waits for the latest exchange, or the one `ahead` after it, and returns the received layers.
  const SlabView& await(Side side, int ahead = 0);
  void await_both();
  /// Lets MPI make progress.
  void poll();
  /// Waits for both neighbours, and copies their layers into `array`.
  void fill(const SlabView& array);

  // For asynchronous schedules: between `fill` and `drain`, each rank may go at its own pace.

  /// Sends to each neighbour for which the previous send has completed.
  void try_send(const SlabView& array);
  /// Copies the latest layers that have arrived into `array`, without waiting.
  void fill_with_latest(const SlabView& array);
  /// Receives the messages that are still in flight. All ranks must call it.
  void drain();

 private:
  struct Neighbour {
    SlabView outbox;
    /// Two buffers, so that the latest message stays readable while the next one arrives.
    std::array<SlabView, 2> inboxes;
    /// Counts of messages.
    Index sent = 0;
    Index expected = 0;
    Index received = 0;
    RequestHandle sending;
    RequestHandle receiving;
  };

  void post(const SlabView& array, std::span<const Side> sides);
  void listen(Side side);
  void unpack(const SlabView& array);
  [[nodiscard]] const SlabView& latest(Side side) const;

  GridSolverState* state_;
  const SlabCopier* copier_;
  Transport transport_;
  Communicator* communicator_;
  /// The sides on which there is a neighbour.
  std::vector<Side> sides_;
  std::shared_ptr<void> memory_;
  /// Declared after `memory_`, because their destructors wait for messages that use it.
  std::array<Neighbour, 2> neighbours_;
};

}  // namespace millrace::detail::grid
