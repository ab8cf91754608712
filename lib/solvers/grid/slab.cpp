// Runs the kernels on slabs, with special handling where a periodic axis wraps around.
#include "solvers/grid/slab.hpp"

#include <algorithm>

#include "core/arithmetic.hpp"

namespace millrace::detail::grid {
namespace {

/// The configuration that updates `layers` in a buffer with the layers `stored`. Both ranges are
/// within the first period of the grid.
Setting config_for(const Rig& state, IntInterval stored, IntInterval layers) {
  const int cut = state.part.cut();
  Setting config = state.setting;
  Axis& axis = config.domain[cut];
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
  config.part[cut] = layers;
  // Red-black tiles must start at an even x.
  config.origin[cut] = layers.begin - (cut == 2 ? layers.begin % 2 : 0);
  return config;
}

IntInterval shifted(IntInterval span, int by) { return {span.begin + by, span.end + by}; }

/// The values of `layers`, renumbered so that layer `shift` is layer 0.
Values values_at(const Part& subdomain, Layers layers, int shift) {
  layers.first -= shift;
  return subdomain.values_of(layers.from_zero());
}

}  // namespace

int pass_levels(Rig& state, int depth) {
  const Part& subdomain = state.part;
  if (state.setting.in_order) return 1;
  const Setting config = config_for(state, subdomain.own.grown(subdomain.reach()), subdomain.own);
  Index sweeps = depth;
  if (subdomain.axis().wraps()) {
    // The layers near one seam must not be near the other.
    const int room = subdomain.axis().unknowns().size() / (2 * subdomain.reach());
    sweeps = std::min<Index>(sweeps, room / config.levels_per_sweep());
  }
  return std::max(1, state.launcher().tiles_for(config, sweeps, true).levels);
}

int scratch_layers(const Part& subdomain, int levels) {
  return levels > 1 && (subdomain.has_seam(low) || subdomain.has_seam(high))
             ? 8 * levels * subdomain.reach()
             : 0;
}

std::vector<Step> steps_for(const Rig& state, int levels, Index sweeps, bool measured) {
  const int each = state.setting.levels_per_sweep();
  const int reach = state.part.reach();
  std::vector<Step> passes;
  int lag = 0;
  const auto add = [&](int count, int colour, bool measures) {
    lag += reach * std::max(count, passes.empty() ? 0 : passes.back().levels);
    passes.push_back({.levels = count, .colour = colour, .measured = measures, .lag = lag});
  };
  const auto all = static_cast<int>(sweeps * each);
  // The short pass goes first, where it adds no lag.
  if (all % levels > 0) add(all % levels, 0, false);
  for (int n = 0; n < all / levels; ++n) add(levels, levels == 1 ? n % each : 0, false);
  for (int colour = 0; measured && colour < each; ++colour) add(1, colour, true);
  for (std::size_t s = passes.size(); s-- > 1;) {
    passes[s - 1].to_come = passes[s].to_come + (passes[s].levels * reach);
  }
  return passes;
}

void Slab::take(const Step& fused, const Layers& in, const Layers& out, IntInterval layers) const {
  const Axis& axis = state_->part.axis();
  if (fused.measured) {
    // Changes in a halo are counted by the rank that owns those layers.
    const IntInterval own = state_->part.own;
    run_by_period({.colour = fused.colour}, in, out, layers.within({layers.begin, own.begin}));
    run_by_period({.colour = fused.colour}, in, out, layers.within({own.end, layers.end}));
    layers = layers.within(own);
  } else if (axis.wraps() && fused.levels > 1) {
    for (const int seam : {axis.unknowns().begin, axis.unknowns().end}) {
      const IntInterval near =
          IntInterval{seam, seam}.grown(fused.levels * axis.reach).within(layers);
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
void Slab::run_across_seam(const Step& fused, const Layers& in, const Layers& out,
                           IntInterval layers) const {
  const int reach = state_->part.reach();
  const IntInterval cone = layers.grown(fused.levels * reach);
  const std::array between{in.packed(cone, scratch_.array.data),
                           in.packed(cone, scratch_.array.data + (scratch_.array.bytes() / 2))};
  for (const Layers& buffer : between) copier_->copy(buffer, in, cone);
  for (int level = 0; level < fused.levels; ++level) {
    const int to_come = fused.levels - 1 - level;
    run_by_period({.colour = level % state_->setting.levels_per_sweep()}, between[level % 2],
                  to_come == 0 ? out : between[1 - (level % 2)], layers.grown(to_come * reach));
  }
}

void Slab::run_by_period(const Step& fused, const Layers& in, const Layers& out,
                         IntInterval layers) const {
  const Part& subdomain = state_->part;
  Launcher& launcher = state_->launcher();
  const IntInterval unknowns = subdomain.axis().unknowns();
  for (const int periods : {-1, 0, 1}) {
    if (periods != 0 && !subdomain.axis().wraps()) continue;
    const int shift = periods * unknowns.size();
    const IntInterval piece = layers.within(shifted(unknowns, shift));
    if (piece.empty()) continue;
    Setting config = config_for(*state_, shifted(in.span(), -shift), shifted(piece, -shift));
    const Values from = values_at(subdomain, in, shift);
    const Values to = values_at(subdomain, out, shift);
    const int sweeps = std::max(1, fused.levels / config.levels_per_sweep());
    config.sweeps_per_pass = sweeps;
    state_->windows().bind(shifted(piece, -shift), periods);
    if (config.in_order) {
      launcher.in_order(config, launcher.tiles_for(config, 1, true), to, fused.measured);
    } else if (fused.levels == 1) {
      launcher.level(config, from, to, fused.colour, fused.measured);
    } else {
      const TimeTiles tiles = launcher.tiles_for(config, sweeps, true);
      if (tiles.levels != fused.levels)
        throw Error("internal error: a slab has no tiles; please report this");
      launcher.tiles(config, tiles, from, to, true);
    }
  }
}

void Slab::probe(Probe diagnostic, const Layers& values, IntInterval layers, double scale) const {
  Windows& windows = state_->windows();
  const bool by_layer =
      diagnostic == Probe::flaws && windows.checks() == Windows::Checks::once_by_layer;
  const int thickness = by_layer ? 1 : layers.size();
  for (int first = layers.begin; first < layers.end; first += thickness) {
    const IntInterval some{first, first + thickness};
    windows.bind_for(diagnostic, some);
    state_->launcher().probe(config_for(*state_, values.span(), some), diagnostic,
                             values_at(state_->part, values, 0), scale);
  }
}

void Slab::copy_borders(const Layers& from, const Layers& to, IntInterval layers) const {
  if (layers.empty()) return;
  const Part& subdomain = state_->part;
  Domain sides;
  for (int a = 0; a < 3; ++a)
    sides[a] = {.extent = subdomain.grid[a].extent, .reach = subdomain.grid[a].reach};
  sides[subdomain.cut()] = {.extent = layers.size()};
  const Values target = subdomain.values_of(to[layers].array);
  if (subdomain.rank > 1)
    state_->chores->frame(sides, subdomain.values_of(from[layers].array), target);
  const IntInterval all = subdomain.held(0);
  copier_->copy(to, from, layers.within({all.begin, subdomain.own.begin}));
  copier_->copy(to, from, layers.within({subdomain.own.end, all.end}));
}

}  // namespace millrace::detail::grid
