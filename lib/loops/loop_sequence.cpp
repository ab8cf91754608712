// Groups a sequence of loops into passes, and runs each streamed, cache-blocked or in place.
#include "loops/loop_sequence.hpp"

#include <algorithm>
#include <millrace/core/detail/text.hpp>

#include "engine/access/uniform_scratch.hpp"
#include "engine/access/window_visitors.hpp"
#include "engine/paged/paged_loop.hpp"
#include "engine/plan/cache_planner.hpp"
#include "engine/run/in_place.hpp"
#include "loops/mapped_aliases.hpp"
#include "loops/plain_access.hpp"
#include "loops/shared_scratch.hpp"
#include "runtime/executor_state.hpp"

namespace millrace::detail {
namespace {

bool is_written(const WindowUse& use) { return use.is_bound() && use.direction != Direction::to; }

/// Whether one of the `earlier` stages may write the CRS row offsets needed to plan `stage`.
bool may_write_row_offsets(std::span<const Stage> earlier, const Stage& stage) {
  for (const StridedArray& offsets : row_offsets_of(stage)) {
    const auto writes_them = [&](const WindowUse& use) {
      return is_written(use) && may_overlap(use.spec->storage.array, offsets);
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
  return std::ranges::none_of(stage.uses, &WindowUse::is_bound) || stage.holds_plain_memory ||
         std::ranges::any_of(stage.uses, has_structs) || stage.depends_on_row_offsets ||
         // The result of a reduction without iterations is left to Kokkos.
         (stage.loop->kind().has_result && stage.loop->iterations().box.empty()) ||
         // On a CPU, the teams of one chunk of a league would all go to the same thread.
         (stage.iterations.league && in_place);
}

bool needs_mapping(const ExecutorContext& executor, std::span<const Stage> stages) {
  bool any = false;
  for (const Stage& stage : stages) any = check_placement(executor, stage).needs_mapping() || any;
  return any;
}

void run_stage_in_place(const ExecutorContext& executor, const Stage& stage) {
  if (stage.uses.empty() && !stage.views.empty() && !stage.loop->iterations().box.empty() &&
      may_meet_spilled_pages(&executor, *stage.loop, stage.views.front())) {
    run_paged(executor, stage, holds_plain_memory(executor, *stage.loop, stage.views));
    return;
  }
  if (stage.uses.empty() && stage.views.empty())
    return run_in_place(&executor, *stage.loop, nullptr);
  std::vector<Binding> bindings;
  bindings.reserve(stage.uses.size());
  for (const WindowUse& use : stage.uses) bindings.push_back({.spec = use.spec});
  WindowRebinder rebinder(stage.captured, bindings);
  // The windows may have been pointed at other arrays, so the body itself tells only of its Views.
  ViewWidth of_views;
  stage.loop->visit_windows(of_views);
  run_in_place(&executor, *stage.loop, &rebinder,
               std::max(check_placement(executor, stage).offset_width(), of_views.width()));
}

}  // namespace

LoopSequence::LoopSequence(ExecutorContext executor, std::span<const Loop* const> loops,
                           RunMode mode)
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
    stage.depends_on_row_offsets = may_write_row_offsets(stages_, stage);
    stage.holds_plain_memory = loops.size() > 1 && holds_plain_memory(executor_, *loop);
    stage.may_alias = loops.size() > 1 ? stage.holds_plain_memory : holds_any_address(*loop);
    const bool alone =
        cannot_fuse(stage, instance_.on_host && executor_.options.staging != Staging::always);
    begins.push_back(std::exchange(ended, alone || loop->kind().has_result) || alone);
    stages_.push_back(std::move(stage));
  }
  expose_scratch(executor_, stages_);
  for (Stage& stage : stages_) {
    if (stage.may_alias) mark_aliases(executor_, stage);
  }
  passes_.list = {{0, 1}};
  if (stages_.size() > 1) find_passes(begins);
}

void LoopSequence::find_passes(const std::vector<bool>& begins) {
  // A pass maps its data only when it runs, so a dry run predicts what will be on the device.
  std::vector<Stage> divided = stages_;
  std::optional<ScopedMapping> predicted;
  if (needs_mapping(executor_, divided))
    predicted.emplace(executor_, instance_, divided, RunMode::dry_run);
  passes_ = partition_into_passes(executor_, instance_, divided, begins);
  for (std::size_t s = 0; s < stages_.size(); ++s) {
    for (std::size_t u = 0; u < stages_[s].uses.size(); ++u) {
      WindowUse& use = stages_[s].uses[u];
      const WindowSpec* const own = use.spec;
      use = passes_.uses[s][u];
      use.spec = own;
    }
  }
  if (passes_.kept_bytes == 0) return;
  if (executor_.options.memory_limit != 0) executor_.options.memory_limit -= passes_.kept_bytes;
  if (mode_ == RunMode::execute) lock_ = lock_executor(executor_);
  scratch_ = map_shared_scratch(executor_, instance_, stages_, passes_.kept_scratch, mode_);
}

FusedJob LoopSequence::make_job(const Interval& pass, std::optional<ScopedMapping>& mapping) {
  const std::span stages = std::span(stages_).subspan(pass.begin, pass.size());
  if (needs_mapping(executor_, stages)) {
    const auto stays = [](const WindowUse& use) { return use.aliased && has_structs(use); };
    ExecutorContext context = executor_;
    if (std::ranges::any_of(stages.front().uses, stays))
      context.options.staging = Staging::as_needed;
    mapping.emplace(context, instance_, stages, mode_);
  }
  refuse_mapped_aliases(executor_, stages.front());
  FusedJob job{.instance = instance_, .stages = stages, .stop = {}, .in_chain = stages_.size() > 1};
  if (std::ranges::any_of(stages, has_scratch) && any_streams(job)) {
    const std::shared_ptr<Device> device = executor_.state->device(instance_);
    if (mode_ == RunMode::execute) {
      executor_.instance.fence();
      instance_.fence();
    }
    find_uniform_scratch(stages, residence_on(*device),
                         mode_ == RunMode::execute ? &device->copy_threads() : nullptr);
  }
  return job;
}

bool LoopSequence::any_streams(const FusedJob& job) const {
  return std::ranges::any_of(job.stages,
                             [&](const Stage& stage) { return must_stream(executor_, stage); });
}

void LoopSequence::run(const std::stop_token& stop, const std::vector<Interval>* reached) {
  const WorkScope scope(executor_.state.get());
  for (const Stage& stage : stages_) std::ranges::for_each(stage.uses, modify_dual_view);
  for (const Interval& pass : passes_.list) {
    if (stop.stop_requested()) throw cancellation(std::span(stages_).subspan(pass.begin));
    const bool maps_objects = std::ranges::any_of(stages_[pass.begin].uses, has_structs);
    std::optional<ScopedMapping> mapping;
    FusedJob job = make_job(pass, mapping);
    job.stop = stop;
    std::optional<MappedAliases> aliases;
    if (stages_[pass.begin].may_alias && anything_mapped())
      aliases.emplace(executor_, stages_[pass.begin], reached);
    if (any_streams(job)) {
      run_streamed(executor_, job, passes_.kept_bytes);
    } else if (pass.size() == 1 || !run_cache_blocked(executor_, job)) {
      for (const Stage& stage : job.stages) run_stage_in_place(executor_, stage);
      // Host data is complete on return, as if it had been streamed.
      if (std::ranges::any_of(job.stages.front().uses, &WindowUse::aliased)) instance_.fence();
    }
    if (aliases) aliases->finish();
    aliases.reset();
    if (mapping)
      mapping->finish(maps_objects ? job.stages.back().loop->destinations()
                                   : std::vector<StridedArray>());
    refresh_mapped_results(executor_, *job.stages.back().loop);
  }
  if (scratch_) scratch_->finish({});
}

std::vector<Plan> LoopSequence::plans() {
  std::vector<Plan> all;
  for (const Interval& pass : passes_.list) {
    std::optional<ScopedMapping> mapping;
    const FusedJob job = make_job(pass, mapping);
    std::optional<JobPlan> plan;
    if (any_streams(job)) {
      plan = plan_streamed(executor_, job);
    } else if (pass.size() > 1) {
      plan = plan_cache_blocking(executor_.options, instance_, job.stages);
    }
    Plan& summary = all.emplace_back(plan ? summarise(*plan) : Plan{});
    summary.label = label_of(job.stages);
    summary.holds_plain_memory = job.stages.front().holds_plain_memory;
    summary.device_bytes += passes_.kept_bytes;
    if (plan) summary.memory_limit += passes_.kept_bytes;
  }
  return all;
}

}  // namespace millrace::detail
