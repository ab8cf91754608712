// Finds a chunk size that fits the memory limit, for a loop over structs with mappers.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <millrace/core/detail/text.hpp>
#include <ranges>

#include "engine/nested/nested_chunk.hpp"

namespace millrace::detail {
namespace {

/// The host lays out one chunk while a second is transferred and a third is computed.
constexpr int default_depth = 3;
/// The fixed cost of a step, as the bytes that could be transferred in the same time.
constexpr double step_cost = 256 << 10U;
constexpr Index sample_layers = 64;

/// The loop index that the outermost moving dimension of a window follows.
int split_for(std::span<const NestedUse> uses) {
  for (const NestedUse& nested : uses) {
    const auto order = nested.pattern.array.fastest_first();
    for (const int d : order | std::views::reverse) {
      const DimAccess& dim = nested.pattern.dims[d];
      if (dim.follows(dim.loop_index) && nested.pattern.array.extents[d] > 1) return dim.loop_index;
    }
  }
  return 0;
}

struct NestedPlanner {
  std::span<const Stage> stages;
  std::vector<NestedUse> uses;
  const IsResident* is_resident;
  const Options* options;
  DeviceSize size;
  Device* device;
  int split = split_for(uses);
  Index limit = limit_for(0, *options, size);
  Index worst_layer = 0;

  JobPlan plan() {
    const Index least_chunk = std::max<Index>(options->chunk, 1);
    const int least_depth = std::max(options->buffers, 1);
    const Index wanted = options->chunk != 0 ? options->chunk : ideal_chunk();
    int depth = options->buffers != 0 ? options->buffers : default_depth;
    bool knows_minimum = false;
    for (Index chunk = wanted;;) {
      JobPlan plan = plain_plan(chunk, depth);
      const Index needed = measure(plan);
      if (needed <= limit) {
        // If one large struct sets the size of the slots, fewer slots allow far fewer steps.
        const bool underused =
            chunk < wanted / 8 &&
            plan.nested.total_bytes / plan.schedule.steps() < plan.nested.slot_bytes / 8;
        if (!underused || depth == least_depth) return plan;
        --depth;
        chunk = wanted;
        continue;
      }
      if (chunk > least_chunk) {
        const double share =
            std::min(0.75, 0.9 * static_cast<double>(limit) / static_cast<double>(needed));
        chunk = std::max(least_chunk, static_cast<Index>(static_cast<double>(chunk) * share));
        continue;
      }
      chunk = wanted;
      if (!std::exchange(knows_minimum, true)) {
        const JobPlan least = plain_plan(least_chunk, least_depth);
        const Index minimum =
            bytes_with(least, largest_step(least.schedule, {0, least.schedule.steps()}, 0));
        const Index before = std::exchange(limit, limit_for(minimum, *options, size));
        if (minimum > limit) throw limit_error(stages, minimum, limit, *options);
        if (limit > before) continue;
      }
      if (depth-- == least_depth) throw limit_error(stages, needed, limit, *options);
    }
  }

 private:
  /// The plan for the loop's other windows alone.
  [[nodiscard]] JobPlan plain_plan(Index chunk, int depth) const {
    return make_plan(stages, *is_resident, {.memory_limit = huge, .chunk = chunk, .buffers = depth},
                     size, split);
  }

  static Index bytes_with(const JobPlan& plan, Index slot_bytes) {
    return round_up(plan.layout.bytes, allocation_alignment) + (plan.depth * slot_bytes);
  }

  Index ideal_chunk() {
    const StageSchedule sample = plain_plan(sample_layers, 1).schedule;
    const auto each =
        static_cast<double>(NestedChunk(uses, sample.range(0, 0, 1), *device).bytes() + 1) /
        static_cast<double>(sample.chunk());
    const auto length = static_cast<double>(sample.length());
    const auto balanced = static_cast<Index>(std::sqrt(length * step_cost / each));
    const bool moves = std::ranges::any_of(uses, [&](const NestedUse& nested) {
      return std::ranges::any_of(nested.pattern.dims,
                                 [&](const DimAccess& dim) { return dim.follows(split); });
    });
    const Index plain = plain_plan(0, 0).schedule.chunk();
    return moves ? std::clamp<Index>(balanced, 1, plain) : plain;
  }

  /// Completes `plan`, and returns the memory it needs. Stops at the first step that does not fit.
  Index measure(JobPlan& plan) {
    const StageSchedule& schedule = plan.schedule;
    NestedSlots slots{.uses = uses, .offset = bytes_with(plan, 0)};
    // The step that did not fit last time is the most likely to fail again.
    const Index first = worst_layer / schedule.chunk();
    for (Index tried = 0; tried < schedule.steps(); ++tried) {
      const Index step = (first + tried) % schedule.steps();
      NestedChunk nested(uses, schedule.range(0, step, step + 1), *device);
      slots.slot_bytes = std::max(slots.slot_bytes, nested.bytes());
      slots.total_bytes += nested.bytes();
      if (bytes_with(plan, slots.slot_bytes) > limit) {
        worst_layer = step * schedule.chunk();
        return bytes_with(plan, slots.slot_bytes);
      }
      for (const AliasGroup& group : plan.groups) {
        if (const auto label = group.resident ? std::nullopt : nested.conflict_with(group)) {
          throw ArgumentError(fmt::format(
              "{} shares memory with \"{}\" in {}, and one of them is written; reach it in one "
              "way only, or hold it in a DataRegion",
              named("window", group.label), *label, named("loop", stages.front().label)));
        }
      }
    }
    plan.layout.bytes = bytes_with(plan, slots.slot_bytes);
    plan.memory_limit = static_cast<std::size_t>(limit);
    plan.nested = std::move(slots);
    return plan.layout.bytes;
  }

  /// The bytes of the largest of `steps`, or `known` if that is larger. No step needs more than a
  /// range that contains it, which prunes the search if sizes are uneven or everything is linked.
  // NOLINTNEXTLINE(misc-no-recursion): each level has a 64th of the steps.
  Index largest_step(const StageSchedule& schedule, Interval steps, Index known) {
    const Index bytes =
        NestedChunk(uses, schedule.range(0, steps.begin, steps.end), *device).bytes();
    if (steps.size() <= 1) return std::max(known, bytes);
    const Index part = ceil_div(steps.size(), 64);
    for (Index first = steps.begin; first < steps.end && known < bytes; first += part) {
      known = largest_step(schedule, {first, std::min(first + part, steps.end)}, known);
    }
    return known;
  }
};

}  // namespace

JobPlan plan_nested(std::span<const Stage> stages, std::vector<NestedUse> uses,
                    const IsResident& is_resident, const Options& options, const DeviceSize& size,
                    Device& device) {
  return NestedPlanner{stages, std::move(uses), &is_resident, &options, size, &device}.plan();
}

}  // namespace millrace::detail
