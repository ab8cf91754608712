// Sweeps over a whole grid in the space's memory.

#include <algorithm>

#include "core/arithmetic.hpp"
#include "solvers/grid/in_order.hpp"
#include "solvers/grid/sweeper.hpp"

namespace millrace::detail::grid {
namespace {

class WholeSweeper final : public Sweeper {
 public:
  WholeSweeper(Rig& rig, const Needs& needs)
      : rig_(&rig), launcher_(&rig.launcher()), setting_(rig.setting), arrays_(rig.context) {
    const Layers field = rig.settle(arrays_);
    const Storage& settled = arrays_.declaration(0)->storage;
    if (setting_.in_order) rig.refuse_held_field("natural order takes cells in tiles", &settled);
    if (field.array.data != rig.field.array.data)
      rig.refuse_held_field("the sweeps work on a copy of the field");
    setting_.holds_field = rig.update_holds(settled);
    rig.windows().bind(rig.part.own);

    // The user's array is the first buffer, if kernels can use it.
    field_ = rig.part.values_of(field.array);
    for (int b = 0; b < needs.buffers(setting_); ++b) {
      const bool is_field = b == 0 && field_.strides.x == 1 && !setting_.holds_field;
      buffers_[b] = is_field ? field.array
                             : field.packed(field.span(), rig.buffer(b, field.array.bytes())).array;
      if (is_field) continue;
      b == 0 ? chores().copy(setting_.domain, field_, values(b))
             : chores().frame(setting_.domain, field_, values(b));
    }
  }

  [[nodiscard]] Pace pace(Schedule schedule) const override {
    const Index pass = std::max(1, tiles_for(huge, schedule).levels / setting_.levels_per_sweep());
    // A check takes about as long as a plain sweep, and tiles are up to 8 times as fast.
    return {pass, 1.25 * static_cast<double>(setting_.in_order ? 2 : std::min<Index>(pass, 8))};
  }

  void advance(Index sweeps, Schedule schedule) override {
    if (setting_.needs_plain_sweeps() && !is_exact(schedule)) schedule = Schedule::tiled;
    const bool exact = is_exact(schedule);
    TimeTiles tiles = tiles_for(huge, schedule);
    if (!exact && (setting_.in_order || tiles.levels == 0)) return drift(tiles, sweeps);
    while (sweeps > 0) {
      if (tiles.levels / setting_.levels_per_sweep() > sweeps) tiles = tiles_for(sweeps, schedule);
      if (setting_.in_order) {
        launcher_->in_order(setting_, tiles, writable(), false);
      } else if (tiles.levels > 0) {
        launcher_->tiles(setting_, tiles, current(), spare(), exact);
        rotation_.turn();
      } else {
        plain_sweep(false);
      }
      sweeps -= std::max(1, tiles.levels / setting_.levels_per_sweep());
    }
  }

  void wait() override { rig_->context.instance.fence(); }

  [[nodiscard]] Tally measure(Probe probe, double scale) override {
    if (probe != Probe::changes) {
      show_to_update();
      rig_->windows().bind_for(probe, rig_->part.own);
      launcher_->probe(setting_, probe, current(), scale);
      rig_->windows().bind(rig_->part.own);
    } else if (setting_.in_order) {
      launcher_->in_order(setting_, tiles_for(1, Schedule::plain), writable(), true);
    } else {
      plain_sweep(true);
    }
    wait();
    return launcher_->take(probe);
  }

  void save() override { rotation_.save(); }
  void restore() override { rotation_.restore(); }

  [[nodiscard]] StridedArray framed() override {
    if (!setting_.domain.is_fixed()) chores().frame(setting_.domain, current(), current());
    return buffers_[rotation_.current()];
  }

  void close() override {
    copy_to_field();
    wait();
    arrays_.finish();
  }

 private:
  [[nodiscard]] const Chores& chores() const { return *rig_->chores; }
  [[nodiscard]] Values values(int buffer) const { return rig_->part.values_of(buffers_[buffer]); }
  [[nodiscard]] Values current() const { return values(rotation_.current()); }
  /// It has the field's fixed borders.
  [[nodiscard]] Values spare() const { return values(rotation_.spare()); }

  void copy_to_field() {
    if (framed().data != field_.data) chores().copy(setting_.domain, current(), field_);
  }
  /// An update that holds the user's array finds there what its Point has.
  void show_to_update() {
    if (setting_.holds_field) copy_to_field();
  }

  /// The current values, for a change in place.
  Values writable() {
    if (rotation_.is_saved()) {
      chores().copy(setting_.domain, current(), spare());
      rotation_.turn();
    }
    return current();
  }

  [[nodiscard]] TimeTiles tiles_for(Index sweeps, Schedule schedule) const {
    if (!is_tiled(schedule) && !setting_.in_order) return {};
    return launcher_->tiles_for(setting_, is_tiled(schedule) ? sweeps : 1, is_exact(schedule));
  }

  void plain_sweep(bool measured) {
    for (int colour = 0; colour < setting_.levels_per_sweep(); ++colour) {
      show_to_update();
      launcher_->level(setting_, current(), spare(), colour, measured);
      rotation_.turn();
    }
  }

  void drift(const TimeTiles& tiles, Index sweeps) {
    // A thread that is far ahead only solves its band against stale borders, again and again. So
    // all meet now and then, which costs next to nothing.
    constexpr Index most_ahead = 32;
    writable();
    // A thread may read its neighbour's part of the other buffer before that has written it.
    if (!setting_.in_order) chores().copy(setting_.domain, current(), spare());
    for (; sweeps > 0; sweeps -= most_ahead) {
      const auto now = static_cast<int>(std::min(sweeps, most_ahead));
      if (setting_.in_order) {
        Pass pass = launcher_->pass_of(setting_, tiles.tiling, current(), current());
        pass.levels = tiles.levels;
        run_bands(*rig_->kernels, pass, bands(setting_), now);
        continue;
      }
      Pass pass = launcher_->pass_of(setting_, bands(setting_), current(), spare());
      pass.levels = now * setting_.levels_per_sweep();
      rig_->kernels->drift(pass);
      if (pass.levels % 2 != 0) rotation_.turn();
    }
  }

  Rig* rig_;
  Launcher* launcher_;
  Setting setting_;
  /// The field, and then the windows.
  Residents arrays_;
  Values field_;
  std::array<StridedArray, 3> buffers_;
  Rotation rotation_;
};

}  // namespace

std::unique_ptr<Sweeper> whole_sweeper(Rig& rig, const Needs& needs) {
  return std::make_unique<WholeSweeper>(rig, needs);
}

Index whole_bytes(const Rig& rig, const Needs& needs) {
  const StridedArray& field = rig.field.array;
  const StridedArray seen =
      rig.must_move(rig.field) ? dense_like(field, field.extents, nullptr) : field;
  const bool is_buffer = rig.part.values_of(seen).strides.x == 1 && !rig.setting.holds_field;
  return (needs.buffers(rig.setting) - (is_buffer ? 1 : 0)) * field.bytes();
}

}  // namespace millrace::detail::grid
