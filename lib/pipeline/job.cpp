#include <algorithm>
#include <millrace/pipeline/detail/job.hpp>

#include "core/arithmetic.hpp"
#include "pipeline/load_planner.hpp"
#include "pipeline/pipeline.hpp"
#include "runtime/executor_state.hpp"

namespace millrace::detail {
namespace {

JobPlan plan_on(Device& device, const Options& options, const Job& job) {
  Backend& backend = device.backend();
  const auto is_resident = [&](const Storage& storage) {
    return storage.placement == Placement::mapped ||
           backend.locate(storage.array) == Memory::device;
  };
  const DeviceSize size{.memory_bytes = backend.memory_bytes(),
                        .concurrency = job.instance.concurrency};
  std::vector<NestedUse> nested = nested_uses(job.stages);
  return nested.empty()
             ? make_plan(job.stages, is_resident, options, size)
             : plan_with_loads(job.stages, std::move(nested), is_resident, options, size, device);
}

void drive(ExecutorState& state, const Instance& own, const Options& options, const Job& job) {
  const std::scoped_lock turn(state.turn());
  const std::shared_ptr<Device> device = state.device(job.instance);
  const JobPlan plan = plan_on(*device, options, job);
  Records records(options.trace);
  records.keep(state, device.get(), [&] {
    Pipeline pipeline(job, plan, options, *device, records);
    records.statistics.peak_bytes = plan.layout.bytes;
    records.statistics.loops = job.stages.size();
    // Host threads read the arrays, so it is the host that must wait for earlier work.
    own.fence();
    job.instance.fence();
    pipeline.run();
  });
}

}  // namespace

void run(const Context& context, const Job& job) {
  context.state->driver().drain();
  drive(*context.state, context.instance, context.options, job);
}

Token start(const Context& context, Job job) {
  // The task must not own the state, whose destructor waits for the task.
  auto task = std::make_shared<std::packaged_task<void()>>(
      [state = context.state.get(), own = context.instance, options = context.options,
       job = std::optional(std::move(job))]() mutable {
        // What the job holds is gone by the time that the token is ready.
        const Job running = *std::exchange(job, std::nullopt);
        drive(*state, std::exchange(own, {}), options, running);
      });
  Token token(task->get_future());
  context.state->driver().post([task] { (*task)(); });
  return token;
}

Plan plan(const Context& context, const Job& job) {
  return summarise(plan_on(*context.state->device(job.instance), context.options, job),
                   job.stages.front().label);
}

void run_observed(const Context& context, const Instance& instance, const std::string& label,
                  const Iterations& iterations, int cut,
                  const std::function<void(const Box&)>& launch) {
  // Parts are large enough that the wait after each costs next to nothing.
  constexpr Index least_part = Index{1} << 24U;
  const Options& options = context.options;
  const Box& all = iterations.box;
  const int index = std::max(cut, 0);
  const Index parts =
      cut >= 0 && options.progress ? std::clamp<Index>(all.volume() / least_part, 1, 100) : 1;
  const Index step =
      std::max<Index>(1, round_up(ceil_div(all[index].size(), parts), iterations.grain[index]));

  Records records(options.trace);
  records.keep(*context.state, nullptr, [&] {
    instance.fence();
    Progress progress{.label = label, .total = all.volume()};
    Box part = all;
    Index number = 0;
    do {
      part[index].end = std::min(part[index].begin + step, all[index].end);
      const auto begin = Clock::now();
      launch(part);
      instance.fence();
      records.timeline.add(Track::compute, {label, number++}, 0, begin, Clock::now());
      progress.done += part.volume();
      if (options.progress) options.progress(progress);
      part[index].begin = part[index].end;
    } while (part[index].begin < all[index].end);
  });
}

}  // namespace millrace::detail
