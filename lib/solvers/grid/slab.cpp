#include "solvers/grid/slab.hpp"

#include <algorithm>

#include "core/arithmetic.hpp"

namespace millrace::detail::grid {
namespace {

/// For `layers` in a buffer that has those `held`. Both have the grid's own numbers.
Setting setting_of(const Rig& rig, IntInterval held, IntInterval layers) {
  const int cut = rig.part.cut();
  Setting setting = rig.setting;
  Axis& axis = setting.domain[cut];
  const Axis grid = axis;
  const IntInterval unknowns = grid.unknowns();
  held = held.within(grid.all());
  // A piece of a reflecting border has no values to stand on.
  if (grid.low == Border::reflecting && held.begin > 0)
    held.begin = std::max(held.begin, unknowns.begin);
  if (grid.high == Border::reflecting && held.end < grid.extent)
    held.end = std::min(held.end, unknowns.end);
  axis.first = held.begin;
  axis.extent = held.end;
  if (grid.wraps() || held.begin > 0) axis.low = Border::fixed;
  if (grid.wraps() || held.end < grid.extent) axis.high = Border::fixed;
  setting.part[cut] = layers;
  // Colours need an even corner.
  setting.origin[cut] = layers.begin - (cut == 2 ? layers.begin % 2 : 0);
  return setting;
}

IntInterval shifted(IntInterval span, int by) { return {span.begin + by, span.end + by}; }

/// As kernels see the layers that lie `shift` from the grid's own.
Values values_at(const Part& part, Layers layers, int shift) {
  layers.first -= shift;
  return part.values_of(layers.from_zero());
}

}  // namespace

int pass_levels(Rig& rig, int depth) {
  const Part& part = rig.part;
  if (rig.setting.in_order) return 1;
  const Setting setting = setting_of(rig, part.own.grown(part.reach()), part.own);
  Index sweeps = depth;
  if (part.axis().wraps()) {
    // The layers near one seam must not be near the other.
    const int room = part.axis().unknowns().size() / (2 * part.reach());
    sweeps = std::min<Index>(sweeps, room / setting.levels_per_sweep());
  }
  return std::max(1, rig.launcher().tiles_for(setting, sweeps, true).levels);
}

int scratch_layers(const Part& part, int levels) {
  return levels > 1 && (part.has_seam(low) || part.has_seam(high)) ? 8 * levels * part.reach() : 0;
}

std::vector<Step> steps_for(const Rig& rig, int levels, Index sweeps, bool measured) {
  const int each = rig.setting.levels_per_sweep();
  const int reach = rig.part.reach();
  std::vector<Step> steps;
  int lag = 0;
  const auto add = [&](int count, int colour, bool measures) {
    lag += reach * std::max(count, steps.empty() ? 0 : steps.back().levels);
    steps.push_back({.levels = count, .colour = colour, .measured = measures, .lag = lag});
  };
  const auto all = static_cast<int>(sweeps * each);
  // The short pass goes first, where it adds no lag.
  if (all % levels > 0) add(all % levels, 0, false);
  for (int pass = 0; pass < all / levels; ++pass) add(levels, levels == 1 ? pass % each : 0, false);
  for (int colour = 0; measured && colour < each; ++colour) add(1, colour, true);
  for (std::size_t s = steps.size(); s-- > 1;) {
    steps[s - 1].to_come = steps[s].to_come + (steps[s].levels * reach);
  }
  return steps;
}

void Slab::take(const Step& step, const Layers& in, const Layers& out, IntInterval layers) const {
  const Axis& axis = rig_->part.axis();
  if (step.measured) {
    // The changes in a halo are for its owner to tally.
    const IntInterval own = rig_->part.own;
    take_directly({.colour = step.colour}, in, out, layers.within({layers.begin, own.begin}));
    take_directly({.colour = step.colour}, in, out, layers.within({own.end, layers.end}));
    layers = layers.within(own);
  } else if (axis.wraps() && step.levels > 1) {
    for (const int seam : {axis.unknowns().begin, axis.unknowns().end}) {
      const IntInterval near =
          IntInterval{seam, seam}.grown(step.levels * axis.reach).within(layers);
      if (near.empty()) continue;
      take_directly(step, in, out, {layers.begin, near.begin});
      take_across(step, in, out, near);
      layers.begin = near.end;
    }
  }
  take_directly(step, in, out, layers);
}

// A tile cannot span the seam of a period, where the indices that an update sees jump. So the
// layers near it take one level at a time.
void Slab::take_across(const Step& step, const Layers& in, const Layers& out,
                       IntInterval layers) const {
  const int reach = rig_->part.reach();
  const IntInterval cone = layers.grown(step.levels * reach);
  const std::array between{in.packed(cone, scratch_.array.data),
                           in.packed(cone, scratch_.array.data + (scratch_.array.bytes() / 2))};
  for (const Layers& buffer : between) mover_->copy(buffer, in, cone);
  for (int level = 0; level < step.levels; ++level) {
    const int to_come = step.levels - 1 - level;
    take_directly({.colour = level % rig_->setting.levels_per_sweep()}, between[level % 2],
                  to_come == 0 ? out : between[1 - (level % 2)], layers.grown(to_come * reach));
  }
}

void Slab::take_directly(const Step& step, const Layers& in, const Layers& out,
                         IntInterval layers) const {
  const Part& part = rig_->part;
  Launcher& launcher = rig_->launcher();
  const IntInterval unknowns = part.axis().unknowns();
  for (const int turn : {-1, 0, 1}) {
    if (turn != 0 && !part.axis().wraps()) continue;
    const int shift = turn * unknowns.size();
    const IntInterval piece = layers.within(shifted(unknowns, shift));
    if (piece.empty()) continue;
    Setting setting = setting_of(*rig_, shifted(in.span(), -shift), shifted(piece, -shift));
    const Values from = values_at(part, in, shift);
    const Values to = values_at(part, out, shift);
    const int sweeps = std::max(1, step.levels / setting.levels_per_sweep());
    setting.sweeps_per_pass = sweeps;
    rig_->windows().bind(shifted(piece, -shift), turn);
    if (setting.in_order) {
      launcher.in_order(setting, launcher.tiles_for(setting, 1, true), to, step.measured);
    } else if (step.levels == 1) {
      launcher.level(setting, from, to, step.colour, step.measured);
    } else {
      const TimeTiles tiles = launcher.tiles_for(setting, sweeps, true);
      if (tiles.levels != step.levels)
        throw Error("internal error: a slab has no tiles; please report this");
      launcher.tiles(setting, tiles, from, to, true);
    }
  }
}

void Slab::probe(Probe probe, const Layers& values, IntInterval layers, double scale) const {
  Windows& windows = rig_->windows();
  const bool by_layer = probe == Probe::flaws && windows.checks() == Windows::Checks::once_by_layer;
  const int step = by_layer ? 1 : layers.size();
  for (int first = layers.begin; first < layers.end; first += step) {
    const IntInterval some{first, first + step};
    windows.bind_for(probe, some);
    rig_->launcher().probe(setting_of(*rig_, values.span(), some), probe,
                           values_at(rig_->part, values, 0), scale);
  }
}

void Slab::copy_borders(const Layers& from, const Layers& to, IntInterval layers) const {
  if (layers.empty()) return;
  const Part& part = rig_->part;
  Domain sides;
  for (int a = 0; a < 3; ++a)
    sides[a] = {.extent = part.grid[a].extent, .reach = part.grid[a].reach};
  sides[part.cut()] = {.extent = layers.size()};
  const Values target = part.values_of(to[layers].array);
  if (part.rank > 1) rig_->chores->frame(sides, part.values_of(from[layers].array), target);
  const IntInterval all = part.held(0);
  mover_->copy(to, from, layers.within({all.begin, part.own.begin}));
  mover_->copy(to, from, layers.within({part.own.end, all.end}));
}

}  // namespace millrace::detail::grid
