#include "pipeline/passes.hpp"

#include <algorithm>

#include "core/arithmetic.hpp"
#include "pipeline/sweep_planner.hpp"
#include "runtime/executor_state.hpp"

namespace millrace::detail {
namespace {

class Divider {
 public:
  Divider(const Context& context, const Instance& instance, std::span<Stage> stages,
          const std::vector<bool>& begins)
      : context_(&context), instance_(&instance), stages_(stages) {
    for (Index s = 0; s < std::ssize(stages); ++s) {
      if (s == 0 || begins[s]) runs_.push_back({s, s});
      ++runs_.back().end;
      streams_.push_back(streams(context, stages[s]));
    }
    if (!any_streams({0, std::ssize(stages)})) return;
    device_ = context.state->device(instance);
    is_resident_ = residence_on(*device_);
  }

  /// Nothing if the limit is too small. Then `wanted` is the next limit that is worth trying.
  std::optional<Passes> divide() {
    passes_.list = runs_;
    hold_shared_scratch();
    const Index always_held = passes_.held_bytes;
    // Scratch that passes share leaves less room, which may end further passes.
    do {
      if (const Index needed = largest_minimum(); device_ && needed > room(needed)) {
        wanted_ = needed + passes_.held_bytes;
        if (passes_.held_bytes > always_held) wanted_ = std::min(wanted_, always_held + unsplit_);
        return std::nullopt;
      }
      passes_.list.clear();
      for (const Interval& run : runs_) {
        for (Index first = run.begin; first < run.end; first = passes_.list.back().end) {
          passes_.list.push_back(longest_pass({first, run.end}));
        }
      }
    } while (hold_shared_scratch());
    return passes_;
  }

  [[nodiscard]] Index wanted() const { return wanted_; }

 private:
  [[nodiscard]] std::span<Stage> part(const Interval& some) const {
    return stages_.subspan(some.begin, some.size());
  }
  [[nodiscard]] bool any_streams(const Interval& some) const {
    return std::any_of(streams_.begin() + some.begin, streams_.begin() + some.end, std::identity{});
  }
  [[nodiscard]] bool has_scratch() const {
    return std::ranges::any_of(stages_, [](const Stage& stage) {
      return std::ranges::count(stage.uses, Direction::alloc, &Use::direction) > 0;
    });
  }
  /// What a pass may use of the user's limit, or of the modest one.
  [[nodiscard]] Index room(Index minimum = 0) const {
    const Options& options = context_->options;
    const Index limit = limit_for(minimum, options, size_of(*device_, *instance_));
    return options.memory_limit != 0 ? limit - passes_.held_bytes : limit;
  }

  /// Structs with mappers are left out: their size shows only when their own pass is planned.
  [[nodiscard]] Index minimum(const Interval& some, Index space) const {
    return any_streams(some) ? minimum_bytes(part(some), is_resident_, context_->options, space)
                             : 0;
  }

  [[nodiscard]] Index largest_minimum() const {
    Index largest = 0;
    for (Index s = 0; s < std::ssize(stages_) && device_; ++s) {
      if (!stages_[s].has_late_offsets) largest = std::max(largest, minimum({s, s + 1}, room()));
    }
    return largest;
  }

  [[nodiscard]] bool fits(const Interval& some) {
    if (!any_streams(some))
      return plan_sweep(context_->options, *instance_, part(some)).has_value();
    const Index together = minimum(some, room());
    if (std::ranges::count(runs_, some) > 0) unsplit_ = std::max(unsplit_, together);
    if (together <= room() || context_->options.memory_limit != 0) return together <= room();
    // The default limit grows for large layers, as it would for each loop, and for nothing else.
    Index apart = 0;
    for (Index s = some.begin; s < some.end; ++s) apart += minimum({s, s + 1}, 0);
    return together <= room(2 * apart);
  }

  [[nodiscard]] Interval longest_pass(const Interval& rest) {
    Interval some = rest;
    if (some.size() > 1 && !fits(some)) {
      some.end = some.begin + 1;
      while (some.end + 1 < rest.end && fits({some.begin, some.end + 1})) ++some.end;
    }
    return some;
  }

  /// True if the device must now hold more.
  bool hold_shared_scratch() {
    if (passes_.list.size() == 1 || !has_scratch()) return false;
    const Index before = passes_.held_bytes;
    const IsResident is_resident = device_ ? is_resident_ : [](const Use&) { return false; };
    for (const JobArray& array : gather(arrays_of(stages_, is_resident, 1), Readers::apart)) {
      const auto within = [&](const Interval& pass) {
        return std::ranges::all_of(array.members, [&](const Member& member) {
          return pass.contains({member.stage, member.stage + 1});
        });
      };
      if (array.resident || !array.has(Direction::alloc) ||
          std::ranges::any_of(passes_.list, within)) {
        continue;
      }
      hold(array);
    }
    return passes_.held_bytes > before;
  }

  void hold(JobArray array) {
    array.settle(std::vector(stages_.size(), -1), true);
    for (const Member& member : array.members) {
      Use& use = stages_[member.stage].uses[member.use];
      if (!device_) {
        // A CPU keeps it in the host's own array.
        if (use.direction == Direction::alloc) use.direction = Direction::tofrom;
        continue;
      }
      use.held = true;
      if (use.direction == Direction::to && !array.uploads()) use.direction = Direction::alloc;
    }
    if (device_) passes_.held_bytes += array.touched().bytes();
  }

  const Context* context_;
  const Instance* instance_;
  std::span<Stage> stages_;
  /// The stages that nothing but memory can divide.
  std::vector<Interval> runs_;
  std::vector<bool> streams_;
  /// Null if nothing streams.
  std::shared_ptr<Device> device_;
  IsResident is_resident_;
  Passes passes_;
  /// The memory that it takes to divide no run.
  Index unsplit_ = 0;
  Index wanted_ = 0;
};

}  // namespace

Passes divide(const Context& context, const Instance& instance, std::span<Stage> stages,
              const std::vector<bool>& begins) {
  const std::vector<Stage> undivided(stages.begin(), stages.end());
  Divider divider(context, instance, stages, begins);
  if (const auto passes = divider.divide()) return *passes;

  // What the stages need depends on where they are divided, so try until a limit does.
  Index wanted = divider.wanted();
  for (Context larger = context;;) {
    larger.options.memory_limit = static_cast<std::size_t>(wanted);
    std::vector<Stage> copies = undivided;
    Divider again(larger, instance, copies, begins);
    if (again.divide()) break;
    wanted = std::max(wanted + 1, again.wanted());
  }
  const DeviceSize size = size_of(*context.state->device(instance), instance);
  throw limit_error(stages, wanted, limit_for(wanted, context.options, size), context.options);
}

Survey survey_of(const Context& context, const Stage& stage) {
  Survey survey(*stage.loop, &context);
  for (const Use& use : stage.uses) survey.note(use);
  return survey;
}

bool streams(const Context& context, const Stage& stage) {
  return survey_of(context, stage).must_stream() && !stage.iterations.box.empty();
}

}  // namespace millrace::detail
