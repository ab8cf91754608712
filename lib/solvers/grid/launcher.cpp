#include "solvers/grid/launcher.hpp"

#include <algorithm>
#include <utility>

#include "runtime/host/pages.hpp"
#include "solvers/grid/in_order.hpp"

namespace millrace::detail::grid {
namespace {

Cells unknowns_of(const Part& part) {
  Cells cells = {};
  for (int d = 0; d < part.rank; ++d) {
    const Axis& axis = part.grid[axis_of(d, part.rank, part.left)];
    cells[d] = {(axis.low == Border::fixed ? axis.unknowns() : axis.all()).begin,
                (axis.high == Border::fixed ? axis.unknowns() : axis.all()).end};
  }
  return cells;
}

}  // namespace

void* Reserve::at_least(Index bytes, const Chores& chores, bool on_host) {
  if (bytes <= bytes_) return memory_.get();
  *this = {};
  memory_ = chores.allocate(bytes);
  bytes_ = bytes;
  // Each row of a tile lies in another small page, and would miss the TLB.
  if (on_host) prefer_huge_pages(memory_.get(), bytes);
  return memory_.get();
}

Launcher::Launcher(const Kernels& kernels, const Chores& chores, const Windows& windows,
                   const Part& part, Ledgers& ledgers)
    : kernels_(&kernels),
      chores_(&chores),
      windows_(&windows),
      unknowns_(unknowns_of(part)),
      block_(kernels.block_shape()),
      ledgers_(&ledgers) {}

Ledger* Launcher::ledger(Probe probe) const {
  return &ledgers_->at(static_cast<std::size_t>(probe));
}

Tally Launcher::take(Probe probe) { return std::exchange(ledger(probe)->total, {}); }

TimeTiles Launcher::tiles_for(const Setting& setting, Index sweeps, bool exact) const {
  if (setting.in_order) return leaning_tiles(setting, sweeps, exact);
  if (setting.needs_plain_sweeps()) return {};
  return setting.on_host ? host_tiles(setting, sweeps, exact)
                         : block_tiles(setting, block_, sweeps, exact);
}

Pass Launcher::pass_of(const Setting& setting, const Tiling& tiling, const Values& in,
                       const Values& out) const {
  Pass pass{setting.domain, tiling, in, out};
  pass.checks = setting.checks_windows;
  const auto companions = windows_->companions();
  pass.companions = std::min(static_cast<int>(companions.size()), Pass::most_companions);
  std::copy_n(companions.begin(), pass.companions, pass.companion);
  return pass;
}

void Launcher::tiles(const Setting& setting, const TimeTiles& tiles, const Values& in,
                     const Values& out, bool exact) {
  Rings rings = tiles.rings;
  const Index elements = Index{2} * rings.workers * rings.planes * rings.plane;
  rings.data = rings_.at_least(elements * setting.element_bytes, *chores_, setting.on_host);
  Pass pass = pass_of(setting, tiles.tiling, in, out);
  pass.levels = tiles.levels;
  pass.exact = exact;
  kernels_->tiles(pass, rings);
}

void Launcher::level(const Setting& setting, const Values& in, const Values& out, int colour,
                     bool measured) const {
  Pass pass = pass_of(setting, level_tiling(setting), in, out);
  pass.colour = colour;
  if (measured) pass.ledger = ledger(Probe::changes);
  kernels_->level(pass);
}

void Launcher::in_order(const Setting& setting, const TimeTiles& tiles, const Values& field,
                        bool measured) const {
  Pass pass = pass_of(setting, tiles.tiling, field, field);
  pass.levels = tiles.levels;
  const Tally changes = run_wavefronts(*kernels_, pass);
  if (measured) ledger(Probe::changes)->total.join(changes);
}

void Launcher::probe(const Setting& setting, Probe probe, const Values& values,
                     double scale) const {
  Pass pass = pass_of(setting, level_tiling(setting), values, values);
  pass.ledger = ledger(probe);
  probe == Probe::flaws ? kernels_->inspect(pass)
                        : kernels_->add_up(pass, {probe, scale, unknowns_});
}

}  // namespace millrace::detail::grid
