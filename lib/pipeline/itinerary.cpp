// Groups a sequence of loops into passes, and runs each streamed, cache-blocked or in place.
#include "pipeline/itinerary.hpp"

#include <algorithm>
#include <millrace/core/detail/text.hpp>

#include "pipeline/binders.hpp"
#include "pipeline/direct.hpp"
#include "pipeline/plain_access.hpp"
#include "pipeline/shared_scratch.hpp"
#include "pipeline/sweep_planner.hpp"
#include "pipeline/uniform_scratch.hpp"
#include "runtime/executor_state.hpp"

namespace millrace::detail {
namespace {

bool is_written(const Use& use) { return use.is_bound() && use.direction != Direction::to; }

/// Whether one of the `earlier` stages may write the CRS row offsets needed to plan `stage`.
bool may_write_row_offsets(std::span<const Stage> earlier, const Stage& stage) {
  for (const StridedArray& offsets : offsets_of(stage)) {
    const auto writes_them = [&](const Use& use) {
      return is_written(use) && may_overlap(use.declaration->storage.array, offsets);
    };
    for (const Stage& writer : earlier) {
      if (std::ranges::any_of(writer.uses, writes_them)) return true;
    }
  }
  return false;
}

/// Whether a stage cannot be fused with any other.
bool cannot_fuse(const Stage& stage, bool in_place) {
  // Its windows do not tell what it touches: it has none, or has pointers that may lead anywhere.
  return std::ranges::none_of(stage.uses, &Use::is_bound) || stage.holds_plain_memory ||
         std::ranges::any_of(stage.uses, has_structs) || stage.has_late_offsets ||
         // The result of a reduction without iterations is left to Kokkos.
         (stage.loop->kind().has_result && stage.loop->iterations().box.empty()) ||
         // On a CPU, the teams of one chunk of a league would all go to the same thread.
         (stage.iterations.league && in_place);
}

bool needs_mapping(const Context& executor, std::span<const Stage> stages) {
  bool any = false;
  for (const Stage& stage : stages) any = survey_of(executor, stage).must_lodge() || any;
  return any;
}

void run_stage_in_place(const Context& executor, const Stage& stage) {
  if (stage.uses.empty()) return run_directly(&executor, *stage.loop, nullptr, false);
  std::vector<Binding> bindings;
  bindings.reserve(stage.uses.size());
  for (const Use& use : stage.uses) bindings.push_back({.declaration = use.declaration});
  Rebinder rebinder(stage.captured, bindings);
  run_directly(&executor, *stage.loop, &rebinder, survey_of(executor, stage).all_narrow());
}

}  // namespace

Itinerary::Itinerary(Context executor, std::span<const Loop* const> loops, Purpose mode)
    : executor_(std::move(executor)), mode_(mode) {
  std::vector<bool> begins;
  bool ended = true;
  for (const Loop* loop : loops) {
    ended = ended || loop == nullptr;
    if (loop == nullptr) continue;
    if (stages_.empty()) instance_ = loop->instance();
    if (!loop->runs_on(instance_)) {
      throw ArgumentError(named("loop", loop->label()) +
                          " runs on another instance than the first stage of its chain; make all "
                          "their policies with one instance, the executor's if there is a count");
    }
    std::ignore = loop->destinations();  // It checks them.
    Stage stage = stage_of(*loop);
    stage.has_late_offsets = may_write_row_offsets(stages_, stage);
    stage.holds_plain_memory = loops.size() > 1 && holds_plain_memory(executor_, *loop);
    const bool alone =
        cannot_fuse(stage, instance_.on_host && executor_.options.staging != Staging::always);
    begins.push_back(std::exchange(ended, alone || loop->kind().has_result) || alone);
    stages_.push_back(std::move(stage));
  }
  expose_scratch(executor_, stages_);
  for (Stage& stage : stages_) {
    if (loops.size() == 1 || stage.holds_plain_memory) mark_aliases(executor_, stage);
  }
  passes_.list = {{0, 1}};
  if (stages_.size() > 1) find_passes(begins);
}

void Itinerary::find_passes(const std::vector<bool>& begins) {
  // A pass maps its data only when it runs, so a dry run predicts what will be on the device.
  std::vector<Stage> divided = stages_;
  std::optional<Lodging> predicted;
  if (needs_mapping(executor_, divided))
    predicted.emplace(executor_, instance_, divided, Purpose::plan);
  passes_ = divide(executor_, instance_, divided, begins);
  for (std::size_t s = 0; s < stages_.size(); ++s) {
    for (std::size_t u = 0; u < stages_[s].uses.size(); ++u) {
      Use& use = stages_[s].uses[u];
      const Declaration* const own = use.declaration;
      use = divided[s].uses[u];
      use.declaration = own;
    }
  }
  if (passes_.held_bytes == 0) return;
  if (executor_.options.memory_limit != 0) executor_.options.memory_limit -= passes_.held_bytes;
  if (mode_ == Purpose::run) lock_ = take_turn(executor_);
  scratch_ = map_shared_scratch(executor_, instance_, stages_, passes_.held, mode_);
}

Job Itinerary::make_job(const Interval& pass, std::optional<Lodging>& mapping) {
  const std::span stages = std::span(stages_).subspan(pass.begin, pass.size());
  if (needs_mapping(executor_, stages)) mapping.emplace(executor_, instance_, stages, mode_);
  refuse_mapped_aliases(stages.front());
  Job job{instance_, stages, {}};
  if (std::ranges::any_of(stages, has_scratch) && any_streams(job)) {
    const std::shared_ptr<Device> device = executor_.state->device(instance_);
    if (mode_ == Purpose::run) {
      executor_.instance.fence();
      instance_.fence();
    }
    find_uniform_scratch(stages, residence_on(*device),
                         mode_ == Purpose::run ? &device->copy_threads() : nullptr);
  }
  return job;
}

bool Itinerary::any_streams(const Job& job) const {
  return std::ranges::any_of(job.stages,
                             [&](const Stage& stage) { return streams(executor_, stage); });
}

void Itinerary::run(const std::stop_token& stop) {
  const WorkScope scope(executor_.state.get());
  for (const Stage& stage : stages_) std::ranges::for_each(stage.uses, mark_dual_view);
  for (const Interval& pass : passes_.list) {
    if (stop.stop_requested()) throw cancellation(std::span(stages_).subspan(pass.begin));
    const bool maps_objects = std::ranges::any_of(stages_[pass.begin].uses, has_structs);
    std::optional<Lodging> mapping;
    Job job = make_job(pass, mapping);
    job.stop = stop;
    if (any_streams(job)) {
      stream(executor_, job, passes_.held_bytes);
    } else if (pass.size() == 1 || !sweep(executor_, job)) {
      for (const Stage& stage : job.stages) run_stage_in_place(executor_, stage);
      // Host data is complete on return, as if it had been streamed.
      if (std::ranges::any_of(job.stages.front().uses, &Use::aliased)) instance_.fence();
    }
    if (mapping)
      mapping->finish(maps_objects ? job.stages.back().loop->destinations()
                                   : std::vector<StridedArray>());
    refresh_mapped_results(executor_, *job.stages.back().loop);
  }
  if (scratch_) scratch_->finish({});
}

std::vector<Plan> Itinerary::plans() {
  std::vector<Plan> all;
  for (const Interval& pass : passes_.list) {
    std::optional<Lodging> mapping;
    const Job job = make_job(pass, mapping);
    std::optional<JobPlan> plan;
    if (any_streams(job)) {
      plan = plan_stream(executor_, job);
    } else if (pass.size() > 1) {
      plan = plan_sweep(executor_.options, instance_, job.stages);
    }
    Plan& summary = all.emplace_back(plan ? summarise(*plan) : Plan{});
    summary.label = label_of(job.stages);
    summary.holds_plain_memory = job.stages.front().holds_plain_memory;
    summary.device_bytes += passes_.held_bytes;
    if (plan) summary.memory_limit += passes_.held_bytes;
  }
  return all;
}

}  // namespace millrace::detail
