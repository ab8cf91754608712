// Uploads the pages that enter each step, launches its loops, and downloads what they have changed.
#include "engine/fused/pass_runner.hpp"

#include <algorithm>

#include "engine/paged/redirected_loop.hpp"

namespace millrace::detail {
namespace {

/// A slot and a range both end at a whole page, so a copy may be rounded up for `copy_together`.
Index padded(const Interval& offsets) { return round_up(offsets.size(), 16); }

}  // namespace

PassRunner::PassRunner(const PassPlan& plan, std::span<const RecordedLoop> loops,
                       std::span<ViewMemory* const> arrays, PassChecks& checks,
                       const std::byte* ring, Device& device, CallMetrics& metrics)
    : StepPipeline(loops.front().stage.loop->instance(), std::ssize(plan.launches), device,
                   metrics),
      plan_(&plan),
      loops_(loops),
      arrays_(arrays),
      checks_(&checks),
      ring_(address_of(ring)),
      alias_(device.memory().slots_of(ring).alias(
          std::ssize(plan.ring.pages) * plan.ring.page_bytes, plan.ring.mapping(ring_))),
      steps_(plan.launches.size()),
      layers_done_(loops.size()),
      chunks_done_(loops.size()),
      flags_(device.status_buffers().allocate(round_up(std::ssize(plan.ring.pages), 1 << 16))) {
  for (const ArrayRole& role : plan.roles) dead_after_.push_back(role.dead_after);
  std::fill_n(flags_.get(), plan.ring.pages.size(), std::byte{0});
}

std::vector<IntervalSet> PassRunner::run() {
  checks_->begin(compute());
  run_steps();
  checks_->check_pass();
  const Loop& last = *loops_.back().stage.loop;
  if (last.kind().has_result) last.deliver(checks_->reduction_storage());
  return std::move(dead_after_);
}

Index PassRunner::shift_of(int array) const {
  if (!plan_->roles[array].is_streamed) return 0;
  return alias_.begin + (plan_->ring.first_page[array] * plan_->ring.page_bytes) -
         arrays_[array]->addresses().begin;
}

void PassRunner::transfer(std::span<const int> pages, bool to_device, Index step) {
  for (std::size_t first = 0, end = 0; first < pages.size(); first = end) {
    const int a = plan_->ring.pages[pages[first]].array;
    for (end = first + 1; end < pages.size() && pages[end] == pages[end - 1] + 1 &&
                          plan_->ring.pages[pages[end]].array == a;) {
      ++end;
    }
    const Interval run{plan_->ring.pages[pages[first]].offsets.begin,
                       plan_->ring.pages[pages[end - 1]].offsets.end};
    const IntervalSet& dead = to_device ? plan_->shape.arrays[a].dead : dead_after_[a];
    for (const Interval& part : dead.gaps_within(run)) {
      const Index home = arrays_[a]->addresses().begin + part.begin;
      const Index slot = home + shift_of(a);
      submit(to_device ? copy_of_bytes(slot, home, part.size())
                       : copy_of_bytes(home, slot, part.size()),
             to_device, MemoryKind::pinned, {arrays_[a]->label(), step});
    }
  }
}

bool PassRunner::admit() {
  const Index step = admitted_;
  if (step == end_step_) return false;
  const PageRing::Step& own = plan_->ring.steps[step];
  if (checked_ < own.upload_after_checked || retired_ < own.upload_after_retired) return false;
  std::vector<int> pages = own.entering;
  std::erase_if(pages, [&](int p) { return plan_->ring.pages[p].is_resident; });
  transfer(pages, true, step);
  steps_[step].uploaded = up_.ticket();
  ++admitted_;
  return true;
}

bool PassRunner::launch() {
  const Index step = launched_;
  if (step == admitted_ || step - checked_ == PassChecks::most_unchecked_steps ||
      retired_ < plan_->ring.steps[step].launch_after_retired || !up_.done(steps_[step].uploaded)) {
    return false;
  }
  // A step may have a hundred launches, between which the transfers need attention too.
  if (launches_done_ == 0) prepare_pages(step);
  const std::vector<PassLaunch>& launches = plan_->launches[step];
  const std::size_t end = std::min(launches_done_ + 8, launches.size());
  while (launches_done_ < end) launch_loop(launches[launches_done_++], step);
  if (launches_done_ < launches.size()) return true;
  finish_pages(step);
  checks_->after_step(compute(), step);
  steps_[step].computed = compute().record_event();
  launches_done_ = 0;
  ++launched_;
  return true;
}

void PassRunner::prepare_pages(Index step) {
  std::vector<Copy> copies;
  for (const int p : plan_->ring.steps[step].entering) {
    const PageRing::Page& page = plan_->ring.pages[p];
    const Index slot = slot_address(page.slot);
    if (page.is_resident && page.has_values) {
      copies.push_back(copy_of_bytes(slot, home_of(page), padded(page.offsets)));
    } else if (page.spare >= 0) {
      copies.push_back(copy_of_bytes(slot_address(page.spare), slot, padded(page.offsets)));
    } else if (device_->backend().poisons_buffers()) {
      for (const Interval& dead : plan_->shape.arrays[page.array].dead.within(page.offsets))
        compute().fill(pointer_to(slot + dead.begin - page.offsets.begin), dead.size(), poison);
    }
  }
  compute().copy_together(copies);
}

void PassRunner::launch_loop(const PassLaunch& launch, Index step) {
  const RecordedLoop& recorded = loops_[launch.loop];
  const PassLoop& loop = plan_->shape.loops[launch.loop];
  layers_done_[launch.loop] += launch.layers.size();
  ChunkLaunch chunk{.range = recorded.stage.iterations.box,
                    .storage = checks_->reduction_storage(),
                    .number = chunks_done_[launch.loop]++,
                    .last = layers_done_[launch.loop] == loop.layers.size(),
                    .check_results = {},
                    .edges = {},
                    .is_fused = std::ranges::none_of(loop.uses, &PassUse::wants_touches)};
  chunk.range[recorded.footprint->split_index] = launch.layers;
  std::vector<ViewBinding> bindings = checks_->bindings(launch);
  for (std::size_t u = 0; u < bindings.size(); ++u)
    bindings[u].shift = shift_of(loop.uses[u].array);
  metrics_->timeline.time(compute(), Track::compute, {recorded.stage.label, step}, 0, [&] {
    launch_bound(compute(), recorded.stage, chunk, std::move(bindings));
  });
  checks_->after_launch(compute(), launch.loop);
}

void PassRunner::finish_pages(Index step) {
  std::vector<Copy> compared;
  std::vector<Copy> to_resident;
  for (const int p : plan_->ring.steps[step].leaving) {
    const PageRing::Page& page = plan_->ring.pages[p];
    const Index slot = slot_address(page.slot);
    if (page.spare >= 0)
      compared.push_back(copy_of_bytes(slot_address(page.spare), slot, padded(page.offsets)));
    if (page.is_resident && page.may_return)
      to_resident.push_back(copy_of_bytes(home_of(page), slot, padded(page.offsets)));
  }
  steps_[step].first_flag = std::exchange(flags_used_, flags_used_ + std::ssize(compared));
  compute().find_changes(compared, flags_.get() + steps_[step].first_flag, false);
  compute().copy_together(to_resident);
}

bool PassRunner::check() {
  const Index step = checked_;
  if (step == launched_ || !compute().is_complete(steps_[step].computed)) return false;
  checks_->check_step(step, dead_after_);
  std::vector<int> changed;
  const std::byte* flag = flags_.get() + steps_[step].first_flag;
  for (const int p : plan_->ring.steps[step].leaving) {
    const PageRing::Page& page = plan_->ring.pages[p];
    const bool differs = page.spare < 0 || *flag++ != std::byte{0};
    if (differs && page.may_return && !page.is_resident) changed.push_back(p);
  }
  transfer(changed, false, step);
  steps_[step].downloaded = down_.ticket();
  ++checked_;
  return true;
}

bool PassRunner::retire() {
  if (retired_ == checked_ || !down_.done(steps_[retired_].downloaded)) return false;
  ++metrics_->statistics.chunks;
  ++retired_;
  return true;
}

}  // namespace millrace::detail
