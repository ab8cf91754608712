#pragma once

#include <millrace/solvers/options.hpp>
#include <vector>

#include "solvers/grid/copies.hpp"
#include "solvers/grid/tiling.hpp"

namespace millrace::detail::grid {

/// Turns sweeps under a schedule into passes of the kernels.
class Sweeper {
 public:
  Sweeper(const Kernels& kernels, const Chores& chores, const Setting& setting);

  [[nodiscard]] const Setting& setting() const { return setting_; }
  [[nodiscard]] Copies& copies() { return copies_; }

  /// Starts a call. With `saves` it keeps a checkpoint, and with `needs_spare` another buffer even
  /// where sweeps are in place.
  void open(const Values& field, std::span<const Companion> companions, bool saves,
            bool needs_spare);

  [[nodiscard]] Index sweeps_per_pass(Schedule schedule) const;
  void advance(Index sweeps, Schedule schedule);
  /// One exact sweep. Returns its changes.
  Tally measured_sweep();

  [[nodiscard]] Tally inspect(const Values& values) const;
  [[nodiscard]] double residual_norm(const Values& values) const;
  /// That of a field whose unknowns are zero.
  [[nodiscard]] double norm_at_zero();

 private:
  [[nodiscard]] TimeTiles tiles_for(Index sweeps, Schedule schedule) const;
  [[nodiscard]] Pass pass_of(const Tiling& tiling, const Values& in, const Values& out) const;
  [[nodiscard]] Pass in_place(const TimeTiles& tiles);
  void plain_sweep(Tally* changes);
  void drift(const TimeTiles& tiles, Index sweeps);
  void run_tiles(const TimeTiles& tiles, bool exact);

  const Kernels* kernels_;
  const Chores* chores_;
  Setting setting_;

  BlockShape block_;
  Tiling level_tiling_;
  Copies copies_;
  std::vector<Companion> companions_;
  std::shared_ptr<void> rings_;
  Index ring_elements_ = 0;
};

}  // namespace millrace::detail::grid
