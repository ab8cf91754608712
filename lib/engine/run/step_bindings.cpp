// Points a job's windows at the memory of one step, and launches the stages.
#include "engine/run/step_bindings.hpp"

#include <algorithm>
#include <climits>

#include "engine/access/window_visitors.hpp"
#include "engine/run/access_errors.hpp"
#include "engine/run/slot.hpp"

namespace millrace::detail {
namespace {

thread_local int launch_depth = 0;

struct LaunchScope {
  LaunchScope() { ++launch_depth; }
  LaunchScope(const LaunchScope&) = delete;
  LaunchScope& operator=(const LaunchScope&) = delete;
  ~LaunchScope() { --launch_depth; }
};

/// A binding that allows no index. It keeps the array's address, since an access with a deferred
/// check goes ahead even if it is out of bounds.
Binding empty_binding(const WindowUse& use) {
  if (use.spec == nullptr || use.spec->storage.nesting.type != nullptr) return {};
  const StridedArray& array = use.spec->storage.array;
  return {.data = array.data, .strides = array.strides};
}

/// The sorted, merged ranges of indices that lie near the edge of any of the stage's windows.
std::vector<Interval> edges_of(const Stage& stage, std::span<const Binding> bindings) {
  std::vector<Index> points;
  for (std::size_t u = 0; u < bindings.size(); ++u) {
    for (int d = 0; d < stage.uses[u].rank; ++d) {
      const WindowSpec* const spec = stage.uses[u].spec;
      const Index origin = spec != nullptr ? spec->storage.origin[d] : 0;
      points.insert(points.end(),
                    {bindings[u].box[d].begin + origin, bindings[u].box[d].end + origin});
    }
  }
  std::ranges::sort(points);
  constexpr Index margin = edge_margin;
  std::vector<Interval> edges;
  for (const Index point : points) {
    if (edges.empty() || edges.back().end < point - margin) edges.push_back({point - margin, 0});
    edges.back().end = point + margin;
  }
  return edges;
}

/// Whether the stage meets the conditions of `Indexing::branch_free`. A View would lose its
/// redirects in that kernel, and a struct with a mapper needs a real element as its dummy.
bool allows_branch_free(const Stage& stage, std::span<const Binding> bindings) {
  if (!stage.views.empty()) return false;
  for (std::size_t u = 0; u < bindings.size(); ++u) {
    const WindowUse& use = stage.captured[u];
    const Binding& binding = bindings[u];
    if (use.rank == 0 || use.rank > most_branch_free_rank || has_structs(use)) return false;
    double farthest = 0;
    for (int d = 0; d < use.rank; ++d) {
      if (binding.wrapped[d] > 0) return false;
      const Index origin = use.spec != nullptr ? use.spec->storage.origin[d] : 0;
      const Index index = std::abs(origin) + std::max(-binding.box[d].begin, binding.box[d].end);
      const Index stride = std::abs(binding.strides[d]) / static_cast<Index>(use.element_bytes);
      farthest += static_cast<double>(index) * static_cast<double>(std::max<Index>(stride, 1));
    }
    if (farthest > INT_MAX) return false;
  }
  return true;
}

}  // namespace

StepBindings::StepBindings(std::span<const Stage> stages, const JobPlan& plan, std::byte* memory,
                           Index step, const NestedChunk* nested)
    : stages_(stages), plan_(&plan), memory_(memory), step_(step) {
  for (const Stage& stage : stages) {
    auto& of_stage = bindings_.emplace_back();
    for (const WindowUse& use : stage.uses) of_stage.push_back(empty_binding(use));
  }
  for (const AliasGroup& group : plan.groups) {
    if (!group.resident) {
      const Slot slot(plan, group, memory, step);
      for (const StageAccess& member : group.members) {
        const Binding binding = slot.binding(member, range(member.stage));
        if (!binding.box.empty()) bindings_[member.stage][member.use] = binding;
      }
      continue;
    }
    for (const StageAccess& member : group.members) {
      // A single stage may use the whole array, as it could in place. Fused stages may not, because
      // their lags cover only the accesses that they declare.
      const StridedArray& own = member.pattern.array;
      const Box box =
          stages.size() == 1 ? own.bounds() : member.pattern.footprint(range(member.stage));
      if (box.empty()) continue;
      bindings_[member.stage][member.use] = {
          .box = box, .data = own.section(box).data, .strides = own.strides};
    }
  }
  if (nested != nullptr) nested->bind(bindings_.front());
  Index offset = plan.layout.first_fault;
  for (auto& of_stage : bindings_) {
    for (int use = 0; Binding & binding : of_stage) {
      binding.tag = tag_of(use++);
      binding.fault = reinterpret_cast<BoundsFault*>(memory + offset);
      offset += plan.layout.fault_stride;
    }
  }
}

void StepBindings::launch(int stage, std::span<DeferredCheckResult> checks) const {
  const StageSchedule& schedule = plan_->schedule;
  const std::vector<Interval> edges =
      checks.empty() ? std::vector<Interval>() : edges_of(stages_[stage], bindings_[stage]);
  std::uint32_t tags = 0;
  for (const Binding& binding : bindings_[stage]) tags |= static_cast<std::uint32_t>(binding.tag);
  const LaunchScope scope;
  WindowRebinder rebinder(stages_[stage].captured, bindings_[stage]);
  stages_[stage].loop->launch(
      rebinder, {.range = stages_[stage].only_final ? Box::none() : range(stage),
                 .storage = memory_ + plan_->layout.reduction_offsets[stage],
                 .number = step_ - schedule.first_step(stage),
                 .last = schedule.range(stage, step_ + 1, schedule.steps()).empty(),
                 .check_results = checks,
                 .tags = AssignedWindows{tags},
                 .edges = edges,
                 .is_branch_free = allows_branch_free(stages_[stage], bindings_[stage])});
}

bool StepBindings::is_launching() { return launch_depth > 0; }

std::optional<AccessError> StepBindings::error(int stage, const std::byte* faults,
                                               Index stride) const {
  const Stage& own = stages_[stage];
  for (std::size_t u = 0; u < own.uses.size(); ++u, faults += stride) {
    const BoundsFault& fault = *reinterpret_cast<const BoundsFault*>(faults);
    if (fault.raised != 0 || fault.narrow.raised != 0)
      return access_error(own, own.uses[u], fault, range(stage), bindings_[stage][u]);
  }
  return std::nullopt;
}

void report_progress(const Options& options, std::span<const Stage> stages,
                     const StageSchedule& schedule, Index step) {
  if (!options.progress) return;
  Progress progress{.label = stages.front().label};
  for (int s = 0; s < std::ssize(stages); ++s) {
    progress.done += schedule.range(s, 0, step + 1).volume();
    progress.total += stages[s].iterations.box.volume();
  }
  options.progress(progress);
}

void deliver_results(std::span<const Stage> stages, const BufferLayout& layout, std::byte* memory) {
  for (std::size_t s = 0; s < stages.size(); ++s) {
    stages[s].loop->deliver(memory + layout.reduction_offsets[s]);
  }
}

}  // namespace millrace::detail
