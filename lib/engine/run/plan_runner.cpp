// Streams a planned job through the device, overlapping uploads, kernels and downloads.
#include "engine/run/plan_runner.hpp"

#include <algorithm>
#include <millrace/core/error.hpp>

#include "core/arithmetic.hpp"
#include "engine/access/uniform_scratch.hpp"
#include "engine/paged/paged_steps.hpp"
#include "engine/run/access_errors.hpp"
#include "runtime/executor_state.hpp"

namespace millrace::detail {

PlanRunner::PlanRunner(const FusedJob& job, const JobPlan& plan, const Options& options,
                       Device& device, CallMetrics& metrics)
    : StepPipeline(job.instance, plan.schedule.steps(), device, metrics),
      job_(&job),
      plan_(&plan),
      options_(&options),
      most_in_flight_(2 * Index{plan.depth}),
      report_bytes_(
          round_up((plan.layout.faults * Index{sizeof(BoundsFault)}) + std::ssize(plan.groups),
                   alignof(BoundsFault))),
      memory_(job.paged != nullptr ? job.paged->take_memory()
                                   : device.allocate_buffers(plan.layout.bytes)),
      reports_(device.status_buffers().allocate(
          round_up((most_in_flight_ * report_bytes_) + 1, 1 << 16))),
      checksums_(plan, job.stages.size(), memory_.get()) {
  for (const AliasGroup& group : plan.groups) {
    if (group.resident) continue;
    const MemoryKind host =
        group.is_paged() ? MemoryKind::pinned : device.backend().memory_kind_of(group.touched());
    arrays_.push_back({&group, &plan.ring_of(group), host, DeferredUpload(group)});
    if (host != MemoryKind::pinned && group.uploads()) up_.prepare_for_pageable();
    if (host != MemoryKind::pinned && group.downloads()) down_.prepare_for_pageable();
  }
  for (const NestedUse& nested : plan.nested.uses) {
    up_.prepare_for_pageable();
    if (nested.use.direction != Direction::to) down_.prepare_for_pageable();
  }
  if (!plan.nested.uses.empty()) {
    context_.instance = job.instance;
    context_.state = std::make_shared<ExecutorState>();
  }
}

void PlanRunner::run() {
  const BufferLayout& layout = plan_->layout;
  if (layout.faults > 0)
    compute().fill(memory_.get(), layout.faults * layout.fault_stride, std::byte{0});
  send_fill_values();
  run_steps();
  if (job_->paged == nullptr) deliver_results(job_->stages, layout, memory_.get());
}

bool PlanRunner::slot_is_free(const StreamedArray& array, Index step) {
  const Index last_user = step - array.ring->slots;
  if (array.ring->whole || last_user < 0 || !array.group->is_transferred()) return true;
  if (last_user >= (array.group->downloads() ? retired_ : checked_)) return false;
  // The step after `last_user` also reads the slot, to carry elements over. The compute queue runs
  // in order, so only an upload must wait for that.
  const Index reader = last_user + 1;
  if (!array.ring->carries || !array.group->uploads() || reader < checked_) return true;
  return reader < launched_ && compute().is_complete(in_flight(reader).carried);
}

bool PlanRunner::overlaps_previous_period(const StreamedArray& array, Index step) const {
  const AliasGroup& group = *array.group;
  if (!group.periodic) return false;
  Box all = Box::none();
  for (Index s = retired_; s <= step; ++s) all = hull(all, plan_->schedule.live_box(group, s));
  return !fits_within(all.extents(), group.frame.extents);
}

std::unique_ptr<NestedChunk> PlanRunner::place_nested_chunk(Index step) {
  const NestedSlots& slots = plan_->nested;
  if (step - retired_ >= (serialize_nested_ ? 1 : plan_->depth)) return nullptr;
  auto nested =
      std::make_unique<NestedChunk>(slots.uses, plan_->schedule.range(0, step, step + 1), *device_);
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
  nested->place(memory);
  return nested;
}

bool PlanRunner::admit() {
  const Index step = admitted_;
  if (step >= end_step_ || step - retired_ == most_in_flight_) return false;
  if (is_serialized() && checked_ < launched_) return false;
  for (const StreamedArray& array : arrays_) {
    if (array.group->uploads() && !slot_is_free(array, step)) return false;
    if (overlaps_previous_period(array, step)) return false;
  }
  std::unique_ptr<NestedChunk> nested =
      plan_->nested.uses.empty() ? nullptr : place_nested_chunk(step);
  if (!nested && !plan_->nested.uses.empty()) return false;
  Step& admitted = steps_.emplace_back();
  admitted.nested = std::move(nested);
  if (admitted.nested)
    admitted.nested->transfers().upload.submit(up_, metrics_->transfer_stats, step);
  for (StreamedArray& array : arrays_) {
    if (!array.group->uploads()) continue;
    const Slot now = slot(array, step);
    if (now.fresh() && device_->backend().poisons_buffers()) {
      queues_->upload->fill(now.memory(), array.ring->slot_bytes, poison);
    }
    upload(array,
           now.uploads(array.deferred.upload_now(
               now.newly_live(array.group->transfers.upload, slot(array, step - 1)))),
           step);
  }
  admitted.uploaded = up_.ticket();
  if (device_->backend().poisons_buffers()) admitted.poisoned = queues_->upload->record_event();
  ++admitted_;
  return true;
}

void PlanRunner::upload(const StreamedArray& array, const std::vector<Copy>& copies, Index step) {
  const PagedSteps* const paged = job_->paged;
  for (const Copy& copy : paged != nullptr ? paged->uploads(*array.group, copies) : copies)
    submit(copy, true, array.host, {array.group->label, step});
}

void PlanRunner::download(const StreamedArray& array, const std::vector<Copy>& copies, Index step) {
  for (const Copy& copy : copies) submit(copy, false, array.host, {array.group->label, step});
}

bool PlanRunner::launch() {
  const Index step = launched_;
  if (step == std::min(admitted_, end_step_) || (job_->paged != nullptr && checked_ < step))
    return false;
  if (is_serialized() && !(up_.done(up_.ticket()) && down_.done(down_.ticket()))) return false;
  Step& now = in_flight(step);
  if (!(now.bindings ? poll_deferred_uploads(step) : begin_launch(step))) return false;
  while (now.next_stage < std::ssize(job_->stages)) {
    launch_stage(now.next_stage++, step);
    if (!poll_deferred_uploads(step)) return true;
  }
  if (now.nested && now.nested->transfers().has_twins()) {
    compute().launch(
        [this, nested = now.nested.get()] { nested->transfers().pack_from(context_); });
  }
  enqueue_report(step);
  now.computed = compute().record_event();
  ++launched_;
  return true;
}

bool PlanRunner::begin_launch(Index step) {
  Step& now = in_flight(step);
  if (!up_.done(now.uploaded) || !queues_->upload->is_complete(now.poisoned)) return false;
  for (const StreamedArray& array : arrays_) {
    if (!array.group->uploads() && !slot_is_free(array, step)) return false;
  }
  prepare_slots(step);
  now.bindings = std::make_unique<const StepBindings>(job_->stages, *plan_, memory_.get(), step,
                                                      now.nested.get());
  if (now.nested && now.nested->transfers().has_twins()) {
    compute().launch(
        [this, nested = now.nested.get()] { nested->transfers().unpack_to(context_); });
  }
  return true;
}

void PlanRunner::send_fill_values() {
  Index bytes = 0;
  for (const StreamedArray& array : arrays_) {
    if (array.group->transfers.fill_source >= 0) bytes += array.group->frame.element_bytes;
  }
  if (bytes == 0) return;
  fill_values_ = device_->status_buffers().allocate(round_up(bytes, 1 << 16));
  std::byte* pinned = fill_values_.get();
  for (StreamedArray& array : arrays_) {
    const AliasGroup& group = *array.group;
    if (group.transfers.fill_source < 0) continue;
    // The window's dummy element stores the value. Only a fault, which ends the job, overwrites it.
    const StageAccess& source = group.members[group.transfers.fill_source];
    array.fill_value =
        memory_.get() + plan_->layout.fault_offset(source.stage, source.use) + sizeof(BoundsFault);
    const Index size = group.frame.element_bytes;
    std::copy_n(group.frame.section(source.uniform).data, size, pinned);
    compute().copy(Copy::between(bytes_at(array.fill_value, size), bytes_at(pinned, size)));
    pinned += size;
  }
}

void PlanRunner::prepare_slots(Index step) {
  if (job_->paged != nullptr) {
    job_->paged->prepare(compute(), memory_.get(), step);
    in_flight(step).carried = compute().record_event();
    return;
  }
  bool carried = false;
  for (const StreamedArray& array : arrays_) {
    const Slot now = slot(array, step);
    if (now.fresh() && !array.group->uploads() && device_->backend().poisons_buffers()) {
      compute().fill(now.memory(), array.ring->slot_bytes, poison);
    }
    if (now.fresh() && now.write_mask() != nullptr) {
      compute().fill(now.write_mask(), now.mask_bytes(), std::byte{0});
    }
    const Slot before = slot(array, step - 1);
    for (const Box& box : now.newly_live(array.group->transfers.fill, before)) {
      compute().copy(broadcast(now.elements_of(box), array.fill_value));
    }
    for (const Copy& copy : now.carries(before)) {
      metrics_->timeline.time(compute(), Track::compute, {"millrace::carry", step}, copy.bytes(),
                              [&] { compute().copy(copy); });
      carried = true;
    }
  }
  if (carried) in_flight(step).carried = compute().record_event();
}

void PlanRunner::launch_stage(int stage, Index step) {
  const StepBindings& bindings = *in_flight(step).bindings;
  const WriteChecksums::Hash hash = [&](const StridedArray& elements, const StageAccess& reader) {
    compute().checksum(Copy::between(elements, elements), &bindings.of(reader).fault->checksum);
  };
  checksums_.before(stage, step, hash);
  if (job_->paged != nullptr) {
    metrics_->timeline.time(compute(), Track::compute, {job_->stages[stage].label, step}, 0,
                            [&] { job_->paged->launch(compute(), memory_.get(), step, retired_); });
  } else if (bindings.has_work(stage)) {
    const auto kernels = [&bindings, stage, outer = WorkScope::innermost()] {
      const WorkScope scope(nullptr, outer);
      bindings.launch(stage);
    };
    metrics_->timeline.time(compute(), Track::compute, {job_->stages[stage].label, step}, 0,
                            [&] { compute().launch(kernels); });
  }
  checksums_.after(stage, step, hash);
  for (std::size_t s = 0; s < arrays_.size(); ++s) {
    StreamedArray& array = arrays_[s];
    if (!array.deferred.follows_stage(stage)) continue;
    const StageSchedule& schedule = plan_->schedule;
    array.deferred.check_write_mask(slot(array, step),
                                    schedule.range(stage, step + 1, schedule.steps()), compute(),
                                    unwritten_flags_of(step) + s);
  }
}

bool PlanRunner::poll_deferred_uploads(Index step) {
  bool all = true;
  for (StreamedArray& array : arrays_) {
    const auto send = [&](const std::vector<Copy>& copies) { upload(array, copies, step); };
    all = array.deferred.poll(compute(), up_, send) && all;
  }
  return all;
}

void PlanRunner::enqueue_report(Index step) {
  std::byte* unwritten = unwritten_flags_of(step);
  for (const StreamedArray& array : arrays_) {
    const auto& downloads =
        in_flight(step).downloads.emplace_back(slot(array, step).downloads(slot(array, step + 1)));
    *unwritten = std::byte{0};
    for (const Copy& copy : downloads) {
      if (copy.write_mask != nullptr) compute().find_unwritten(copy, unwritten);
    }
    ++unwritten;
  }
  const BufferLayout& layout = plan_->layout;
  if (layout.faults == 0) return;
  StridedArray faults{.data = memory_.get() + layout.first_fault,
                      .element_bytes = sizeof(BoundsFault),
                      .rank = 1,
                      .strides = {layout.fault_stride}};
  faults.extents[0] = layout.faults;
  auto* copies = reinterpret_cast<std::byte*>(faults_of(step));
  compute().copy(Copy::between(dense_like(faults, faults.extents, copies), faults));
}

bool PlanRunner::check() {
  if (job_->stop.stop_requested() && checked_ < plan_->schedule.steps()) {
    finish_checked();
    throw cancellation(job_->stages);
  }
  const Index step = checked_;
  if (step == launched_ || !compute().is_complete(in_flight(step).computed)) return false;
  PagedSteps* const paged = job_->paged;
  if (paged == nullptr) {
    throw_on_fault(step);
  } else if (!paged->check(memory_.get(), step)) {
    end_after(step);
    return true;
  }
  for (std::size_t s = 0; s < arrays_.size(); ++s) {
    std::vector<Copy>& copies = in_flight(step).downloads[s];
    if (paged != nullptr) copies = paged->downloads(*arrays_[s].group, copies);
    if (unwritten_flags_of(step)[s] == std::byte{0}) {
      for (Copy& copy : copies) copy.write_mask = nullptr;
    }
    download(arrays_[s], copies, step);
  }
  if (const auto& nested = in_flight(step).nested)
    nested->transfers().download.submit(down_, metrics_->transfer_stats, step);
  in_flight(step).downloaded = down_.ticket();
  ++checked_;
  return true;
}

void PlanRunner::throw_on_fault(Index step) {
  const BoundsFault* faults = faults_of(step);
  for (int s = 0; s < std::ssize(job_->stages); ++s) {
    const Stage& stage = job_->stages[s];
    auto error = in_flight(step).bindings->error(s, reinterpret_cast<const std::byte*>(faults),
                                                 sizeof(BoundsFault));
    for (const WindowUse& use : stage.uses) {
      if (faults++->checksum != 0 && !error) error = write_error(stage, use);
    }
    if (!error) continue;
    // Completing the earlier chunks leaves the host's data the same in every run.
    finish_checked();
    throw AccessError(*error);
  }
}

void PlanRunner::finish_checked() {
  down_.flush();
  for (Index step = retired_; step < checked_; ++step) {
    if (const auto& nested = in_flight(step).nested) nested->transfers().unpack_from();
  }
}

void PlanRunner::end_after(Index step) {
  for (Index s = retired_; s <= step; ++s) {
    for (const StreamedArray& array : arrays_) {
      const AliasGroup& group = *array.group;
      const std::vector<Copy> leaving =
          slot(array, s).downloads(slot(array, s < step ? s + 1 : plan_->schedule.steps()));
      // A stray access may have changed an earlier slot, which no comparison has seen.
      download(array, s < step ? leaving : job_->paged->downloads(group, leaving), s);
    }
  }
  down_.flush();
  end_step_ = checked_ = step + 1;
}

bool PlanRunner::retire() {
  if (job_->paged != nullptr && checked_ < launched_) return false;
  if (is_serialized() && launched_ < std::min(admitted_, end_step_)) return false;
  if (retired_ == checked_ || !down_.done(steps_.front().downloaded)) return false;
  if (steps_.front().nested) steps_.front().nested->transfers().unpack_from();
  steps_.pop_front();
  ++metrics_->statistics.chunks;
  report_progress(*options_, job_->stages, plan_->schedule, retired_++);
  return true;
}

Slot PlanRunner::slot(const StreamedArray& array, Index step) const {
  return {*plan_, *array.group, memory_.get(), step};
}

BoundsFault* PlanRunner::faults_of(Index step) const {
  return reinterpret_cast<BoundsFault*>(reports_.get() + (step % most_in_flight_ * report_bytes_));
}

std::byte* PlanRunner::unwritten_flags_of(Index step) const {
  return reinterpret_cast<std::byte*>(faults_of(step) + plan_->layout.faults);
}

}  // namespace millrace::detail
