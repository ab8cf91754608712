// Corrects a field by multigrid cycles. Each starts from the field's true residual, so neither the
// hierarchy's precision nor its coefficients can affect the solution.
#include "solvers/grid/multigrid/multigrid_cycles.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "runtime/executor_state.hpp"
#include "solvers/grid/iteration.hpp"
#include "solvers/grid/multigrid/vector_steps.hpp"

namespace millrace::detail::grid {
namespace {

SolveRequirements field_in_place() {
  return {.schedule = Schedule::plain, .whole_field = true, .in_place = true};
}

class MultigridCycles final : public SweepStrategy {
 public:
  MultigridCycles(GridSolverState& state, Schedule schedule)
      : state_(&state),
        hierarchy_(state.hierarchy.get()),
        resident_(open_strategy(state, field_in_place())),
        steps_(state.context, state.subdomain.grid, *hierarchy_),
        kind_{.has_tiles = schedule != Schedule::plain},
        count_(static_cast<double>(state.subdomain.grid.unknown_count())) {}

  void begin() override {
    const StridedArray field = resident_->with_ghosts();
    field_ = cells_of(state_->subdomain, field);
    hierarchy_->update(coefficients());
    // An update with arrays may have overwritten `rhs`.
    is_current_ = is_current_ && hierarchy_->is_constant();
    if (!hierarchy_->is_singular()) return;
    // A field that has the mean 0 within rounding keeps its bits, so that a solve can resume.
    const VectorSteps::FieldStats stats = steps_.stats_of(field_);
    if (const double mean = stats.sum / count_; std::abs(mean) > 4 * epsilon() * stats.largest) {
      steps_.combine(field_, 1, {}, 0, -mean);
      is_current_ = false;
    }
  }

  [[nodiscard]] CostHints cost_hints(Schedule /*schedule*/) const override { return {}; }

  void advance(Index cycles, Schedule /*schedule*/) override {
    for (; cycles > 0; --cycles) {
      Hierarchy::Addition addition;
      const bool is_plain_sum = !measures_steps_ && !field_.is_float &&
                                !hierarchy_->is_singular() &&
                                hierarchy_->vectors().direction == nullptr;
      const auto step = next_step(is_plain_sum ? &addition : nullptr);
      largest_change_ = HUGE_VAL;
      if (!step) return;
      if (measures_steps_) {
        largest_change_ = steps_.take_measured_step(field_, *step).largest;
      } else if (!addition.is_done) {
        steps_.take_step(field_, *step);
      }
    }
  }

  void wait() override { resident_->wait(); }

  [[nodiscard]] CellStats measure(Diagnostic diagnostic, double scale) override {
    if (diagnostic == Diagnostic::changes) {
      const auto step = next_step();
      if (!step) return {.largest = residual_.norm, .sum = residual_.norm};
      const VectorSteps::FieldStats changes = steps_.take_measured_step(field_, *step);
      largest_change_ = changes.largest;
      return {.largest = changes.largest, .sum = changes.sum};
    }
    // With numbers for a and c, bad input shows in the first residual, which the solve needs
    // anyway.
    if (diagnostic == Diagnostic::input_errors && has_regular_diagonal() &&
        std::isfinite(residual().norm))
      return {};
    // A norm stands in for the largest term, which only tells whether the square is in range.
    const std::optional<double> norm = scale == 1 ? norm_from_residual(diagnostic) : std::nullopt;
    if (!norm) return resident_->measure(diagnostic, scale);
    return {.largest = *norm, .sum = *norm * *norm};
  }

  // The driver checks after each cycle, and so never goes back.
  void save() override {}
  void restore() override {}

  [[nodiscard]] bool has_stalled(std::span<const Check> history, bool is_scaled) override {
    const auto has_halved_within = [&](std::size_t checks) {
      if (history.size() <= checks) return true;
      const auto least = [](std::span<const Check> some) {
        return std::ranges::min(some, {}, &Check::measure).measure;
      };
      return least(history.last(checks)) < least(history.first(history.size() - checks)) / 2;
    };
    measures_steps_ = !has_halved_within(1);
    if (has_halved_within(2)) return false;
    // Along thin conductors, the residual may need as many cycles to fall as they have cells.
    const Domain& grid = state_->subdomain.grid;
    const int side = std::max({grid.z.extent, grid.y.extent, grid.x.extent});
    if (!has_halved_within(std::clamp(side, 100, 2000))) return true;
    // Under a residual that is all rounding, the error may still be falling.
    const double settled = std::max(1e-9, 16 * epsilon());
    if (has_halved_within(12) && largest_change_ > settled * steps_.stats_of(field_).largest)
      return false;
    // Rounding the exact solution would leave about a quarter of these residuals.
    const auto norm = [&](Diagnostic terms) { return global_norm(*state_, *resident_, terms); };
    return is_scaled ? norm(Diagnostic::scaled_residual) <= 2 * epsilon() * norm(Diagnostic::field)
                     : residual().norm <= 2 * epsilon() * norm(Diagnostic::diagonal_times_field);
  }

  [[nodiscard]] StridedArray with_ghosts() override { return resident_->with_ghosts(); }
  void close() override { resident_->close(); }

 private:
  /// The field's residual, which the hierarchy's `rhs` holds times `scale`.
  struct Residual {
    double scale = 1;
    double norm = 0;
    bool is_of_zeros = false;
    /// The norm of the residual over a diagonal that varies, if its square was in range.
    std::optional<double> scaled_norm = std::nullopt;
  };

  [[nodiscard]] double epsilon() const {
    return field_.is_float ? std::numeric_limits<float>::epsilon()
                           : std::numeric_limits<double>::epsilon();
  }

  /// Whether the diagonal is one number, which the field's type can hold.
  [[nodiscard]] bool has_regular_diagonal() const {
    const double diagonal = hierarchy_->unit();
    return hierarchy_->is_constant() && (state_->config.element_bytes == sizeof(float)
                                             ? std::isnormal(static_cast<float>(diagonal))
                                             : std::isnormal(diagonal));
  }

  /// The update holds a window for each of f, c and a that is an array, in this order.
  [[nodiscard]] Coefficients coefficients() const {
    std::size_t windows = state_->windows().size();
    const auto term = [&](const std::optional<double>& number) {
      return number ? AnyCells{.number = *number}
                    : cells_of(state_->subdomain, state_->windows().placed(--windows));
    };
    const MultigridSpec& spec = state_->info.multigrid.value();  // NOLINT(*-optional-access)
    const AnyCells a = term(spec.a);
    return {.a = a, .c = term(spec.c)};
  }

  const Residual& residual() {
    if (is_current_) return residual_;
    is_current_ = true;
    // The last norm predicts a scale with which floats hold the residual, and doubles its square.
    if (!store_residual(residual_.norm)) {
      const double norm = global_norm(*state_, *resident_, Diagnostic::residual);
      residual_ = {.norm = norm};
      if (norm != 0 && std::isfinite(norm)) std::ignore = store_residual(norm);
    }
    return residual_;
  }

  /// The norm of a diagnostic, if the residual gives it. The next cycle needs that anyway.
  [[nodiscard]] std::optional<double> norm_from_residual(Diagnostic diagnostic) {
    // The residual of a field of zeros is the right-hand side.
    const bool is_of_zeros = is_current_ && residual_.is_of_zeros;
    if (diagnostic == Diagnostic::residual ||
        (diagnostic == Diagnostic::right_hand_side && is_of_zeros))
      return residual().norm;
    if (diagnostic == Diagnostic::scaled_residual ||
        (diagnostic == Diagnostic::scaled_right_hand_side && is_of_zeros))
      return residual().scaled_norm;
    return std::nullopt;
  }

  /// Returns whether the residual's norm is near enough to `expected`.
  [[nodiscard]] bool store_residual(double expected) {
    const double scale = inverse_power_of_two(expected);
    const Hierarchy::Vectors vectors = hierarchy_->vectors();
    state_->launcher().store_residual(state_->config, resident_->resident_values(),
                                      {{vectors.rhs, vectors.strides}, vectors.is_float, scale});
    wait();
    const CellStats squares = state_->launcher().take_stats(Diagnostic::residual);
    residual_ = {scale, std::sqrt(squares.sum) / scale, squares.largest == 0};
    if (squares.scaled_sum > 1e-200 && squares.scaled_sum < 1e200)
      residual_.scaled_norm = std::sqrt(squares.scaled_sum) / scale;
    return squares.sum > 1e-30 && squares.sum < 1e30;
  }

  /// Runs a cycle. The result is empty if the residual is zero or not finite.
  [[nodiscard]] std::optional<FieldStep> next_step(Hierarchy::Addition* addition = nullptr) {
    const Residual now = residual();
    if (now.norm == 0 || !std::isfinite(now.norm)) return std::nullopt;
    is_current_ = false;
    // No field can change the mean of a singular problem's residual.
    if (hierarchy_->is_singular()) steps_.shift_rhs(-steps_.rhs_sum() / count_);
    void* const direction = hierarchy_->vectors().direction;
    // An earlier call may have left values that are not finite.
    if (direction != nullptr && energy_ == 0) steps_.combine(steps_.cells(direction), 0, {}, 0, 0);
    const double length = 1 / now.scale / hierarchy_->unit();
    if (addition != nullptr)
      *addition = {reinterpret_cast<double*>(field_.data), field_.element_strides(), length};
    hierarchy_->run_cycle(kind_, addition);
    FieldStep step = direction != nullptr ? conjugate_step() : FieldStep{.length = 1};
    step.length *= length;
    if (hierarchy_->is_singular()) step.shift = -steps_.sum_after(field_, step) / count_;
    return step;
  }

  /// Makes the correction conjugate to the previous direction, and finds the best step along it.
  /// This flexible form needs neither a symmetric cycle nor a recursive residual.
  [[nodiscard]] FieldStep conjugate_step() {
    const Hierarchy::Products products = hierarchy_->products();
    double beta = energy_ != 0 ? -products.p_az / energy_ : 0;
    // If the two directions are nearly parallel, rounding decides their difference.
    if (!(1 + (beta * products.p_az / products.z_az) > 1e-4)) beta = 0;
    energy_ = products.z_az + (beta * products.p_az);
    if (energy_ == 0) return {};
    return {.length = (products.z_r + (beta * products.p_r)) / energy_, .beta = beta};
  }

  GridSolverState* state_;
  Hierarchy* hierarchy_;
  /// It holds the field, and computes all measures but the residual.
  std::unique_ptr<SweepStrategy> resident_;
  VectorSteps steps_;
  CycleKind kind_;
  double count_;
  /// The field in the execution space's memory.
  AnyCells field_;
  /// Before the first residual, its norm is a guess.
  Residual residual_{.norm = 1};
  bool is_current_ = false;
  /// Once a solve slows down, each cycle notes how much it has changed the field.
  bool measures_steps_ = false;
  double largest_change_ = HUGE_VAL;
  /// p·A p for the previous direction p, or 0 if there is none.
  double energy_ = 0;
};

FineGrid fine_grid_of(const GridSolverState& state) {
  // NOLINTNEXTLINE(*-optional-access)
  return fine_grid_of(state.context, state.subdomain, state.info.multigrid.value());
}

GridPlan plan_with_levels(GridSolverState& state, Index level_bytes) {
  GridPlan plan = plan_call(state, field_in_place());
  plan.device_bytes += level_bytes;
  check_memory_limit(state.context, state.field, static_cast<Index>(plan.device_bytes));
  return plan;
}

}  // namespace

GridPlan plan_multigrid(GridSolverState& state) {
  return plan_with_levels(state, hierarchy_bytes(fine_grid_of(state)));
}

std::unique_ptr<SweepStrategy> open_multigrid(GridSolverState& state, Schedule schedule) {
  if (!state.hierarchy) {
    const FineGrid fine = fine_grid_of(state);
    const Index bytes = hierarchy_bytes(fine);
    const GridPlan plan = plan_with_levels(state, bytes);
    state.hierarchy = make_hierarchy(state.context, fine, state.level_memory, bytes);
    if (!shares_memory(state.context))
      state.context.state->record({.peak_bytes = plan.device_bytes});
  }
  return std::make_unique<MultigridCycles>(state, schedule);
}

}  // namespace millrace::detail::grid
