// Sweeps over a whole grid that stays in the execution space's memory.
#include <algorithm>

#include "core/arithmetic.hpp"
#include "solvers/grid/sweeper.hpp"

namespace millrace::detail::grid {
namespace {

class ResidentSweeps final : public Sweeper {
 public:
  ResidentSweeps(Rig& state, const Needs& needs)
      : state_(&state),
        launcher_(&state.launcher()),
        config_(state.setting),
        arrays_(state.context) {
    const Layers field = state.settle(arrays_);
    const Storage& mapped = arrays_.declaration(0)->storage;
    if (config_.in_order) state.refuse_held_field("natural order takes cells in tiles", &mapped);
    if (field.array.data != state.field.array.data)
      state.refuse_held_field("the sweeps work on a copy of the field");
    config_.holds_field = state.update_holds(mapped);
    state.windows().bind(state.part.own);

    // The user's array is the first buffer, if kernels can use it.
    field_ = state.part.values_of(field.array);
    for (int b = 0; b < needs.buffers(config_); ++b) {
      const bool is_field = b == 0 && field_.strides.x == 1 && !config_.holds_field;
      buffers_[b] = is_field
                        ? field.array
                        : field.packed(field.span(), state.buffer(b, field.array.bytes())).array;
      if (is_field) continue;
      b == 0 ? field_ops().copy(config_.domain, field_, values(b))
             : field_ops().frame(config_.domain, field_, values(b));
    }
  }

  [[nodiscard]] Pace pace(Schedule schedule) const override {
    const Index pass = std::max(1, tiles_for(huge, schedule).levels / config_.levels_per_sweep());
    // A convergence check takes about as long as a plain sweep, and tiles are up to 8 times as
    // fast.
    return {pass, 1.25 * static_cast<double>(config_.in_order ? 2 : std::min<Index>(pass, 8))};
  }

  void advance(Index sweeps, Schedule schedule) override {
    if (config_.needs_plain_sweeps() && !is_exact(schedule)) schedule = Schedule::tiled;
    const bool exact = is_exact(schedule);
    TimeTiles tiles = tiles_for(huge, schedule);
    if (!exact && (config_.in_order || tiles.levels == 0)) return advance_async(tiles, sweeps);
    while (sweeps > 0) {
      if (tiles.levels / config_.levels_per_sweep() > sweeps) tiles = tiles_for(sweeps, schedule);
      if (config_.in_order) {
        launcher_->in_order(config_, tiles, writable(), false);
      } else if (tiles.levels > 0) {
        launcher_->tiles(config_, tiles, current(), spare(), exact);
        rotation_.turn();
      } else {
        plain_sweep(false);
      }
      sweeps -= std::max(1, tiles.levels / config_.levels_per_sweep());
    }
  }

  void wait() override { state_->context.instance.fence(); }

  [[nodiscard]] Tally measure(Probe diagnostic, double scale) override {
    if (diagnostic != Probe::changes) {
      refresh_alias();
      state_->windows().bind_for(diagnostic, state_->part.own);
      launcher_->probe(config_, diagnostic, current(), scale);
      state_->windows().bind(state_->part.own);
    } else if (config_.in_order) {
      launcher_->in_order(config_, tiles_for(1, Schedule::plain), writable(), true);
    } else {
      plain_sweep(true);
    }
    wait();
    return launcher_->take(diagnostic);
  }

  void save() override { rotation_.save(); }
  void restore() override { rotation_.restore(); }

  [[nodiscard]] StridedArray framed() override {
    if (!config_.domain.is_fixed()) field_ops().frame(config_.domain, current(), current());
    return buffers_[rotation_.current()];
  }

  void close() override {
    copy_to_field();
    wait();
    arrays_.finish();
  }

 private:
  [[nodiscard]] const Chores& field_ops() const { return *state_->chores; }
  [[nodiscard]] Values values(int buffer) const { return state_->part.values_of(buffers_[buffer]); }
  [[nodiscard]] Values current() const { return values(rotation_.current()); }
  /// Like every buffer, the spare one has the field's fixed borders.
  [[nodiscard]] Values spare() const { return values(rotation_.spare()); }

  void copy_to_field() {
    if (framed().data != field_.data) field_ops().copy(config_.domain, current(), field_);
  }
  /// An update that aliases the user's array must find the same values there as in its Point.
  void refresh_alias() {
    if (config_.holds_field) copy_to_field();
  }

  /// The current values, which are first copied if they are also the saved ones.
  Values writable() {
    if (rotation_.is_saved()) {
      field_ops().copy(config_.domain, current(), spare());
      rotation_.turn();
    }
    return current();
  }

  [[nodiscard]] TimeTiles tiles_for(Index sweeps, Schedule schedule) const {
    if (!is_tiled(schedule) && !config_.in_order) return {};
    return launcher_->tiles_for(config_, is_tiled(schedule) ? sweeps : 1, is_exact(schedule));
  }

  void plain_sweep(bool measured) {
    for (int colour = 0; colour < config_.levels_per_sweep(); ++colour) {
      refresh_alias();
      launcher_->level(config_, current(), spare(), colour, measured);
      rotation_.turn();
    }
  }

  void advance_async(const TimeTiles& tiles, Index sweeps) {
    // A thread that is far ahead only solves its band against stale borders again and again. So all
    // threads synchronise after this many sweeps, which costs almost nothing.
    constexpr Index most_ahead = 32;
    writable();
    // A thread may read its neighbour's band in the other buffer before the neighbour has written
    // it.
    if (!config_.in_order) field_ops().copy(config_.domain, current(), spare());
    for (; sweeps > 0; sweeps -= most_ahead) {
      const auto now = static_cast<int>(std::min(sweeps, most_ahead));
      if (config_.in_order) {
        Pass args = launcher_->pass_of(config_, tiles.tiling, current(), current());
        args.levels = tiles.levels;
        run_bands(*state_->kernels, args, bands(config_), now);
        continue;
      }
      Pass args = launcher_->pass_of(config_, bands(config_), current(), spare());
      args.levels = now * config_.levels_per_sweep();
      state_->kernels->drift(args);
      if (args.levels % 2 != 0) rotation_.turn();
    }
  }

  Rig* state_;
  Launcher* launcher_;
  Setting config_;
  /// The field, and then the windows.
  Residents arrays_;
  Values field_;
  std::array<StridedArray, 3> buffers_;
  Rotation rotation_;
};

}  // namespace

std::unique_ptr<Sweeper> whole_sweeper(Rig& state, const Needs& needs) {
  return std::make_unique<ResidentSweeps>(state, needs);
}

Index whole_bytes(const Rig& state, const Needs& needs) {
  const StridedArray& field = state.field.array;
  const StridedArray seen =
      state.must_move(state.field) ? dense_like(field, field.extents, nullptr) : field;
  const bool is_buffer = state.part.values_of(seen).strides.x == 1 && !state.setting.holds_field;
  return (needs.buffers(state.setting) - (is_buffer ? 1 : 0)) * field.bytes();
}

}  // namespace millrace::detail::grid
