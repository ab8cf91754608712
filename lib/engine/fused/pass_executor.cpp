// Describes recorded loops to the planner, runs its plan, and tells the page policy what it cost.
#include "engine/fused/pass_executor.hpp"

#include <algorithm>
#include <millrace/core/detail/text.hpp>
#include <numeric>

#include "backend/polling.hpp"
#include "core/scope_exit.hpp"
#include "engine/access/window_visitors.hpp"
#include "engine/fused/pass_runner.hpp"
#include "engine/paged/paged_loop.hpp"
#include "engine/run/in_place.hpp"
#include "profiling/kokkos_tools.hpp"

namespace millrace::detail {
namespace {

constexpr std::size_t most_remembered_rings = 1024;
/// After so many plans whose ring has spilled more pages, the ring stays as it is.
constexpr int most_ring_sizes = 3;

/// The loops, and in `arrays` their allocations in the order in which they first appear.
PassShape describe_loops(std::span<const RecordedLoop> loops, std::vector<ViewMemory*>& arrays) {
  const auto locate = [&](const ViewUse& view) {
    ViewMemory* const memory = view.allocation->memory.get();
    auto found = std::ranges::find(arrays, memory);
    if (found == arrays.end()) found = arrays.insert(found, memory);
    const Index begin = memory->addresses().begin;
    return PassDiscard{static_cast<int>(found - arrays.begin()),
                       {view.addresses.begin - begin, view.addresses.end - begin}};
  };
  PassShape shape;
  for (const RecordedLoop& recorded : loops) {
    const Stage& stage = recorded.stage;
    PassLoop& loop = shape.loops.emplace_back();
    loop.layers = stage.iterations.box[recorded.footprint->split_index];
    loop.teams = stage.iterations.league ? stage.iterations.box.volume() : 0;
    loop.has_result = stage.loop->kind().has_result;
    loop.version = recorded.footprint->version;
    for (std::size_t v = 0; v < stage.views.size(); ++v) {
      const ViewUse& view = stage.views[v];
      const auto [array, offsets] = locate(view);
      loop.uses.push_back({array, offsets, view.element_bytes, view.layer_elements, view.writable,
                           recorded.footprint->views[v]});
    }
    for (const ViewUse& view : recorded.discards) loop.discards.push_back(locate(view));
  }
  return shape;
}

PassArray describe_array(const ViewMemory& memory) {
  const Interval all = memory.addresses();
  PassArray array{all.size(), all.size() - memory.spilled().size(), !memory.range().is_arena, {}};
  for (const Interval& dead : memory.range().discarded_within(all))
    array.dead.add({dead.begin - all.begin, dead.end - all.begin});
  return array;
}

void apply_discards(const RecordedLoop& recorded, Device& device) {
  const std::shared_lock hold(runtime().page_lock);
  for (const ViewUse& view : recorded.discards)
    discard_now(device, *view.allocation->memory, view.addresses);
}

void run_one_by_one(std::span<const RecordedLoop> loops, Device& device) {
  for (const RecordedLoop& recorded : loops) {
    const Loop& loop = *recorded.stage.loop;
    NonOwningCopy in_place(loop);
    run_in_place(&recorded.context, loop, &in_place, offset_width_of(recorded.stage.views));
    apply_discards(recorded, device);
  }
}

void note_costs(const PassPlan& plan, std::span<ViewMemory* const> arrays, DeviceMemory& memory) {
  bool is_temporary_resident = false;
  bool is_other_spilled = false;
  for (std::size_t a = 0; a < arrays.size(); ++a) {
    PagedRange& range = arrays[a]->range();
    const ArrayRole& role = plan.roles[a];
    if (role.is_temporary) memory.note_temporary(range);
    memory.note_use(range, role.link_bytes);
    is_temporary_resident |= role.is_temporary && range.resident_bytes() > 0;
    is_other_spilled |= role.link_bytes > 0 && !range.spilled().empty();
  }
  if (is_temporary_resident && is_other_spilled) memory.request_review();
}

}  // namespace

struct PassExecutor::Prepared {
  std::vector<ViewMemory*> arrays;
  /// Null if the first loop runs alone.
  std::shared_ptr<const PassPlan> plan;
  DeviceMemory::Block ring;
  std::unique_ptr<PassChecks> checks;
};

void PassExecutor::prepare(Prepared& pass, std::span<const RecordedLoop> loops, Device& device) {
  DeviceMemory& memory = device.memory();
  PassShape shape = describe_loops(loops, pass.arrays);
  const Index own_limit = as_index(loops.front().context.options.memory_limit);
  PassLimits limits{
      .ring_bytes = std::min(memory.budget() / 4 * 3, own_limit > 0 ? own_limit : huge),
      .budget = memory.budget(),
      .page_bytes = memory.ring_page_bytes(),
      .granularity = device.backend().pages().granularity()};
  const auto is_described = [&] {
    return std::ranges::equal(shape.arrays, pass.arrays,
                              [](const PassArray& array, ViewMemory* own) {
                                return array.resident_bytes == array.bytes - own->spilled().size();
                              });
  };
  for (int sizes = 0; !is_described();) {
    shape.arrays.clear();
    for (const ViewMemory* array : pass.arrays) shape.arrays.push_back(describe_array(*array));
    pass.checks.reset();
    pass.plan = planner_.plan(shape, limits);
    const Index needed = pass.plan ? pass.plan->ring.bytes() : 0;
    if (needed == 0) return;
    if (!pass.ring || memory.size_of(pass.ring.get()) < needed) {
      pass.ring.reset();
      const Index wanted = std::min(needed + (needed / 8), limits.ring_bytes);
      pass.ring = memory.try_allocate_ring(needed, wanted / limits.page_bytes * limits.page_bytes);
      if (!pass.ring) {
        limits.ring_bytes = needed / 2;
        shape.arrays.clear();
        continue;
      }
      if (++sizes == most_ring_sizes) limits.ring_bytes = memory.size_of(pass.ring.get());
    }
    pass.checks = std::make_unique<PassChecks>(
        *pass.plan, loops.first(pass.plan->shape.loops.size()), pass.arrays, device);
  }
}

void PassExecutor::trim_ring(Device& device, Index needed, Index allocated) {
  // A step may have one pass with a large ring, and many with small ones.
  if (needed > need_when_freed_) {
    remembered_rings_ = std::min(2 * remembered_rings_, most_remembered_rings);
    need_when_freed_ = huge;
  }
  recent_rings_.push_back(needed);
  if (recent_rings_.size() <= remembered_rings_) return;
  recent_rings_.pop_front();
  const Index most = std::ranges::max(recent_rings_);
  if (most > 0 && allocated <= most + (most / 3) + device.memory().ring_page_bytes()) return;
  if (device.memory().free_ring()) need_when_freed_ = most + (most / 3);
  recent_rings_.clear();
}

std::size_t PassExecutor::run_first(std::span<const RecordedLoop> loops, Device& device,
                                    std::string_view ended_by) {
  std::size_t count = 1;
  const auto log = [&](const CallTransferStats& moved) {
    const Stage& last = loops[count - 1].stage;
    const std::string cause = count == loops.size()
                                  ? std::string(ended_by)
                                  : named("loop", loops[count].stage.label) +
                                        ", with which the ring would not fit the budget";
    device.transfer_stats().add_pass(loops.front().stage.label, last.label, count, cause, moved);
  };
  if (loops.size() > 1) {
    const ProfilingRegion region("fused loops", loops.front().stage.label);
    device.memory().review_if_due();
    const PageLock::Exclusive alone(runtime().page_lock);
    device.backend().pages().wait_for_device();
    for (const RecordedLoop& recorded : loops) {
      if (!recorded.stage.loop->kind().on_host) break;
      for (const ViewUse& view : recorded.stage.views)
        view.allocation->memory->range().revive_written();
    }
    Prepared pass;
    CallMetrics metrics(loops.back().context.options.trace);
    std::unique_ptr<PassRunner> runner;
    try {
      prepare(pass, loops, device);
      count = pass.plan ? pass.plan->shape.loops.size() : 1;
      if (pass.checks) {
        runner = std::make_unique<PassRunner>(*pass.plan, loops.first(count), pass.arrays,
                                              *pass.checks, pass.ring.get(), device, metrics);
      }
    } catch (const AllocationError&) {
      count = 1;
    }
    const Index allocated = pass.ring ? device.memory().size_of(pass.ring.get()) : 0;
    if (runner) {
      std::vector<IntervalSet> dead;
      for (const ViewMemory* array : pass.arrays) array->range().revive(array->addresses());
      metrics.statistics.loops = count;
      metrics.statistics.peak_bytes = pass.plan->ring.bytes();
      metrics.run_and_record(*loops[count - 1].context.state, &device, [&] {
        const ScopeExit drain([&] { runner.reset(); });
        dead = runner->run();
      });
      for (std::size_t a = 0; a < pass.arrays.size(); ++a) {
        const Interval all = pass.arrays[a]->addresses();
        for (const Interval& part : dead[a].merged_within({0, all.size()}))
          discard_now(device, *pass.arrays[a], {all.begin + part.begin, all.begin + part.end});
        note_written_share(*pass.arrays[a], metrics.transfer_stats);
      }
      for (int l = 0; l < as_index(count); ++l)
        loops[l].footprint->is_stale =
            loops[l].footprint->is_stale || pass.checks->has_surprised(l);
    } else if (count > 1) {
      run_one_by_one(loops.first(count), device);
    }
    if (count > 1) {
      note_costs(*pass.plan, pass.arrays, device.memory());
      pass.ring.reset();
      trim_ring(device, pass.plan->ring.bytes(), allocated);
      log(metrics.transfer_stats);
      return count;
    }
  }
  log(run_paged(loops.front().context, loops.front().stage, false));
  apply_discards(loops.front(), device);
  trim_ring(device, 0, 0);
  return 1;
}

void discard_now(Device& device, const ViewMemory& memory, const Interval& addresses,
                 bool unseen_writers) {
  if (environment().staging == Staging::always ||
      (device.backend().poisons_buffers() && runtime().has_staged_executor)) {
    device.backend().pages().wait_for_device();
    const Device::QueueLease queues = device.lease_queues();
    queues->upload->fill(pointer_to(addresses.begin), addresses.size(), poison);
    wait_for(*queues->upload);
  }
  if (!memory.range().is_arena && !unseen_writers) memory.range().discard(addresses);
}

}  // namespace millrace::detail
