#include "solvers/grid/sweeper.hpp"

#include <algorithm>
#include <cmath>

#include "core/arithmetic.hpp"
#include "solvers/grid/in_order.hpp"

namespace millrace::detail::grid {

Sweeper::Sweeper(const Kernels& kernels, const Chores& chores, const Setting& setting)
    : kernels_(&kernels),
      chores_(&chores),
      setting_(setting),
      block_(kernels.block_shape()),
      level_tiling_(level_tiling(setting)),
      copies_(chores, setting) {}

void Sweeper::open(const Values& field, std::span<const Companion> companions, bool saves,
                   bool needs_spare) {
  companions_.assign(companions.begin(), companions.end());
  const int to_sweep = setting_.in_order ? 1 : 2;
  copies_.open(field, std::max(to_sweep + (saves ? 1 : 0), needs_spare ? 2 : 1));
}

TimeTiles Sweeper::tiles_for(Index sweeps, Schedule schedule) const {
  const bool exact = is_exact(schedule);
  const bool tiled = schedule != Schedule::plain && schedule != Schedule::async;
  if (setting_.in_order) return leaning_tiles(setting_, tiled ? sweeps : 1, exact);
  if (!tiled) return {};
  return setting_.on_host ? host_tiles(setting_, sweeps, exact)
                          : block_tiles(setting_, block_, sweeps, exact);
}

Index Sweeper::sweeps_per_pass(Schedule schedule) const {
  return std::max(1, tiles_for(huge, schedule).levels / setting_.levels_per_sweep());
}

void Sweeper::advance(Index sweeps, Schedule schedule) {
  const bool exact = is_exact(schedule);
  TimeTiles tiles = tiles_for(huge, schedule);
  if (!exact && (setting_.in_order || tiles.levels == 0)) return drift(tiles, sweeps);
  while (sweeps > 0) {
    if (tiles.levels / setting_.levels_per_sweep() > sweeps) tiles = tiles_for(sweeps, schedule);
    tiles.levels > 0 ? run_tiles(tiles, exact) : plain_sweep(nullptr);
    sweeps -= std::max(1, tiles.levels / setting_.levels_per_sweep());
  }
}

Tally Sweeper::measured_sweep() {
  if (setting_.in_order) {
    return run_wavefronts(*kernels_, in_place(tiles_for(1, Schedule::plain)));
  }
  Tally changes;
  plain_sweep(&changes);
  return changes;
}

Pass Sweeper::pass_of(const Tiling& tiling, const Values& in, const Values& out) const {
  Pass pass{setting_.domain, tiling, in, out};
  pass.companions = std::min(static_cast<int>(companions_.size()), Pass::most_companions);
  std::copy_n(companions_.begin(), pass.companions, pass.companion);
  return pass;
}

Pass Sweeper::in_place(const TimeTiles& tiles) {
  const Values& field = copies_.writable();
  Pass pass = pass_of(tiles.tiling, field, field);
  pass.levels = tiles.levels;
  return pass;
}

void Sweeper::plain_sweep(Tally* changes) {
  for (int colour = 0; colour < setting_.levels_per_sweep(); ++colour) {
    Pass pass = pass_of(level_tiling_, copies_.current(), copies_.spare());
    pass.colour = colour;
    kernels_->level(pass, changes);
    copies_.turn();
  }
}

void Sweeper::drift(const TimeTiles& tiles, Index sweeps) {
  // A thread that is far ahead only solves its band against stale borders, again and again. So all
  // meet now and then, which costs next to nothing.
  constexpr Index most_ahead = 32;
  copies_.writable();
  // A thread may read its neighbour's part of the other buffer before that has written it.
  if (!setting_.in_order) chores_->copy(setting_.domain, copies_.current(), copies_.spare());
  for (; sweeps > 0; sweeps -= most_ahead) {
    const auto now = static_cast<int>(std::min(sweeps, most_ahead));
    if (setting_.in_order) {
      run_bands(*kernels_, in_place(tiles), bands(setting_), now);
      continue;
    }
    Pass pass = pass_of(bands(setting_), copies_.current(), copies_.spare());
    pass.levels = now * setting_.levels_per_sweep();
    kernels_->drift(pass);
    if (pass.levels % 2 != 0) copies_.turn();
  }
}

void Sweeper::run_tiles(const TimeTiles& tiles, bool exact) {
  if (setting_.in_order) {
    run_wavefronts(*kernels_, in_place(tiles));
    return;
  }
  Rings rings = tiles.rings;
  const Index elements = Index{2} * rings.workers * rings.planes * rings.plane;
  if (elements > ring_elements_) {
    rings_ = copies_.allocate(elements);
    ring_elements_ = elements;
  }
  rings.data = rings_.get();
  Pass pass = pass_of(tiles.tiling, copies_.current(), copies_.spare());
  pass.levels = tiles.levels;
  pass.exact = exact;
  kernels_->tiles(pass, rings);
  copies_.turn();
}

Tally Sweeper::inspect(const Values& values) const {
  return kernels_->inspect(pass_of(level_tiling_, values, values));
}

double Sweeper::residual_norm(const Values& values) const {
  const Pass pass = pass_of(level_tiling_, values, values);
  const Tally tally = kernels_->residual(pass, 1);
  const double largest = tally.largest;
  if (largest == 0 || !std::isfinite(largest) || (largest > 1e-100 && largest < 1e100)) {
    return std::sqrt(tally.sum);
  }
  // The squares would vanish or overflow.
  const double scale = largest < 1 ? 0x1p600 : 0x1p-600;
  return std::sqrt(kernels_->residual(pass, scale).sum) / scale;
}

double Sweeper::norm_at_zero() {
  const Values& zeros = copies_.spare();
  chores_->copy(setting_.domain, {}, zeros);
  chores_->frame(setting_.domain, copies_.current(), zeros);
  return residual_norm(zeros);
}

}  // namespace millrace::detail::grid
