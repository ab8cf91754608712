#include "pipeline/itinerary.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/arithmetic.hpp"
#include "core/text.hpp"
#include "pipeline/binders.hpp"
#include "pipeline/direct.hpp"
#include "pipeline/sweep.hpp"
#include "runtime/executor_state.hpp"

namespace millrace::detail {
namespace {

bool is_written(const Use& use) { return use.is_bound() && use.direction != Direction::to; }

/// The offsets of CRS rows that the planner reads for a window.
std::vector<StridedArray> offsets_of(const Use& use) {
  std::vector<StridedArray> found;
  for (const Dimension& dimension : use.declaration->access.dims) {
    const Interval source = dimension.function ? dimension.function->source : Interval{};
    if (source.size() > 0) found.push_back(bytes_at(pointer_to(source.begin), source.size()));
  }
  return found;
}

void refuse_changing_offsets(std::span<const Stage> earlier, const Stage& stage) {
  for (const Use& use : stage.uses) {
    for (const StridedArray& offsets :
         use.is_bound() ? offsets_of(use) : std::vector<StridedArray>()) {
      for (const Stage& writer : earlier) {
        if (std::ranges::none_of(writer.uses, [&](const Use& other) {
              return is_written(other) && may_overlap(other.declaration->storage.array, offsets);
            })) {
          continue;
        }
        throw ArgumentError(fmt::format(
            "{} writes the row offsets of {}, which are read before the chain runs; put {} in a "
            "later chain",
            named("loop", writer.label), named("window", use.declaration->label()),
            named("loop", stage.label)));
      }
    }
  }
}

}  // namespace

Itinerary::Itinerary(const Context& executor, std::span<const Loop* const> loops, Purpose purpose)
    : executor_(&executor) {
  bool must_lodge = false;
  bool ended = true;
  for (const Loop* loop : loops) {
    if (loop == nullptr) {
      ended = true;
      continue;
    }
    if (stages_.empty()) instance_ = loop->instance();
    if (!loop->runs_on(instance_)) {
      throw ArgumentError(named("loop", loop->label()) +
                          " runs on another instance than the first stage of its chain; make all "
                          "their policies with one instance, the executor's if there is a count");
    }
    std::ignore = loop->destinations();
    Stage stage = stage_of(*loop);
    Survey survey(*loop, &executor);
    for (const Use& use : stage.uses) survey.note(use);
    must_lodge = must_lodge || survey.must_lodge();
    refuse_changing_offsets(stages_, stage);
    stages_.push_back(std::move(stage));
    begins_.push_back(std::exchange(ended, loop->kind().has_result));
  }
  const std::vector<Stage> unlodged = stages_.size() > 1 ? stages_ : std::vector<Stage>();
  if (must_lodge) lodgings_.emplace_back(executor, instance_, stages_, purpose);
  set_apart(unlodged);
  passes_ = divide(executor, instance_, stages_, begins_);
  if (passes_.held_bytes == 0) return;
  if (purpose == Purpose::run) turn_ = std::unique_lock(executor.state->turn());
  lodgings_.emplace_back(executor, instance_, stages_, purpose);
}

void Itinerary::set_apart(std::span<const Stage> unlodged) {
  const bool in_place = instance_.on_host && executor_->options.staging != Staging::always;
  const bool writes_in_place = std::ranges::any_of(stages_, [&](const Stage& stage) {
    return std::ranges::any_of(stage.uses, [&](const Use& use) {
      return is_written(use) && (in_place || use.declaration->storage.placement != Placement::host);
    });
  });
  // The pointers in a struct may lead to what another stage uses.
  const auto hides_data = [&](const Use& use) {
    const Nesting& nesting = use.declaration->storage.nesting;
    return nesting.type != nullptr && (!nesting.held || is_written(use) || writes_in_place);
  };
  for (std::size_t s = 0; s < unlodged.size(); ++s) {
    const Stage& stage = unlodged[s];
    const bool apart =
        std::ranges::none_of(stage.uses, &Use::is_bound) ||
        std::ranges::any_of(stage.uses,
                            [&](const Use& use) { return use.is_bound() && hides_data(use); }) ||
        // Kokkos itself gives the result of no iterations.
        (stage.loop->iterations().box.empty() && stage.loop->kind().has_result) ||
        // Some teams of a league would all fall to one thread.
        (stage.iterations.league && in_place);
    if (!apart) continue;
    begins_[s] = true;
    if (s + 1 < begins_.size()) begins_[s + 1] = true;
  }
}

Job Itinerary::job(const Pass& pass, const std::stop_token& stop) const {
  return {instance_, std::span(stages_).subspan(pass.stages.begin, pass.stages.size()), stop};
}

void Itinerary::run(const std::stop_token& stop) {
  Context limited = *executor_;
  limited.options = beside(passes_.held_bytes, executor_->options);
  for (const Pass& pass : passes_.list) {
    const Job running = job(pass, stop);
    if (stop.stop_requested()) throw cancellation(running.stages);
    if (pass.mode == Pass::Mode::stream) {
      stream(limited, running, passes_.held_bytes);
    } else if (pass.mode == Pass::Mode::direct || !sweep(limited, running)) {
      for (const Stage& stage : running.stages) run_in_place(stage);
    }
  }
  for (; !lodgings_.empty(); lodgings_.pop_back()) lodgings_.back().finish();
}

void Itinerary::run_in_place(const Stage& stage) const {
  if (stage.uses.empty()) return run_directly(executor_, *stage.loop, nullptr, false);
  std::vector<Binding> bindings;
  bindings.reserve(stage.uses.size());
  for (const Use& use : stage.uses) bindings.push_back({.declaration = use.declaration});
  const bool narrow = std::ranges::all_of(stage.uses, [](const Use& use) {
    return use.declaration == nullptr || use.declaration->narrow;
  });
  Rebinder rebinder(stage.captured, bindings);
  run_directly(executor_, *stage.loop, &rebinder, narrow);
}

std::vector<Plan> Itinerary::plans() const {
  Context limited = *executor_;
  limited.options = beside(passes_.held_bytes, executor_->options);
  std::vector<Plan> all;
  for (const Pass& pass : passes_.list) {
    const Job planned = job(pass, {});
    std::optional<JobPlan> plan;
    if (pass.mode == Pass::Mode::stream) plan = plan_stream(limited, planned);
    if (pass.mode == Pass::Mode::sweep)
      plan = plan_sweep(limited.options, instance_, planned.stages);
    Plan& summary = all.emplace_back(plan ? summarise(*plan, "") : Plan{});
    summary.label = label_of(planned.stages);
    summary.device_bytes += passes_.held_bytes;
    if (plan) summary.memory_limit += passes_.held_bytes;
  }
  return all;
}

Claims claims_of(std::span<const Loop* const> loops) {
  Claims claims;
  for (const Loop* loop : loops) {
    if (loop == nullptr) continue;
    std::ranges::copy(loop->destinations(), std::back_inserter(claims.writes));
    for (const Use& use : stage_of(*loop).uses) {
      if (!use.is_bound()) continue;
      const Storage& storage = use.declaration->storage;
      (is_written(use) ? claims.writes : claims.reads).push_back(storage.array);
      std::ranges::copy(offsets_of(use), std::back_inserter(claims.reads));
      claims.everything = claims.everything || storage.nesting.type != nullptr;
    }
  }
  return claims;
}

void wait_for_turn(const Context* executor, std::span<const Loop* const> loops) {
  if (Worker::is_this_thread()) return;
  if (executor != nullptr) executor->state->driver().drain();
  wait_for_started(claims_of(loops));
}

}  // namespace millrace::detail
