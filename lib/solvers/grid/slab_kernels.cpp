// Runs the kernels on slabs, with special handling where a periodic axis wraps around.
#include "solvers/grid/slab_kernels.hpp"

#include <algorithm>

namespace millrace::detail::grid {
namespace {

/// The configuration that updates `layers` in a buffer with the layers `stored`. Both ranges are
/// within the first period of the grid.
TilingConfig config_for(const GridSolverState& state, IntInterval stored, IntInterval layers) {
  const int split = state.subdomain.split_axis();
  TilingConfig config = state.config;
  Axis& axis = config.domain[split];
  const Axis grid = axis;
  const IntInterval unknowns = grid.unknowns();
  stored = stored.within(grid.all());
  // A slab that has only some of a reflecting border treats its cut as fixed, so it must leave out
  // those ghost layers, which hold no values.
  if (grid.low == Border::reflecting && stored.begin > 0)
    stored.begin = std::max(stored.begin, unknowns.begin);
  if (grid.high == Border::reflecting && stored.end < grid.extent)
    stored.end = std::min(stored.end, unknowns.end);
  axis.first = stored.begin;
  axis.extent = stored.end;
  if (grid.wraps() || stored.begin > 0) axis.low = Border::fixed;
  if (grid.wraps() || stored.end < grid.extent) axis.high = Border::fixed;
  config.region[split] = layers;
  // Red-black tiles must start at an even x.
  config.origin[split] = layers.begin - (split == 2 ? layers.begin % 2 : 0);
  return config;
}

IntInterval shifted(IntInterval span, int by) { return {span.begin + by, span.end + by}; }

/// The values of `layers`, renumbered so that layer `shift` is layer 0.
FieldRef values_at(const Subdomain& subdomain, SlabView layers, int shift) {
  layers.first -= shift;
  return subdomain.values_of(layers.from_zero());
}

}  // namespace

int substeps_per_pass(GridSolverState& state, int depth) {
  const Subdomain& subdomain = state.subdomain;
  if (state.config.lexicographic) return 1;
  const TilingConfig config =
      config_for(state, subdomain.own.grown(subdomain.radius()), subdomain.own);
  Index sweeps = depth;
  if (subdomain.axis().wraps()) {
    // The layers near one seam must not be near the other.
    const int room = subdomain.axis().unknowns().size() / (2 * subdomain.radius());
    sweeps = std::min<Index>(sweeps, room / config.substeps_per_sweep());
  }
  return std::max(1, state.launcher().tiles_for(config, sweeps, true).substeps);
}

int scratch_layers(const Subdomain& subdomain, int substeps) {
  return substeps > 1 && (subdomain.has_seam(low) || subdomain.has_seam(high))
             ? 8 * substeps * subdomain.radius()
             : 0;
}

std::vector<FusedSweeps> passes_for(const GridSolverState& state, int substeps, Index sweeps,
                                    bool measured) {
  const int each = state.config.substeps_per_sweep();
  const int radius = state.subdomain.radius();
  std::vector<FusedSweeps> passes;
  int lag = 0;
  const auto add = [&](int count, int colour, bool measures) {
    lag += radius * std::max(count, passes.empty() ? 0 : passes.back().substeps);
    passes.push_back({.substeps = count, .colour = colour, .measured = measures, .lag = lag});
  };
  const auto all = static_cast<int>(sweeps * each);
  // The short pass goes first, where it adds no lag.
  if (all % substeps > 0) add(all % substeps, 0, false);
  for (int n = 0; n < all / substeps; ++n) add(substeps, substeps == 1 ? n % each : 0, false);
  for (int colour = 0; measured && colour < each; ++colour) add(1, colour, true);
  for (std::size_t s = passes.size(); s-- > 1;) {
    passes[s - 1].extra_layers = passes[s].extra_layers + (passes[s].substeps * radius);
  }
  return passes;
}

void SlabKernels::run(const FusedSweeps& fused, const SlabView& in, const SlabView& out,
                      IntInterval layers) const {
  const Axis& axis = state_->subdomain.axis();
  if (fused.measured) {
    // Changes in a halo are counted by the rank that owns those layers.
    const IntInterval own = state_->subdomain.own;
    run_by_period({.colour = fused.colour}, in, out, layers.within({layers.begin, own.begin}));
    run_by_period({.colour = fused.colour}, in, out, layers.within({own.end, layers.end}));
    layers = layers.within(own);
  } else if (axis.wraps() && fused.substeps > 1) {
    for (const int seam : {axis.unknowns().begin, axis.unknowns().end}) {
      const IntInterval near =
          IntInterval{seam, seam}.grown(fused.substeps * axis.radius).within(layers);
      if (near.empty()) continue;
      run_by_period(fused, in, out, {layers.begin, near.begin});
      run_across_seam(fused, in, out, near);
      layers.begin = near.end;
    }
  }
  run_by_period(fused, in, out, layers);
}

// A tile cannot span the seam where a periodic axis wraps, since the indices that an update sees
// jump there. So the layers near the seam are computed one substep at a time.
void SlabKernels::run_across_seam(const FusedSweeps& fused, const SlabView& in, const SlabView& out,
                                  IntInterval layers) const {
  const int radius = state_->subdomain.radius();
  const IntInterval cone = layers.grown(fused.substeps * radius);
  const std::array between{in.packed(cone, scratch_.array.data),
                           in.packed(cone, scratch_.array.data + (scratch_.array.bytes() / 2))};
  for (const SlabView& buffer : between) copier_->copy(buffer, in, cone);
  for (int substep = 0; substep < fused.substeps; ++substep) {
    const int extra_layers = fused.substeps - 1 - substep;
    run_by_period({.colour = substep % state_->config.substeps_per_sweep()}, between[substep % 2],
                  extra_layers == 0 ? out : between[1 - (substep % 2)],
                  layers.grown(extra_layers * radius));
  }
}

void SlabKernels::run_by_period(const FusedSweeps& fused, const SlabView& in, const SlabView& out,
                                IntInterval layers) const {
  const Subdomain& subdomain = state_->subdomain;
  Launcher& launcher = state_->launcher();
  const IntInterval unknowns = subdomain.axis().unknowns();
  for (const int periods : {-1, 0, 1}) {
    if (periods != 0 && !subdomain.axis().wraps()) continue;
    const int shift = periods * unknowns.size();
    const IntInterval piece = layers.within(shifted(unknowns, shift));
    if (piece.empty()) continue;
    TilingConfig config = config_for(*state_, shifted(in.range(), -shift), shifted(piece, -shift));
    const FieldRef from = values_at(subdomain, in, shift);
    const FieldRef to = values_at(subdomain, out, shift);
    const int sweeps = std::max(1, fused.substeps / config.substeps_per_sweep());
    config.sweeps_per_pass = sweeps;
    state_->windows().bind(shifted(piece, -shift), periods);
    if (config.lexicographic) {
      launcher.lexicographic(config, launcher.tiles_for(config, 1, true), to, fused.measured);
    } else if (fused.substeps == 1) {
      launcher.substep(config, from, to, fused.colour, fused.measured);
    } else {
      const TimeTiles tiles = launcher.tiles_for(config, sweeps, true);
      if (tiles.substeps != fused.substeps)
        throw Error("internal error: a slab has no tiles; please report this");
      launcher.tiles(config, tiles, from, to, true);
    }
  }
}

void SlabKernels::evaluate(Diagnostic diagnostic, const SlabView& values, IntInterval layers,
                           double scale) const {
  StencilWindows& windows = state_->windows();
  const bool by_layer = diagnostic == Diagnostic::input_errors &&
                        windows.checks() == StencilWindows::Checks::once_by_layer;
  const int thickness = by_layer ? 1 : layers.size();
  for (int first = layers.begin; first < layers.end; first += thickness) {
    const IntInterval some{first, first + thickness};
    windows.bind_for(diagnostic, some);
    state_->launcher().evaluate(config_for(*state_, values.range(), some), diagnostic,
                                values_at(state_->subdomain, values, 0), scale);
  }
}

void SlabKernels::copy_borders(const SlabView& from, const SlabView& to, IntInterval layers) const {
  if (layers.empty()) return;
  const Subdomain& subdomain = state_->subdomain;
  Domain sides;
  for (int a = 0; a < 3; ++a)
    sides[a] = {.extent = subdomain.grid[a].extent, .radius = subdomain.grid[a].radius};
  sides[subdomain.split_axis()] = {.extent = layers.size()};
  const FieldRef target = subdomain.values_of(to[layers].array);
  if (subdomain.rank > 1)
    state_->field_ops->fill_ghosts(sides, subdomain.values_of(from[layers].array), target);
  const IntInterval all = subdomain.stored(0);
  copier_->copy(to, from, layers.within({all.begin, subdomain.own.begin}));
  copier_->copy(to, from, layers.within({subdomain.own.end, all.end}));
}

}  // namespace millrace::detail::grid
