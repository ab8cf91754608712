#pragma once

#include <array>

#include "solvers/grid/tiling.hpp"
#include "solvers/grid/windows.hpp"

namespace millrace::detail::grid {

/// Memory of the space that is kept from call to call.
class Reserve {
 public:
  /// Not initialised. It may move if it has to grow.
  void* at_least(Index bytes, const Chores& chores, bool on_host);

 private:
  std::shared_ptr<void> memory_;
  Index bytes_ = 0;
};

/// Makes passes for the kernels, on the domain and the part of a `Setting`, and keeps their
/// tallies.
class Launcher {
 public:
  /// One for each probe, where kernels and the host can reach them.
  using Ledgers = std::array<Ledger, probe_count>;

  Launcher(const Kernels& kernels, const Chores& chores, const Windows& windows, const Part& part,
           Ledgers& ledgers);

  /// With no levels, there are none.
  [[nodiscard]] TimeTiles tiles_for(const Setting& setting, Index sweeps, bool exact) const;
  [[nodiscard]] Pass pass_of(const Setting& setting, const Tiling& tiling, const Values& in,
                             const Values& out) const;

  void tiles(const Setting& setting, const TimeTiles& tiles, const Values& in, const Values& out,
             bool exact);
  void level(const Setting& setting, const Values& in, const Values& out, int colour,
             bool measured) const;
  /// In place.
  void in_order(const Setting& setting, const TimeTiles& tiles, const Values& field,
                bool measured) const;
  /// Any but `changes`. Terms are times `scale`.
  void probe(const Setting& setting, Probe probe, const Values& values, double scale) const;

  /// All that was tallied since it was last taken. Fence first.
  Tally take(Probe probe);

 private:
  [[nodiscard]] Ledger* ledger(Probe probe) const;

  const Kernels* kernels_;
  const Chores* chores_;
  const Windows* windows_;
  /// As in `Terms`.
  Cells unknowns_;
  BlockShape block_;
  Ledgers* ledgers_;
  Reserve rings_;
};

}  // namespace millrace::detail::grid
