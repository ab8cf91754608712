// Launches the grid kernels on the region of a `TilingConfig`, and collects their reductions.
#pragma once

#include <array>

#include "solvers/grid/growable_buffer.hpp"
#include "solvers/grid/stencil_windows.hpp"
#include "solvers/grid/tiling/tile_sizes.hpp"

namespace millrace::detail::grid {

/// The ring buffers of a CPU's time tiles. They stand for its caches, so no budget counts them.
class RingMemory {
 public:
  /// Returns `rings` with their `data`.
  [[nodiscard]] Rings place(Rings rings, Index element_bytes);

 private:
  GrowableBuffer memory_;
};

class Launcher {
 public:
  /// One for each `Diagnostic`, in memory that both kernels and the host can access.
  using Accumulators = std::array<StatsAccumulator, diagnostic_count>;

  Launcher(const Kernels& kernels, const StencilWindows& windows, const Subdomain& subdomain,
           Accumulators& accumulators);

  /// The result has no substeps if time tiles cannot be used.
  [[nodiscard]] TimeTiles tiles_for(const TilingConfig& config, Index sweeps, bool exact) const;
  [[nodiscard]] KernelArgs make_args(const TilingConfig& config, const Tiling& tiling,
                                     const FieldRef& in, const FieldRef& out) const;

  void tiles(const TilingConfig& config, const TimeTiles& tiles, const FieldRef& in,
             const FieldRef& out, bool exact);
  void substep(const TilingConfig& config, const FieldRef& in, const FieldRef& out, int colour,
               bool measured) const;
  /// Sweeps `field` in place.
  void lexicographic(const TilingConfig& config, const TimeTiles& tiles, const FieldRef& field,
                     bool measured) const;
  /// Reduces any diagnostic but `changes`. Each term is multiplied by `scale`.
  void evaluate(const TilingConfig& config, Diagnostic diagnostic, const FieldRef& values,
                double scale) const;
  /// Its sums go to `Diagnostic::residual`.
  void store_residual(const TilingConfig& config, const FieldRef& values,
                      const ResidualTarget& target) const;

  /// Returns what kernels have accumulated for a diagnostic, and resets it. Fence first.
  CellStats take_stats(Diagnostic diagnostic);

 private:
  [[nodiscard]] StatsAccumulator* accumulator_of(Diagnostic diagnostic) const;

  const Kernels* kernels_;
  const StencilWindows* windows_;
  /// The value of `Terms::unknowns`.
  Box3D unknowns_;
  BlockShape block_;
  Accumulators* accumulators_;
  RingMemory rings_;
};

/// Asynchronous lexicographic sweeps. Each thread takes one of `bands` through all `sweeps`, tile
/// by tile, and waits for no other.
void run_bands(const Kernels& kernels, const KernelArgs& args, const Tiling& bands, int sweeps);

}  // namespace millrace::detail::grid
