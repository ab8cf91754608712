#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <millrace/core/error.hpp>
#include <millrace/solvers/driver.hpp>
#include <millrace/solvers/grid/detail/engine.hpp>

#include "core/text.hpp"
#include "solvers/grid/residence.hpp"
#include "solvers/grid/sweeper.hpp"

namespace millrace::detail::grid {
namespace {

/// A grid as the driver sees it.
class GridIteration final : public Iterative {
 public:
  /// `own_measure`, if set, stands in for `measure`.
  GridIteration(Sweeper& sweeper, const Instance& instance, Measure measure,
                std::function<double()> own_measure)
      : sweeper_(&sweeper),
        instance_(&instance),
        measure_(measure),
        own_measure_(std::move(own_measure)) {}

  [[nodiscard]] Traits traits(Schedule schedule) const override {
    const Domain& domain = sweeper_->setting().domain;
    const Index pass = sweeper_->sweeps_per_pass(schedule);
    // A check takes about as long as a plain sweep, and tiles are up to 8 times as fast.
    const Index gain = sweeper_->setting().in_order ? 2 : std::min<Index>(pass, 8);
    return {.measure_sweeps = measures_change(),
            .sweeps_per_pass = pass,
            .check_cost = 1.25 * static_cast<double>(gain),
            .transient = std::max({domain.z.extent, domain.y.extent, domain.x.extent}),
            .may_stall = !own_measure_ && !measures_change()};
  }

  void advance(Index sweeps, Schedule schedule) override { sweeper_->advance(sweeps, schedule); }
  void wait() override { instance_->fence(); }
  void save() override { sweeper_->copies().save(); }
  void restore() override { sweeper_->copies().restore(); }

  [[nodiscard]] double measure() override {
    if (own_measure_) return own_measure_();
    if (measures_change()) {
      const Tally changes = sweeper_->measured_sweep();
      const bool is_largest = measure_ == Measure::largest_change && !std::isnan(changes.sum);
      return is_largest ? changes.largest : changes.sum;
    }
    const double norm = sweeper_->residual_norm(sweeper_->copies().current());
    if (measure_ == Measure::residual || norm == 0) return norm;
    if (unit_ == 0) unit_ = sweeper_->norm_at_zero();
    if (unit_ == 0 || !std::isfinite(unit_)) unit_ = norm;
    return norm / unit_;
  }

 private:
  [[nodiscard]] bool measures_change() const {
    return !own_measure_ &&
           (measure_ == Measure::largest_change || measure_ == Measure::summed_change);
  }

  Sweeper* sweeper_;
  const Instance* instance_;
  Measure measure_;
  std::function<double()> own_measure_;
  /// What a relative residual is over; 0 until the first measure.
  double unit_ = 0;
};

Setting setting_of(const Context& context, const Storage& field, const Kind& kind,
                   const GridOptions& options) {
  Setting setting{.domain = domain_of(field, kind, options),
                  .element_bytes = field.array.element_bytes,
                  .is_box = kind.is_box,
                  .colours = kind.ordering == Ordering::red_black,
                  .in_order = kind.ordering == Ordering::natural,
                  .on_host = kind.host_kernels,
                  .concurrency = context.instance.concurrency,
                  .sweeps_per_pass = options.sweeps_per_pass};
  const int rank = field.array.rank;
  for (int d = 0; d < rank; ++d) setting.tile[axis_of(d, rank, kind.left)] = options.tile.at(d);
  return setting;
}

}  // namespace

struct Engine::State {
  Context context;
  Storage field;
  Kind kind;
  bool check_input;
  std::unique_ptr<Kernels> kernels;
  std::unique_ptr<Chores> chores;
  Sweeper sweeper;

  [[nodiscard]] int axis(int d) const { return axis_of(d, field.array.rank, kind.left); }

  /// In units of so many bytes.
  [[nodiscard]] PerAxis<Index> strides_of(const StridedArray& array, Index unit) const {
    PerAxis<Index> strides = {};
    for (int d = 0; d < array.rank; ++d) strides[axis(d)] = array.strides[d] / unit;
    return strides;
  }

  [[nodiscard]] StridedArray array_of(const Values& values) const {
    StridedArray array = field.array;
    array.data = static_cast<std::byte*>(values.data);
    for (int d = 0; d < array.rank; ++d) {
      array.strides[d] = values.strides[axis(d)] * array.element_bytes;
    }
    return array;
  }

  void refuse_strays() const {
    if (!kernels->strayed()) return;
    throw AccessError(fmt::format(
        "the update of {} read a neighbour outside its {} of radius {}; give its Point a larger "
        "radius{}",
        named("field", field.label), kind.is_box ? "box" : "star", kind.radius,
        kind.is_box ? "" : ", or Shape::box"));
  }

  void refuse_flaws() {
    const Index found = sweeper.inspect(sweeper.copies().current()).flaw;
    refuse_strays();
    if (found == Tally::flawless) return;
    const Domain& domain = sweeper.setting().domain;
    const Index number = found / Tally::flaw_kinds;
    const PerAxis<Index> cell{number / domain.x.extent / domain.y.extent,
                              number / domain.x.extent % domain.y.extent, number % domain.x.extent};
    std::vector<Index> indices(field.array.rank);
    for (int d = 0; d < field.array.rank; ++d) indices[d] = cell[axis(d)];
    constexpr std::array complaints{
        "the value is not finite",
        "the value of a neighbour is not finite",
        "the right-hand side or a coefficient is not finite",
        "the conductivity's border differs from its other end, though the field is periodic",
        "the diagonal is zero",
        "the update gives a value that is not finite"};
    throw ArgumentError(fmt::format("at ({}) of {}, {}", fmt::join(indices, ", "),
                                    named("field", field.label),
                                    complaints.at(found % Tally::flaw_kinds)));
  }

  /// If `work` throws, the field is left with its latest sweep.
  void run(bool saves, bool needs_spare, const std::function<void()>& work) {
    Residence residence(context, field, *kernels);
    std::vector<Companion> companions;
    for (const StridedArray& array : residence.companions()) {
      const PerAxis<Index> strides = strides_of(array, 1);
      if (strides.x != array.element_bytes) continue;
      companions.push_back({reinterpret_cast<const char*>(array.data), strides});
    }
    const StridedArray& array = residence.field();
    sweeper.open({array.data, strides_of(array, array.element_bytes)}, companions, saves,
                 needs_spare);
    if (check_input) refuse_flaws();

    const auto finish = [&] {
      sweeper.copies().close();
      context.instance.fence();
      residence.finish();
    };
    try {
      work();
    } catch (const DeviceError&) {
      throw;
    } catch (...) {
      finish();
      throw;
    }
    finish();
    refuse_strays();
  }
};

Engine::Engine(Context context, Storage field, const Kind& kind, const GridOptions& options,
               std::unique_ptr<Kernels> kernels, std::unique_ptr<Chores> chores) {
  Sweeper sweeper(*kernels, *chores, setting_of(context, field, kind, options));
  state_ =
      std::make_unique<State>(State{std::move(context), std::move(field), kind, options.check_input,
                                    std::move(kernels), std::move(chores), std::move(sweeper)});
}

Engine::Engine(Engine&&) noexcept = default;
Engine& Engine::operator=(Engine&&) noexcept = default;
Engine::~Engine() = default;

void Engine::advance(Index sweeps) {
  if (sweeps < 0) throw ArgumentError(fmt::format("cannot advance by {} sweeps", sweeps));
  state_->run(false, false, [&] { state_->sweeper.advance(sweeps, Schedule::tiled); });
}

SolveReport Engine::solve(const SolveOptions& options, const OwnMeasure& measure) {
  validate(options);
  State& state = *state_;
  const auto measure_current = [&] {
    const Values& values = state.sweeper.copies().framed();
    state.context.instance.fence();
    return measure(state.array_of(values));
  };
  GridIteration iteration(state.sweeper, state.context.instance, options.measure,
                          measure ? std::function<double()>(measure_current) : nullptr);
  const bool saves =
      options.schedule != Schedule::plain && options.schedule != Schedule::tiled_norec;
  SolveReport report;
  state.run(saves, options.measure == Measure::relative_residual,
            [&] { report = drive(iteration, options); });
  return report;
}

}  // namespace millrace::detail::grid
