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

/// Polls flat out while things happen, and ever more slowly during a long kernel.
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
                   Records& records)
    : job_(&job),
      plan_(&plan),
      options_(&options),
      device_(&device),
      timeline_(&records.timeline),
      statistics_(&records.statistics),
      tally_(&records.tally),
      most_in_flight_(2 * Index{plan.depth}),
      report_bytes_(round_up((plan.layout.faults * Index{sizeof(Fault)}) + std::ssize(plan.arrays),
                             alignof(Fault))),
      memory_(device.buffers().take(plan.layout.bytes)),
      reports_(device.reports().take(round_up((most_in_flight_ * report_bytes_) + 1, 1 << 16))),
      guards_(plan, job.stages.size(), memory_.get()),
      queues_(attached_queues(device, job.instance)),
      up_(Channel::Way::up, device.staging(), *queues_, records.timeline, records.statistics),
      down_(Channel::Way::down, device.staging(), *queues_, records.timeline, records.statistics) {
  for (std::size_t a = 0; a < plan.arrays.size(); ++a) {
    const JobArray& array = plan.arrays[a];
    if (array.resident) continue;
    const Memory host = device.backend().locate(array.touched());
    streams_.push_back({&array, &plan.layout.buffers[a], host, Backfill(array)});
    if (host != Memory::pinned && array.uploads()) up_.prepare_for_pageable();
    if (host != Memory::pinned && array.downloads()) down_.prepare_for_pageable();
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
    // From the end of the pipeline to its start, as each turn may free what an earlier one needs.
    const std::array moved{check(), down_.poll(), retire(), launch(), admit(), up_.poll()};
    if (std::ranges::any_of(moved, std::identity{}) || device_->copy_threads().help()) {
      backoff.reset();
    } else {
      backoff.pause();
    }
  }
  deliver_results(job_->stages, layout, memory_.get());
}

bool Pipeline::slot_is_free(const Stream& stream, Index step) {
  const Index last_user = step - stream.buffer->slots;
  if (stream.buffer->whole || last_user < 0 || !stream.array->travels()) return true;
  if (last_user >= (stream.array->downloads() ? retired_ : checked_)) return false;
  // The step after it reads the slot too, to carry elements over. The compute queue keeps its own
  // order, so only an upload must wait for that.
  const Index reader = last_user + 1;
  if (!stream.buffer->carries || !stream.array->uploads() || reader < checked_) return true;
  return reader < launched_ && queues_->compute->reached(in_flight(reader).carried);
}

bool Pipeline::meets_again(const Stream& stream, Index step) const {
  const JobArray& array = *stream.array;
  if (!array.periodic) return false;
  Box all = Box::none();
  for (Index s = retired_; s <= step; ++s) all = hull(all, plan_->timetable.held(array, s));
  return !fits_within(all.extents(), array.frame.extents);
}

std::unique_ptr<Load> Pipeline::stow_load(Index step) {
  const LoadSlots& slots = plan_->loads;
  if (step - retired_ >= (loads_take_turns_ ? 1 : plan_->depth)) return nullptr;
  auto load =
      std::make_unique<Load>(slots.uses, plan_->timetable.range(0, step, step + 1), *device_);
  if (std::ranges::any_of(steps_,
                          [&](const Step& earlier) { return load->depends_on(*earlier.load); })) {
    loads_take_turns_ = true;
    return nullptr;
  }
  if (load->bytes() > slots.slot_bytes) {
    throw ArgumentError("a streamed struct has come to own more than it did when the loop began");
  }
  std::byte* const memory = memory_.get() + slots.offset + (step % plan_->depth * slots.slot_bytes);
  if (device_->backend().poisons_buffers()) queues_->upload->fill(memory, slots.slot_bytes, poison);
  load->stow(memory);
  return load;
}

bool Pipeline::admit() {
  const Index step = admitted_;
  if (step == plan_->timetable.steps() || step - retired_ == most_in_flight_) return false;
  for (const Stream& stream : streams_) {
    if (stream.array->uploads() && !slot_is_free(stream, step)) return false;
    if (meets_again(stream, step)) return false;
  }
  std::unique_ptr<Load> load = plan_->loads.uses.empty() ? nullptr : stow_load(step);
  if (!load && !plan_->loads.uses.empty()) return false;
  Step& admitted = steps_.emplace_back();
  admitted.load = std::move(load);
  if (admitted.load) admitted.load->shipment().up.submit(up_, *tally_, step);
  for (Stream& stream : streams_) {
    if (!stream.array->uploads()) continue;
    const Slot now = slot(stream, step);
    if (now.fresh() && device_->backend().poisons_buffers()) {
      queues_->upload->fill(now.memory(), stream.buffer->slot_bytes, poison);
    }
    upload(stream,
           now.uploads(stream.backfill.admit(
               now.newly_held(stream.array->traffic.fetched, slot(stream, step - 1)))),
           step);
  }
  admitted.uploaded = up_.ticket();
  if (device_->backend().poisons_buffers()) admitted.poisoned = queues_->upload->mark();
  ++admitted_;
  return true;
}

void Pipeline::upload(const Stream& stream, const std::vector<Copy>& copies, Index step) {
  for (const Copy& copy : copies) {
    tell_tool(device_->backend(), {stream.array->label, true, copy.from, copy.to, copy.bytes()});
    up_.submit(copy, stream.host, {stream.array->label, step});
    tally_->add(stream.array->label, true, copy.bytes());
  }
}

bool Pipeline::launch() {
  const Index step = launched_;
  if (step == admitted_) return false;
  Step& now = in_flight(step);
  if (!(now.bindings ? backfilled(step) : begin_launch(step))) return false;
  while (now.next_stage < std::ssize(job_->stages)) {
    launch_stage(now.next_stage++, step);
    if (!backfilled(step)) return true;
  }
  if (now.load && now.load->shipment().has_twins()) {
    queues_->compute->launch(
        [this, load = now.load.get()] { load->shipment().pack_from(context_); });
  }
  report(step);
  now.computed = queues_->compute->mark();
  ++launched_;
  return true;
}

bool Pipeline::begin_launch(Index step) {
  Step& now = in_flight(step);
  if (!up_.done(now.uploaded) || !queues_->upload->reached(now.poisoned)) return false;
  for (const Stream& stream : streams_) {
    if (!stream.array->uploads() && !slot_is_free(stream, step)) return false;
  }
  prepare_slots(step);
  now.bindings =
      std::make_unique<const Bindings>(job_->stages, *plan_, memory_.get(), step, now.load.get());
  if (now.load && now.load->shipment().has_twins()) {
    queues_->compute->launch(
        [this, load = now.load.get()] { load->shipment().unpack_to(context_); });
  }
  return true;
}

void Pipeline::send_fill_values() {
  Index bytes = 0;
  for (const Stream& stream : streams_) {
    if (stream.array->traffic.filler >= 0) bytes += stream.array->frame.element_bytes;
  }
  if (bytes == 0) return;
  fill_values_ = device_->reports().take(round_up(bytes, 1 << 16));
  std::byte* pinned = fill_values_.get();
  for (Stream& stream : streams_) {
    const JobArray& array = *stream.array;
    if (array.traffic.filler < 0) continue;
    // The window's dummy element keeps it: only a fault, which ends the job, overwrites that.
    const Member& filler = array.members[array.traffic.filler];
    stream.fill_value =
        memory_.get() + plan_->layout.fault_of(filler.stage, filler.use) + sizeof(Fault);
    const Index size = array.frame.element_bytes;
    std::copy_n(array.frame.section(filler.uniform).data, size, pinned);
    queues_->compute->copy(
        Copy::between(bytes_at(stream.fill_value, size), bytes_at(pinned, size)));
    pinned += size;
  }
}

void Pipeline::prepare_slots(Index step) {
  Queue& compute = *queues_->compute;
  bool carried = false;
  for (const Stream& stream : streams_) {
    const Slot now = slot(stream, step);
    if (now.fresh() && !stream.array->uploads() && device_->backend().poisons_buffers()) {
      compute.fill(now.memory(), stream.buffer->slot_bytes, poison);
    }
    if (now.fresh() && now.marks() != nullptr) {
      compute.fill(now.marks(), now.mark_bytes(), std::byte{0});
    }
    const Slot before = slot(stream, step - 1);
    for (const Box& box : now.newly_held(stream.array->traffic.filled, before)) {
      compute.copy(broadcast(now.elements_of(box), stream.fill_value));
    }
    for (const Copy& copy : now.carries(before)) {
      timeline_->time(compute, Track::compute, {"millrace::carry", step}, copy.bytes(),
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
  guards_.before(stage, step, hash);
  if (bindings.has_work(stage)) {
    const auto kernels = [&bindings, stage, outer = WorkScope::innermost()] {
      const WorkScope scope(nullptr, outer);
      bindings.launch(stage);
    };
    timeline_->time(compute, Track::compute, {job_->stages[stage].label, step}, 0,
                    [&] { compute.launch(kernels); });
  }
  guards_.after(stage, step, hash);
  for (std::size_t s = 0; s < streams_.size(); ++s) {
    Stream& stream = streams_[s];
    if (!stream.backfill.waits_for(stage)) continue;
    const Timetable& timetable = plan_->timetable;
    stream.backfill.inspect(slot(stream, step), timetable.range(stage, step + 1, timetable.steps()),
                            compute, unmarked_of(step) + s);
  }
}

bool Pipeline::backfilled(Index step) {
  bool all = true;
  for (Stream& stream : streams_) {
    const auto fetch = [&](const std::vector<Copy>& copies) { upload(stream, copies, step); };
    all = stream.backfill.poll(*queues_->compute, up_, fetch) && all;
  }
  return all;
}

void Pipeline::report(Index step) {
  Queue& compute = *queues_->compute;
  std::byte* unmarked = unmarked_of(step);
  for (const Stream& stream : streams_) {
    const auto& downloads = in_flight(step).downloads.emplace_back(
        slot(stream, step).downloads(slot(stream, step + 1)));
    *unmarked = std::byte{0};
    for (const Copy& copy : downloads) {
      if (copy.marks != nullptr) compute.find_unmarked(copy, unmarked);
    }
    ++unmarked;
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
  for (std::size_t s = 0; s < streams_.size(); ++s) {
    const bool all_marked = unmarked_of(step)[s] == std::byte{0};
    for (Copy& copy : in_flight(step).downloads[s]) {
      if (all_marked) copy.marks = nullptr;
      const std::string_view label = streams_[s].array->label;
      tell_tool(device_->backend(), {label, false, copy.to, copy.from, copy.bytes()});
      down_.submit(copy, streams_[s].host, {label, step});
      tally_->add(label, false, copy.bytes());
    }
  }
  if (const auto& load = in_flight(step).load) load->shipment().down.submit(down_, *tally_, step);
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
    // Finishing the chunks before makes the host's state the same in every run.
    finish_checked();
    throw AccessError(*error);
  }
}

void Pipeline::finish_checked() {
  down_.flush();
  for (Index step = retired_; step < checked_; ++step) {
    if (const auto& load = in_flight(step).load) load->shipment().unpack_from();
  }
}

bool Pipeline::retire() {
  if (retired_ == checked_ || !down_.done(steps_.front().downloaded)) return false;
  if (steps_.front().load) steps_.front().load->shipment().unpack_from();
  steps_.pop_front();
  ++statistics_->chunks;
  report_progress(*options_, job_->stages, plan_->timetable, retired_++);
  return true;
}

Slot Pipeline::slot(const Stream& stream, Index step) const {
  return {*stream.array, *stream.buffer, plan_->timetable, memory_.get(), step};
}

Fault* Pipeline::faults_of(Index step) const {
  return reinterpret_cast<Fault*>(reports_.get() + (step % most_in_flight_ * report_bytes_));
}

std::byte* Pipeline::unmarked_of(Index step) const {
  return reinterpret_cast<std::byte*>(faults_of(step) + plan_->layout.faults);
}

}  // namespace millrace::detail
