#include "pipeline/bindings.hpp"

#include <algorithm>

#include "pipeline/binders.hpp"
#include "pipeline/fault.hpp"
#include "pipeline/slot.hpp"

namespace millrace::detail {
namespace {

thread_local int launches_under_way = 0;

struct Launching {
  Launching() { ++launches_under_way; }
  Launching(const Launching&) = delete;
  Launching& operator=(const Launching&) = delete;
  ~Launching() { --launches_under_way; }
};

/// No index is allowed, but a watched one goes to the array all the same.
Binding holding_nothing(const Use& use) {
  if (use.declaration == nullptr || use.declaration->storage.nesting.type != nullptr) return {};
  const StridedArray& array = use.declaration->storage.array;
  return {.data = array.data, .strides = array.strides};
}

std::vector<Interval> edges_of(const Stage& stage, std::span<const Binding> bindings) {
  std::vector<Index> points;
  for (std::size_t u = 0; u < bindings.size(); ++u) {
    for (int d = 0; d < stage.uses[u].rank; ++d) {
      const Declaration* const declaration = stage.uses[u].declaration;
      const Index origin = declaration != nullptr ? declaration->storage.origin[d] : 0;
      points.insert(points.end(),
                    {bindings[u].box[d].begin + origin, bindings[u].box[d].end + origin});
    }
  }
  std::ranges::sort(points);
  constexpr Index margin = watch_margin;
  std::vector<Interval> edges;
  for (const Index point : points) {
    if (edges.empty() || edges.back().end < point - margin) edges.push_back({point - margin, 0});
    edges.back().end = point + margin;
  }
  return edges;
}

}  // namespace

Bindings::Bindings(std::span<const Stage> stages, const JobPlan& plan, std::byte* memory,
                   Index step, const Load* load)
    : stages_(stages), plan_(&plan), memory_(memory), step_(step) {
  for (const Stage& stage : stages) {
    auto& of_stage = bindings_.emplace_back();
    for (const Use& use : stage.uses) of_stage.push_back(holding_nothing(use));
  }
  for (std::size_t a = 0; a < plan.arrays.size(); ++a) {
    const JobArray& array = plan.arrays[a];
    if (!array.resident) {
      const Slot slot(array, plan.layout.buffers[a], plan.timetable, memory, step);
      for (const Member& member : array.members) {
        const Binding binding = slot.binding(member, range(member.stage));
        if (!binding.box.empty()) bindings_[member.stage][member.use] = binding;
      }
      continue;
    }
    for (const Member& member : array.members) {
      // A single stage may use all of it, as in place. Lags hold only for what was declared.
      const StridedArray& own = member.pattern.array;
      const Box box =
          stages.size() == 1 ? own.bounds() : member.pattern.footprint(range(member.stage));
      if (box.empty()) continue;
      bindings_[member.stage][member.use] = {
          .box = box, .data = own.section(box).data, .strides = own.strides};
    }
  }
  if (load != nullptr) load->bind(bindings_.front());
  Index offset = plan.layout.first_fault;
  for (auto& of_stage : bindings_) {
    for (int use = 0; Binding & binding : of_stage) {
      binding.tag = tag_of(use++);
      binding.fault = reinterpret_cast<Fault*>(memory + offset);
      offset += plan.layout.fault_stride;
    }
  }
}

void Bindings::launch(int stage, std::span<Watch> watches) const {
  const Timetable& timetable = plan_->timetable;
  const std::vector<Interval> edges =
      watches.empty() ? std::vector<Interval>() : edges_of(stages_[stage], bindings_[stage]);
  std::uint32_t tags = 0;
  for (const Binding& binding : bindings_[stage]) tags |= static_cast<std::uint32_t>(binding.tag);
  const Launching launching;
  Rebinder rebinder(stages_[stage].captured, bindings_[stage]);
  stages_[stage].loop->launch(rebinder,
                              {.range = stages_[stage].only_final ? Box::none() : range(stage),
                               .scratch = memory_ + plan_->layout.scratch_offsets[stage],
                               .number = step_ - timetable.first_step(stage),
                               .last = timetable.range(stage, step_ + 1, timetable.steps()).empty(),
                               .watches = watches,
                               .tags = Assigned{tags},
                               .edges = edges});
}

bool Bindings::is_launching() { return launches_under_way > 0; }

std::optional<AccessError> Bindings::error(int stage, const std::byte* faults, Index stride) const {
  const Stage& own = stages_[stage];
  for (std::size_t u = 0; u < own.uses.size(); ++u, faults += stride) {
    const Fault& fault = *reinterpret_cast<const Fault*>(faults);
    if (fault.raised != 0)
      return access_error(own, own.uses[u], fault, range(stage), bindings_[stage][u]);
  }
  return std::nullopt;
}

void report_progress(const Options& options, std::span<const Stage> stages,
                     const Timetable& timetable, Index step) {
  if (!options.progress) return;
  Progress progress{.label = stages.front().label};
  for (int s = 0; s < std::ssize(stages); ++s) {
    progress.done += timetable.range(s, 0, step + 1).volume();
    progress.total += stages[s].iterations.box.volume();
  }
  options.progress(progress);
}

void deliver_results(std::span<const Stage> stages, const Layout& layout, std::byte* memory) {
  for (std::size_t s = 0; s < stages.size(); ++s) {
    stages[s].loop->deliver(memory + layout.scratch_offsets[s]);
  }
}

}  // namespace millrace::detail
