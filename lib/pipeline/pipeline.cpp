// Streams a planned job through the device, overlapping uploads, kernels and downloads.
#include "pipeline/pipeline.hpp"

#include <algorithm>
#include <millrace/core/error.hpp>
#include <thread>

#include "core/arithmetic.hpp"
#include "pipeline/fault.hpp"
#include "pipeline/uniform_scratch.hpp"
#include "runtime/executor_state.hpp"
#include "runtime/tools.hpp"

namespace millrace::detail {
namespace {

/// Polls without pause while there is progress, and ever more slowly during a long kernel.
class Backoff {
 public:
  void reset() { since_ = Clock::now(); }
  void pause() const {
    const auto idle = Clock::now() - since_;
    if (idle < std::chrono::milliseconds(2)) return std::this_thread::yield();
    std::this_thread::sleep_for(std::min<Clock::duration>(idle / 64, std::chrono::milliseconds(1)));
  }

 private:
  Clock::time_point since_ = Clock::now();
};

Device::Lease attached_queues(Device& device, const Instance& instance) {
  Device::Lease queues = device.lease_queues();
  queues->compute->attach(instance.stream);
  return queues;
}

}  // namespace

Pipeline::Pipeline(const Job& job, const JobPlan& plan, const Options& options, Device& device,
                   Records& metrics)
    : job_(&job),
      plan_(&plan),
      options_(&options),
      device_(&device),
      metrics_(&metrics),
      most_in_flight_(2 * Index{plan.depth}),
      report_bytes_(round_up((plan.layout.faults * Index{sizeof(Fault)}) + std::ssize(plan.arrays),
                             alignof(Fault))),
      memory_(device.buffers().take(plan.layout.bytes)),
      reports_(device.reports().take(round_up((most_in_flight_ * report_bytes_) + 1, 1 << 16))),
      checksums_(plan, job.stages.size(), memory_.get()),
      queues_(attached_queues(device, job.instance)),
      up_(Channel::Way::up, device.staging(), *queues_, metrics.timeline, metrics.statistics),
      down_(Channel::Way::down, device.staging(), *queues_, metrics.timeline, metrics.statistics) {
  for (std::size_t g = 0; g < plan.arrays.size(); ++g) {
    const JobArray& group = plan.arrays[g];
    if (group.resident) continue;
    const Memory host = device.backend().locate(group.touched());
    arrays_.push_back({&group, &plan.layout.buffers[g], host, Backfill(group)});
    if (host != Memory::pinned && group.uploads()) up_.prepare_for_pageable();
    if (host != Memory::pinned && group.downloads()) down_.prepare_for_pageable();
  }
  for (const NestedUse& nested : plan.loads.uses) {
    up_.prepare_for_pageable();
    if (nested.use.direction != Direction::to) down_.prepare_for_pageable();
  }
  if (!plan.loads.uses.empty()) {
    context_.instance = job.instance;
    context_.state = std::make_shared<ExecutorState>();
  }
}

void Pipeline::run() {
  const Layout& layout = plan_->layout;
  queues_->compute->fill(memory_.get(), layout.faults * layout.fault_stride, std::byte{0});
  send_fill_values();
  Backoff backoff;
  while (retired_ < plan_->timetable.steps()) {
    if (job_->stop.stop_requested() && checked_ < plan_->timetable.steps()) {
      finish_checked();
      throw cancellation(job_->stages);
    }
    // Later phases go first, because each may free something that an earlier phase waits for.
    const std::array moved{check(), down_.poll(), retire(), launch(), admit(), up_.poll()};
    if (std::ranges::any_of(moved, std::identity{}) || device_->copy_threads().help()) {
      backoff.reset();
    } else {
      backoff.pause();
    }
  }
  deliver_results(job_->stages, layout, memory_.get());
}

bool Pipeline::slot_is_free(const StreamedArray& array, Index step) {
  const Index last_user = step - array.ring->slots;
  if (array.ring->whole || last_user < 0 || !array.group->travels()) return true;
  if (last_user >= (array.group->downloads() ? retired_ : checked_)) return false;
  // The step after `last_user` also reads the slot, to carry elements over. The compute queue runs
  // in order, so only an upload must wait for that.
  const Index reader = last_user + 1;
  if (!array.ring->carries || !array.group->uploads() || reader < checked_) return true;
  return reader < launched_ && queues_->compute->reached(in_flight(reader).carried);
}

bool Pipeline::overlaps_previous_period(const StreamedArray& array, Index step) const {
  const JobArray& group = *array.group;
  if (!group.periodic) return false;
  Box all = Box::none();
  for (Index s = retired_; s <= step; ++s) all = hull(all, plan_->timetable.held(group, s));
  return !fits_within(all.extents(), group.frame.extents);
}

std::unique_ptr<Load> Pipeline::place_nested_chunk(Index step) {
  const LoadSlots& slots = plan_->loads;
  if (step - retired_ >= (serialize_nested_ ? 1 : plan_->depth)) return nullptr;
  auto nested =
      std::make_unique<Load>(slots.uses, plan_->timetable.range(0, step, step + 1), *device_);
  if (std::ranges::any_of(
          steps_, [&](const Step& earlier) { return nested->depends_on(*earlier.nested); })) {
    serialize_nested_ = true;
    return nullptr;
  }
  if (nested->bytes() > slots.slot_bytes) {
    throw ArgumentError("a streamed struct has come to own more than it did when the loop began");
  }
  std::byte* const memory = memory_.get() + slots.offset + (step % plan_->depth * slots.slot_bytes);
  if (device_->backend().poisons_buffers()) queues_->upload->fill(memory, slots.slot_bytes, poison);
  nested->stow(memory);
  return nested;
}

bool Pipeline::admit() {
  const Index step = admitted_;
  if (step == plan_->timetable.steps() || step - retired_ == most_in_flight_) return false;
  for (const StreamedArray& array : arrays_) {
    if (array.group->uploads() && !slot_is_free(array, step)) return false;
    if (overlaps_previous_period(array, step)) return false;
  }
  std::unique_ptr<Load> nested = plan_->loads.uses.empty() ? nullptr : place_nested_chunk(step);
  if (!nested && !plan_->loads.uses.empty()) return false;
  Step& admitted = steps_.emplace_back();
  admitted.nested = std::move(nested);
  if (admitted.nested) admitted.nested->shipment().up.submit(up_, metrics_->tally, step);
  for (StreamedArray& array : arrays_) {
    if (!array.group->uploads()) continue;
    const Slot now = slot(array, step);
    if (now.fresh() && device_->backend().poisons_buffers()) {
      queues_->upload->fill(now.memory(), array.ring->slot_bytes, poison);
    }
    upload(array,
           now.uploads(array.deferred.admit(
               now.newly_held(array.group->traffic.fetched, slot(array, step - 1)))),
           step);
  }
  admitted.uploaded = up_.ticket();
  if (device_->backend().poisons_buffers()) admitted.poisoned = queues_->upload->mark();
  ++admitted_;
  return true;
}

void Pipeline::upload(const StreamedArray& array, const std::vector<Copy>& copies, Index step) {
  for (const Copy& copy : copies) {
    tell_tool(device_->backend(), {array.group->label, true, copy.from, copy.to, copy.bytes()});
    up_.submit(copy, array.host, {array.group->label, step});
    metrics_->tally.add(array.group->label, true, copy.bytes());
  }
}

bool Pipeline::launch() {
  const Index step = launched_;
  if (step == admitted_) return false;
  Step& now = in_flight(step);
  if (!(now.bindings ? poll_deferred_uploads(step) : begin_launch(step))) return false;
  while (now.next_stage < std::ssize(job_->stages)) {
    launch_stage(now.next_stage++, step);
    if (!poll_deferred_uploads(step)) return true;
  }
  if (now.nested && now.nested->shipment().has_twins()) {
    queues_->compute->launch(
        [this, nested = now.nested.get()] { nested->shipment().pack_from(context_); });
  }
  enqueue_report(step);
  now.computed = queues_->compute->mark();
  ++launched_;
  return true;
}

bool Pipeline::begin_launch(Index step) {
  Step& now = in_flight(step);
  if (!up_.done(now.uploaded) || !queues_->upload->reached(now.poisoned)) return false;
  for (const StreamedArray& array : arrays_) {
    if (!array.group->uploads() && !slot_is_free(array, step)) return false;
  }
  prepare_slots(step);
  now.bindings =
      std::make_unique<const Bindings>(job_->stages, *plan_, memory_.get(), step, now.nested.get());
  if (now.nested && now.nested->shipment().has_twins()) {
    queues_->compute->launch(
        [this, nested = now.nested.get()] { nested->shipment().unpack_to(context_); });
  }
  return true;
}

void Pipeline::send_fill_values() {
  Index bytes = 0;
  for (const StreamedArray& array : arrays_) {
    if (array.group->traffic.filler >= 0) bytes += array.group->frame.element_bytes;
  }
  if (bytes == 0) return;
  fill_values_ = device_->reports().take(round_up(bytes, 1 << 16));
  std::byte* pinned = fill_values_.get();
  for (StreamedArray& array : arrays_) {
    const JobArray& group = *array.group;
    if (group.traffic.filler < 0) continue;
    // The window's dummy element stores the value. Only a fault, which ends the job, overwrites it.
    const Member& filler = group.members[group.traffic.filler];
    array.fill_value =
        memory_.get() + plan_->layout.fault_of(filler.stage, filler.use) + sizeof(Fault);
    const Index size = group.frame.element_bytes;
    std::copy_n(group.frame.section(filler.uniform).data, size, pinned);
    queues_->compute->copy(Copy::between(bytes_at(array.fill_value, size), bytes_at(pinned, size)));
    pinned += size;
  }
}

void Pipeline::prepare_slots(Index step) {
  Queue& compute = *queues_->compute;
  bool carried = false;
  for (const StreamedArray& array : arrays_) {
    const Slot now = slot(array, step);
    if (now.fresh() && !array.group->uploads() && device_->backend().poisons_buffers()) {
      compute.fill(now.memory(), array.ring->slot_bytes, poison);
    }
    if (now.fresh() && now.marks() != nullptr) {
      compute.fill(now.marks(), now.mark_bytes(), std::byte{0});
    }
    const Slot before = slot(array, step - 1);
    for (const Box& box : now.newly_held(array.group->traffic.filled, before)) {
      compute.copy(broadcast(now.elements_of(box), array.fill_value));
    }
    for (const Copy& copy : now.carries(before)) {
      metrics_->timeline.time(compute, Track::compute, {"millrace::carry", step}, copy.bytes(),
                              [&] { compute.copy(copy); });
      carried = true;
    }
  }
  if (carried) in_flight(step).carried = compute.mark();
}

void Pipeline::launch_stage(int stage, Index step) {
  const Bindings& bindings = *in_flight(step).bindings;
  Queue& compute = *queues_->compute;
  const WriteGuards::Hash hash = [&](const StridedArray& elements, const Member& reader) {
    compute.fingerprint(Copy::between(elements, elements), &bindings.of(reader).fault->fingerprint);
  };
  checksums_.before(stage, step, hash);
  if (bindings.has_work(stage)) {
    const auto kernels = [&bindings, stage, outer = WorkScope::innermost()] {
      const WorkScope scope(nullptr, outer);
      bindings.launch(stage);
    };
    metrics_->timeline.time(compute, Track::compute, {job_->stages[stage].label, step}, 0,
                            [&] { compute.launch(kernels); });
  }
  checksums_.after(stage, step, hash);
  for (std::size_t s = 0; s < arrays_.size(); ++s) {
    StreamedArray& array = arrays_[s];
    if (!array.deferred.waits_for(stage)) continue;
    const Timetable& schedule = plan_->timetable;
    array.deferred.inspect(slot(array, step), schedule.range(stage, step + 1, schedule.steps()),
                           compute, unwritten_flags_of(step) + s);
  }
}

bool Pipeline::poll_deferred_uploads(Index step) {
  bool all = true;
  for (StreamedArray& array : arrays_) {
    const auto send = [&](const std::vector<Copy>& copies) { upload(array, copies, step); };
    all = array.deferred.poll(*queues_->compute, up_, send) && all;
  }
  return all;
}

void Pipeline::enqueue_report(Index step) {
  Queue& compute = *queues_->compute;
  std::byte* unwritten = unwritten_flags_of(step);
  for (const StreamedArray& array : arrays_) {
    const auto& downloads =
        in_flight(step).downloads.emplace_back(slot(array, step).downloads(slot(array, step + 1)));
    *unwritten = std::byte{0};
    for (const Copy& copy : downloads) {
      if (copy.marks != nullptr) compute.find_unmarked(copy, unwritten);
    }
    ++unwritten;
  }
  const Layout& layout = plan_->layout;
  if (layout.faults == 0) return;
  StridedArray faults{.data = memory_.get() + layout.first_fault,
                      .element_bytes = sizeof(Fault),
                      .rank = 1,
                      .strides = {layout.fault_stride}};
  faults.extents[0] = layout.faults;
  auto* copies = reinterpret_cast<std::byte*>(faults_of(step));
  compute.copy(Copy::between(dense_like(faults, faults.extents, copies), faults));
}

bool Pipeline::check() {
  const Index step = checked_;
  if (step == launched_ || !queues_->compute->reached(in_flight(step).computed)) return false;
  throw_on_fault(step);
  for (std::size_t s = 0; s < arrays_.size(); ++s) {
    const bool all_written = unwritten_flags_of(step)[s] == std::byte{0};
    for (Copy& copy : in_flight(step).downloads[s]) {
      if (all_written) copy.marks = nullptr;
      const std::string_view label = arrays_[s].group->label;
      tell_tool(device_->backend(), {label, false, copy.to, copy.from, copy.bytes()});
      down_.submit(copy, arrays_[s].host, {label, step});
      metrics_->tally.add(label, false, copy.bytes());
    }
  }
  if (const auto& nested = in_flight(step).nested)
    nested->shipment().down.submit(down_, metrics_->tally, step);
  in_flight(step).downloaded = down_.ticket();
  ++checked_;
  return true;
}

void Pipeline::throw_on_fault(Index step) {
  const Fault* faults = faults_of(step);
  for (int s = 0; s < std::ssize(job_->stages); ++s) {
    const Stage& stage = job_->stages[s];
    auto error = in_flight(step).bindings->error(s, reinterpret_cast<const std::byte*>(faults),
                                                 sizeof(Fault));
    for (const Use& use : stage.uses) {
      if (faults++->fingerprint != 0 && !error) error = write_error(stage, use);
    }
    if (!error) continue;
    // Completing the earlier chunks leaves the host's data the same in every run.
    finish_checked();
    throw AccessError(*error);
  }
}

void Pipeline::finish_checked() {
  down_.flush();
  for (Index step = retired_; step < checked_; ++step) {
    if (const auto& nested = in_flight(step).nested) nested->shipment().unpack_from();
  }
}

bool Pipeline::retire() {
  if (retired_ == checked_ || !down_.done(steps_.front().downloaded)) return false;
  if (steps_.front().nested) steps_.front().nested->shipment().unpack_from();
  steps_.pop_front();
  ++metrics_->statistics.chunks;
  report_progress(*options_, job_->stages, plan_->timetable, retired_++);
  return true;
}

Slot Pipeline::slot(const StreamedArray& array, Index step) const {
  return {*array.group, *array.ring, plan_->timetable, memory_.get(), step};
}

Fault* Pipeline::faults_of(Index step) const {
  return reinterpret_cast<Fault*>(reports_.get() + (step % most_in_flight_ * report_bytes_));
}

std::byte* Pipeline::unwritten_flags_of(Index step) const {
  return reinterpret_cast<std::byte*>(faults_of(step) + plan_->layout.faults);
}

}  // namespace millrace::detail
