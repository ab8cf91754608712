// Decides which consecutive stages of a chain are fused into one pass over the data.
#include "loops/fusion.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "core/arithmetic.hpp"
#include "engine/plan/cache_planner.hpp"
#include "engine/plan/plan_cache.hpp"
#include "loops/shared_scratch.hpp"
#include "runtime/executor_state.hpp"

namespace millrace::detail {
namespace {

/// A pass with at most this many steps loses only milliseconds per stage, so it is never halved.
constexpr Index few_steps = 256;

/// Whether launches and short copies, rather than the bytes transferred, dominate a pass's time.
bool is_slow(const PlanEstimate& pass) {
  return pass.steps > few_steps && pass.cost > 1.5 * pass.link_bytes;
}

class FusionPartitioner {
 public:
  FusionPartitioner(const ExecutorContext& context, const AnyExecutionSpace& instance,
                    std::span<const Stage> stages)
      : options_(context.options),
        instance_(&instance),
        stages_(stages),
        streaming_before_(count_streaming(context, stages)),
        device_(streaming_before_.back() > 0 ? context.state->device(instance) : nullptr),
        is_resident_(device_ ? residence_on(*device_) : nullptr),
        size_(device_ ? device_size(*device_, instance, stages) : DeviceSize{}) {}

  /// All that the result of `divide` depends on.
  [[nodiscard]] PlanKey key(const std::vector<bool>& begins) const {
    PlanKey key(stages_, is_resident_, options_, size_);
    key.add(instance_->backend, instance_->concurrency);
    for (Index s = 0; s < std::ssize(stages_); ++s)
      key.add(begins[s], any_streams({s, s + 1}), stages_[s].depends_on_row_offsets);
    return key;
  }

  FusedPasses divide(const std::vector<bool>& begins) {
    scratch_ = SharedScratch(stages_, is_resident_);
    check_limit();
    FusedPasses passes;
    for (Index first = 0, end = 1; first < std::ssize(stages_); ++end) {
      if (end == std::ssize(stages_) || begins[end]) {
        divide_run({std::exchange(first, end), end}, passes.list);
      }
    }
    if (device_) keep_scratch_on_device(passes);
    for (const Interval& pass : passes.list) {
      for (Stage& stage : as_pass(pass)) {
        for (WindowUse& use : stage.uses) use.spec = nullptr;
        passes.uses.push_back(std::move(stage.uses));
      }
    }
    return passes;
  }

 private:
  static std::vector<Index> count_streaming(const ExecutorContext& context,
                                            std::span<const Stage> stages) {
    std::vector<Index> before{0};
    for (const Stage& stage : stages) {
      before.push_back(before.back() + (must_stream(context, stage) ? 1 : 0));
    }
    return before;
  }

  [[nodiscard]] bool any_streams(const Interval& some) const {
    return streaming_before_[some.end] > streaming_before_[some.begin];
  }
  [[nodiscard]] std::span<const Stage> part(const Interval& some) const {
    return stages_.subspan(some.begin, some.size());
  }
  [[nodiscard]] std::vector<Stage> as_pass(const Interval& some) const {
    std::vector<Stage> pass(stages_.begin() + some.begin, stages_.begin() + some.end);
    scratch_.adapt(pass, some.begin);
    return pass;
  }

  /// The least memory for a stage alone. It omits structs with mappers, which are sized only later.
  [[nodiscard]] Index minimum(Index stage, Index room) const {
    const Interval alone{stage, stage + 1};
    if (!any_streams(alone) || stages_[stage].depends_on_row_offsets) return 0;
    return minimum_bytes(as_pass(alone), is_resident_, options_, room);
  }

  /// Throws if some stage does not fit the memory limit even alone.
  void check_limit() {
    if (!device_) return;
    const auto largest_minimum = [&](Index room) {
      minima_.clear();
      for (Index s = 0; s < std::ssize(stages_); ++s) minima_.push_back(minimum(s, room));
      return std::ranges::max(minima_);
    };
    Index needed = largest_minimum(limit_for(0, options_, size_));
    if (needed <= limit_for(needed, options_, size_)) return;
    // With more room, range functions are sampled in longer blocks, which may need more memory.
    for (Index tried = 0; tried < needed;) {
      tried = needed;
      needed = std::max(needed, largest_minimum(tried));
    }
    throw limit_error(stages_, needed, limit_for(needed, options_, size_), options_);
  }

  const PlanEstimate& estimate_of(const Interval& some) {
    const auto [entry, is_new] = estimates_.try_emplace({some.begin, some.end});
    if (is_new && any_streams(some) && !stages_[some.begin].depends_on_row_offsets) {
      entry->second = estimate_plan(as_pass(some), is_resident_, options_, size_);
    }
    return entry->second;
  }

  [[nodiscard]] double cost_of(std::span<const Interval> passes) {
    double cost = 0;
    for (const Interval& pass : passes) cost += estimate_of(pass).cost;
    return cost;
  }

  /// Whether these stages would run in place, one after another.
  [[nodiscard]] bool stays_in_place(const Interval& some) const {
    return !any_streams(some) && !may_gain_from_blocking(options_, *instance_, part(some));
  }

  [[nodiscard]] bool fits(const Interval& some) {
    if (!any_streams(some)) {
      return stays_in_place(some) ||
             search_cache_blocking(options_, *instance_, as_pass(some)).has_value();
    }
    // The default limit grows for large layers, as it would for each loop.
    const Index apart = std::reduce(minima_.begin() + some.begin, minima_.begin() + some.end);
    return estimate_of(some).minimum <= limit_for(2 * apart, options_, size_, some.size());
  }

  /// Tries lengths that double, so that the time depends on the pass's length and not the chain's.
  [[nodiscard]] Interval longest_pass(const Interval& rest) {
    const auto fits_length = [&](Index length) { return fits({rest.begin, rest.begin + length}); };
    Index fitting = 1;
    Index tried = std::min<Index>(2, rest.size());
    while (fitting < tried && fits_length(tried)) {
      fitting = std::exchange(tried, std::min(2 * tried, rest.size()));
    }
    const auto fits_more = [&](Index more) { return fits_length(fitting + more - 1); };
    return {rest.begin, rest.begin + fitting + largest_fitting(tried - fitting + 1, fits_more) - 1};
  }

  /// Halves a slow pass for as long as that saves time.
  // NOLINTNEXTLINE(misc-no-recursion): the depth is the logarithm of the number of stages.
  [[nodiscard]] std::vector<Interval> fastest_passes(const Interval& pass) {
    if (pass.size() == 1 || options_.chunk != 0 || !is_slow(estimate_of(pass))) return {pass};
    const Index middle = std::midpoint(pass.begin, pass.end);
    std::vector<Interval> parts = fastest_passes({pass.begin, middle});
    const std::vector<Interval> later = fastest_passes({middle, pass.end});
    // The stages that fuse badly may not meet at the middle, so try to rejoin the parts there.
    const Interval joined{parts.back().begin, later.front().end};
    const bool joins = fits(joined) &&
                       estimate_of(joined).cost <= cost_of(std::array{parts.back(), later.front()});
    if (joins) parts.back() = joined;
    parts.insert(parts.end(), later.begin() + (joins ? 1 : 0), later.end());
    const bool all_fit = std::ranges::all_of(
        parts, [&](const Interval& some) { return some.size() == 1 || fits(some); });
    return all_fit && cost_of(parts) < 0.8 * estimate_of(pass).cost ? parts : std::vector{pass};
  }

  /// Divides a range of stages in which only memory or speed can end a pass.
  void divide_run(const Interval& run, std::vector<Interval>& passes) {
    for (Index first = run.begin; first < run.end; first = passes.back().end) {
      const bool whole = first == run.begin && (run.size() == 1 || fits(run));
      for (const Interval& pass : fastest_passes(whole ? run : longest_pass({first, run.end}))) {
        const Index length = stays_in_place(pass) ? 1 : pass.size();
        for (Index s = pass.begin; s < pass.end; s += length) passes.push_back({s, s + length});
      }
    }
  }

  /// Keeps as many shared scratch arrays on the device as leave the passes room to run well.
  void keep_scratch_on_device(FusedPasses& passes) {
    const std::vector<int> shared = scratch_.shared_by(passes.list);
    const Index limit = as_index(options_.memory_limit);
    const auto has_unknown_size = [](const Stage& stage) {
      return stage.depends_on_row_offsets || std::ranges::any_of(stage.uses, has_structs);
    };
    if (shared.empty() || (limit != 0 && std::ranges::any_of(stages_, has_unknown_size))) return;
    const double cost_without = limit != 0 ? cost_of(passes.list) : 0;
    const auto can_keep = [&](Index count) {
      const Index bytes = scratch_.keep_on_device(std::span(shared).first(count));
      if (limit == 0) return bytes <= size_.spare_bytes / 2;
      if (bytes >= limit) return false;
      options_.memory_limit = limit - bytes;
      estimates_.clear();
      const auto slows = [&](const Interval& pass) { return is_slow(estimate_of(pass)); };
      const auto is_too_large = [&](const Interval& pass) {
        return estimate_of(pass).minimum > limit - bytes;
      };
      return std::ranges::none_of(passes.list, is_too_large) &&
             (std::ranges::none_of(passes.list, slows) || cost_of(passes.list) <= cost_without);
    };
    const Index all = std::ssize(shared);
    const Index count =
        can_keep(all) ? all
                      : largest_fitting(all + 1, [&](Index n) { return can_keep(n - 1); }) - 1;
    passes.kept_bytes = scratch_.keep_on_device(std::span(shared).first(count));
    passes.kept_scratch = scratch_.kept_groups();
  }

  Options options_;
  const AnyExecutionSpace* instance_;
  std::span<const Stage> stages_;
  /// For each stage and for the end, how many stages before it stream.
  std::vector<Index> streaming_before_;
  /// Null if nothing streams.
  std::shared_ptr<Device> device_;
  IsResident is_resident_;
  DeviceSize size_;
  SharedScratch scratch_{{}, nullptr};
  /// The least memory that each stage needs alone.
  std::vector<Index> minima_;
  std::map<std::pair<Index, Index>, PlanEstimate> estimates_;
};

}  // namespace

FusedPasses partition_into_passes(const ExecutorContext& context, const AnyExecutionSpace& instance,
                                  std::span<const Stage> stages, const std::vector<bool>& begins) {
  FusionPartitioner partitioner(context, instance, stages);
  return cached<FusedPasses>(partitioner.key(begins), [&] { return partitioner.divide(begins); });
}

PlacementCheck check_placement(const ExecutorContext& context, const Stage& stage) {
  PlacementCheck placement(*stage.loop, &context);
  for (const WindowUse& use : stage.uses) placement.add(use);
  return placement;
}

bool must_stream(const ExecutorContext& context, const Stage& stage) {
  return check_placement(context, stage).must_stream() && !stage.iterations.box.empty();
}

}  // namespace millrace::detail
