// Launches the grid kernels on the region of a `TilingConfig`, and collects their reductions.
#pragma once

#include <array>

#include "solvers/grid/tiling.hpp"
#include "solvers/grid/windows.hpp"

namespace millrace::detail::grid {

/// Memory of the execution space that is kept from call to call.
class Reserve {
 public:
  /// Returns uninitialised memory. If the buffer has to grow, its contents are lost.
  void* at_least(Index bytes, const Chores& field_ops, bool on_host);

 private:
  std::shared_ptr<void> memory_;
  Index bytes_ = 0;
};

class Launcher {
 public:
  /// One for each `Diagnostic`, in memory that both kernels and the host can access.
  using Ledgers = std::array<Ledger, probe_count>;

  Launcher(const Kernels& kernels, const Chores& field_ops, const Windows& windows,
           const Part& subdomain, Ledgers& accumulators);

  /// The result has no substeps if time tiles cannot be used.
  [[nodiscard]] TimeTiles tiles_for(const Setting& config, Index sweeps, bool exact) const;
  [[nodiscard]] Pass pass_of(const Setting& config, const Tiling& tiling, const Values& in,
                             const Values& out) const;

  void tiles(const Setting& config, const TimeTiles& tiles, const Values& in, const Values& out,
             bool exact);
  void level(const Setting& config, const Values& in, const Values& out, int colour,
             bool measured) const;
  /// Sweeps `field` in place.
  void in_order(const Setting& config, const TimeTiles& tiles, const Values& field,
                bool measured) const;
  /// Reduces any diagnostic but `changes`. Each term is multiplied by `scale`.
  void probe(const Setting& config, Probe diagnostic, const Values& values, double scale) const;

  /// Returns what kernels have accumulated for a diagnostic, and resets it. Fence first.
  Tally take(Probe diagnostic);

 private:
  [[nodiscard]] Ledger* accumulator_of(Probe diagnostic) const;

  const Kernels* kernels_;
  const Chores* field_ops_;
  const Windows* windows_;
  /// The value of `Terms::unknowns`.
  Cells unknowns_;
  BlockShape block_;
  Ledgers* accumulators_;
  Reserve rings_;
};

/// Asynchronous lexicographic sweeps. Each thread takes one of `bands` through all `sweeps`, tile
/// by tile, and waits for no other.
void run_bands(const Kernels& kernels, const Pass& args, const Tiling& bands, int sweeps);

}  // namespace millrace::detail::grid
