// Polls the phases of the steps in flight, and counts their transfers.
#include "engine/run/step_pipeline.hpp"

#include <algorithm>

#include "backend/polling.hpp"
#include "profiling/kokkos_tools.hpp"

namespace millrace::detail {

StepPipeline::StepPipeline(const AnyExecutionSpace& instance, Index steps, Device& device,
                           CallMetrics& metrics)
    : device_(&device),
      metrics_(&metrics),
      end_step_(steps),
      queues_(device.lease_queues(instance)),
      up_(TransferChannel::CopyDirection::to_device, device.staging(), *queues_, metrics.timeline,
          metrics.statistics),
      down_(TransferChannel::CopyDirection::to_host, device.staging(), *queues_, metrics.timeline,
            metrics.statistics) {}

void StepPipeline::run_steps() {
  auto last_progress = Clock::now();
  while (retired_ < end_step_) {
    // Later phases go first, because each may free something that an earlier phase waits for.
    const std::array moved{check(), down_.poll(), retire(), launch(), admit(), up_.poll()};
    if (std::ranges::any_of(moved, std::identity{}) || device_->copy_threads().help()) {
      last_progress = Clock::now();
    } else {
      back_off(Clock::now() - last_progress);
    }
  }
}

void StepPipeline::submit(const Copy& copy, bool to_device, MemoryKind host,
                          const Activity& activity) {
  report_deep_copy(device_->backend(), {activity.name, to_device, to_device ? copy.from : copy.to,
                                        to_device ? copy.to : copy.from, copy.bytes()});
  (to_device ? up_ : down_).submit(copy, host, activity);
  metrics_->transfer_stats.add(activity.name, to_device, copy.bytes());
}

void StepPipeline::drain() noexcept {
  down_.drain();
  up_.drain();
  queues_->drain();
}

}  // namespace millrace::detail
