#pragma once

#include <array>

#include "solvers/grid/rig.hpp"

namespace millrace::detail::grid {

/// The messages that carry the edges of one array to the neighbours. Alone around a period, a
/// process is its own neighbour.
///
/// A rank that has failed an `attempt` goes on sending, so that none waits for it in vain.
class Halos {
 public:
  /// Where the array lies, and so its messages.
  enum class Way : std::uint8_t { host, device, staged };
  /// The way of arrays in the memory of the space.
  static Way way_in_space(const Rig& rig);

  /// The layers that an array has itself, and how many it takes from each side.
  struct Shape {
    IntInterval own;
    std::array<int, 2> taken;

    /// For the field, with a halo so deep.
    static Shape of_field(const Part& part, int halo);
    /// A window's own borders lie between the two sides of a seam.
    static Shape of_window(const Part& part, int halo);

    [[nodiscard]] IntInterval all() const {
      return {own.begin - taken[low], own.end + taken[high]};
    }
    [[nodiscard]] Index bytes(Index layer_bytes) const;
  };

  /// `model` has the shape of a layer. `mover` must suit the `way`.
  Halos(Rig& rig, const Mover& mover, Way way, const Layers& model, const Shape& shape);
  Halos(const Halos&) = delete;
  Halos& operator=(const Halos&) = delete;

  /// Starts an exchange.
  void send(const Layers& array);
  /// Waits for the exchange that was started last, or `ahead` of that, and returns what it brought.
  const Layers& await(Side side, int ahead = 0);
  /// Lets the messages move on.
  void poll();
  /// Waits for both sides, and copies what they brought into `array`.
  void fill(const Layers& array);

  // Between `fill` and `settle`, each rank may go at its own pace.

  /// Sends to the neighbours that have taken the last message.
  void offer(const Layers& array);
  /// Copies into `array` the latest that has come.
  void fill_with_latest(const Layers& array);
  /// Takes the messages that are still on their way. All ranks call it.
  void settle();

 private:
  struct Link {
    Layers outbox;
    /// The latest message stays while the next one arrives.
    std::array<Layers, 2> inboxes;
    /// Messages so far.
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

  Rig* rig_;
  const Mover* mover_;
  Way way_;
  Peers* peers_;
  std::shared_ptr<void> memory_;
  /// After the memory, as they wait for their messages when they go.
  std::array<Link, 2> links_;
};

}  // namespace millrace::detail::grid
