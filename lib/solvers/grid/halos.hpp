// The exchange of an array's edge layers with the two neighbouring MPI ranks.
#pragma once

#include <array>

#include "solvers/grid/rig.hpp"

namespace millrace::detail::grid {

/// A single process with a periodic border is its own neighbour. A rank whose kernels have failed
/// keeps sending, so that no other rank waits forever.
class Halos {
 public:
  /// Where the messages lie. `staged` is pinned host memory, for an MPI that cannot read the
  /// device's.
  enum class Way : std::uint8_t { host, device, staged };
  /// The transport for arrays in the execution space's memory.
  static Way way_in_space(const Rig& state);

  /// The layers that an array owns, and the width of its halo on each side.
  struct Shape {
    IntInterval own;
    std::array<int, 2> taken;

    static Shape of_field(const Part& subdomain, int halo);
    /// Where a periodic axis wraps, a window keeps its own border layers between the two ends.
    static Shape of_window(const Part& subdomain, int halo);

    [[nodiscard]] IntInterval all() const {
      return {own.begin - taken[low], own.end + taken[high]};
    }
    [[nodiscard]] Index bytes(Index layer_bytes) const;
  };

  /// `model` gives the shape of a layer. `copier` must be able to access the messages' memory.
  Halos(Rig& state, const Mover& copier, Way transport, const Layers& model, const Shape& shape);
  Halos(const Halos&) = delete;
  Halos& operator=(const Halos&) = delete;

  /// Starts an exchange.
  void send(const Layers& array);
  /// Waits for the latest exchange, or the one `ahead` after it, and returns the received layers.
  const Layers& await(Side side, int ahead = 0);
  void await_both();
  /// Lets MPI make progress.
  void poll();
  /// Waits for both neighbours, and copies their layers into `array`.
  void fill(const Layers& array);

  // For asynchronous schedules: between `fill` and `drain`, each rank may go at its own pace.

  /// Sends to each neighbour for which the previous send has completed.
  void offer(const Layers& array);
  /// Copies the latest layers that have arrived into `array`, without waiting.
  void fill_with_latest(const Layers& array);
  /// Receives the messages that are still in flight. All ranks must call it.
  void settle();

 private:
  struct Neighbour {
    Layers outbox;
    /// Two buffers, so that the latest message stays readable while the next one arrives.
    std::array<Layers, 2> inboxes;
    /// Counts of messages.
    Index sent = 0;
    Index expected = 0;
    Index received = 0;
    Pending sending;
    Pending receiving;
  };

  void post(const Layers& array, const std::array<bool, 2>& sides);
  void listen(Side side);
  void unpack(const Layers& array);
  [[nodiscard]] const Layers& latest(Side side) const;

  Rig* state_;
  const Mover* copier_;
  Way transport_;
  Peers* communicator_;
  std::shared_ptr<void> memory_;
  /// Declared after `memory_`, because their destructors wait for messages that use it.
  std::array<Neighbour, 2> neighbours_;
};

}  // namespace millrace::detail::grid
