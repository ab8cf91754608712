// Sweeps over a whole grid that stays in the execution space's memory.
#include <algorithm>

#include "core/arithmetic.hpp"
#include "solvers/grid/sweep_strategy.hpp"

namespace millrace::detail::grid {
namespace {

class ResidentSweeps final : public SweepStrategy {
 public:
  ResidentSweeps(GridSolverState& state, const SolveRequirements& needs)
      : state_(&state),
        launcher_(&state.launcher()),
        config_(state.config),
        arrays_(state.context) {
    const SlabView field = state.map_arrays(arrays_);
    const Storage& mapped = arrays_.spec(0)->storage;
    if (field.array.data != state.field.array.data)
      state.check_no_alias("the sweeps work on a copy of the field");
    config_.holds_field = config_.holds_field || state.update_aliases(mapped);
    state.windows().bind(state.subdomain.own);

    // The user's array is the first buffer, if kernels can use it.
    field_ = state.subdomain.values_of(field.array);
    if (config_.lexicographic && field_.strides.x != 1)
      state.check_no_alias("natural order works on a copy of a field with gaps", &mapped);
    for (int b = 0; b < needs.buffers(config_); ++b) {
      const bool is_field = b == 0 && field_.strides.x == 1 && !config_.holds_field;
      buffers_[b] = is_field
                        ? field.array
                        : field.packed(field.range(), state.buffer(b, field.array.bytes())).array;
      if (is_field) continue;
      b == 0 ? field_ops().copy(config_.domain, field_, values(b))
             : field_ops().fill_ghosts(config_.domain, field_, values(b));
    }
  }

  [[nodiscard]] CostHints cost_hints(Schedule schedule) const override {
    const Index pass =
        std::max(1, tiles_for(huge, schedule).substeps / config_.substeps_per_sweep());
    // A convergence check takes about as long as a plain sweep, and tiles are up to 8 times as
    // fast.
    return {pass, 1.25 * static_cast<double>(config_.lexicographic ? 2 : std::min<Index>(pass, 8))};
  }

  void advance(Index sweeps, Schedule schedule) override {
    if (config_.needs_plain_sweeps() && !is_exact(schedule)) schedule = Schedule::tiled;
    const bool exact = is_exact(schedule);
    substeps_ += sweeps * config_.substeps_per_sweep();
    TimeTiles tiles = tiles_for(huge, schedule);
    if (!exact && (config_.lexicographic || tiles.substeps == 0))
      return advance_async(tiles, sweeps);
    while (sweeps > 0) {
      if (tiles.substeps / config_.substeps_per_sweep() > sweeps)
        tiles = tiles_for(sweeps, schedule);
      if (config_.lexicographic) {
        lexicographic_pass(tiles, false);
      } else if (tiles.substeps > 0) {
        before_write(spare());
        launcher_->tiles(config_, tiles, current(), spare(), exact);
        rotation_.rotate();
      } else {
        plain_sweep(false);
      }
      sweeps -= std::max(1, tiles.substeps / config_.substeps_per_sweep());
    }
  }

  void wait() override { state_->context.instance.fence(); }

  [[nodiscard]] CellStats measure(Diagnostic diagnostic, double scale) override {
    if (diagnostic != Diagnostic::changes) {
      refresh_alias();
      state_->windows().bind_for(diagnostic, state_->subdomain.own);
      launcher_->evaluate(config_, diagnostic, current(), scale);
      state_->windows().bind(state_->subdomain.own);
    } else if (config_.lexicographic) {
      lexicographic_pass(tiles_for(1, Schedule::plain), true);
    } else {
      substeps_ += config_.substeps_per_sweep();
      plain_sweep(true);
    }
    wait();
    return launcher_->take_stats(diagnostic);
  }

  void save() override { rotation_.save(); }
  void restore() override { rotation_.restore(); }

  [[nodiscard]] StridedArray with_ghosts() override {
    if (!config_.domain.is_fixed()) field_ops().fill_ghosts(config_.domain, current(), current());
    return buffers_[rotation_.current()];
  }

  [[nodiscard]] FieldRef resident_values() const override { return current(); }

  void close() override {
    const bool changes_field = current().data != state_->field.array.data;
    // A single substep finds the field as the user left it, in whatever way it reads it.
    if (changes_field && (substeps_ > 1 || config_.lexicographic)) before_write(field_, true);
    copy_to_field();
    wait();
    state_->purity().finish(arrays_);
  }

 private:
  [[nodiscard]] const FieldOps& field_ops() const { return *state_->field_ops; }
  [[nodiscard]] FieldRef values(int buffer) const {
    return state_->subdomain.values_of(buffers_[buffer]);
  }
  [[nodiscard]] FieldRef current() const { return values(rotation_.current()); }
  /// Like every buffer, the spare one has the field's fixed borders.
  [[nodiscard]] FieldRef spare() const { return values(rotation_.spare()); }

  /// `is_last` says that the call ends with this write.
  void before_write(const FieldRef& target, bool is_last = false) {
    if (target.data != field_.data || config_.holds_field) return;
    state_->purity().before_write(slab_of(state_->subdomain, buffers_[rotation_.current()]),
                                  state_->subdomain.own, is_last);
  }

  void copy_to_field() {
    if (with_ghosts().data != field_.data) field_ops().copy(config_.domain, current(), field_);
  }
  /// An update that aliases the user's array must find the same values there as in its Point.
  void refresh_alias() {
    if (config_.holds_field) copy_to_field();
  }

  /// The current values, which are first copied if they are also the saved ones.
  FieldRef writable() {
    before_write(rotation_.is_saved() ? spare() : current());
    if (rotation_.is_saved()) {
      field_ops().copy(config_.domain, current(), spare());
      rotation_.rotate();
    }
    return current();
  }

  [[nodiscard]] TimeTiles tiles_for(Index sweeps, Schedule schedule) const {
    if (!is_tiled(schedule) && !config_.lexicographic) return {};
    return launcher_->tiles_for(config_, is_tiled(schedule) ? sweeps : 1, is_exact(schedule));
  }

  /// An update that aliases the user's array must see each new value there at once.
  void lexicographic_pass(const TimeTiles& tiles, bool measured) {
    refresh_alias();
    launcher_->lexicographic(config_, tiles, config_.holds_field ? field_ : writable(), measured);
    if (config_.holds_field) field_ops().copy(config_.domain, field_, writable());
  }

  void plain_sweep(bool measured) {
    for (int colour = 0; colour < config_.substeps_per_sweep(); ++colour) {
      refresh_alias();
      before_write(spare());
      launcher_->substep(config_, current(), spare(), colour, measured);
      rotation_.rotate();
    }
  }

  void advance_async(const TimeTiles& tiles, Index sweeps) {
    // A thread that is far ahead only solves its band against stale borders again and again. So all
    // threads synchronise after this many sweeps, which costs almost nothing.
    constexpr Index most_ahead = 32;
    writable();
    // A thread may read its neighbour's band in the other buffer before the neighbour has written
    // it.
    if (!config_.lexicographic) {
      before_write(spare());
      field_ops().copy(config_.domain, current(), spare());
    }
    for (; sweeps > 0; sweeps -= most_ahead) {
      const auto now = static_cast<int>(std::min(sweeps, most_ahead));
      if (config_.lexicographic) {
        KernelArgs args = launcher_->make_args(config_, tiles.tiling, current(), current());
        args.substeps = tiles.substeps;
        run_bands(*state_->kernels, args, bands(config_), now);
        continue;
      }
      KernelArgs args = launcher_->make_args(config_, bands(config_), current(), spare());
      args.substeps = now * config_.substeps_per_sweep();
      state_->kernels->async_sweeps(args);
      if (args.substeps % 2 != 0) rotation_.rotate();
    }
  }

  GridSolverState* state_;
  Launcher* launcher_;
  TilingConfig config_;
  /// The field, and then the windows.
  DeviceCopies arrays_;
  FieldRef field_;
  std::array<StridedArray, 3> buffers_;
  BufferRotation rotation_;
  /// The substeps so far.
  Index substeps_ = 0;
};

}  // namespace

std::unique_ptr<SweepStrategy> make_resident_sweeps(GridSolverState& state,
                                                    const SolveRequirements& needs) {
  return std::make_unique<ResidentSweeps>(state, needs);
}

Index resident_bytes(const GridSolverState& state, const SolveRequirements& needs) {
  const StridedArray& field = state.field.array;
  const StridedArray seen =
      state.must_move(state.field) ? dense_like(field, field.extents, nullptr) : field;
  const bool is_buffer =
      state.subdomain.values_of(seen).strides.x == 1 && !state.config.holds_field;
  return (needs.buffers(state.config) - (is_buffer ? 1 : 0)) * field.bytes();
}

}  // namespace millrace::detail::grid
