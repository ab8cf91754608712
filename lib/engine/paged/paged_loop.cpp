// Decides whether a loop on spilled Views is worth streaming, and records which arrays it uses.
#include "engine/paged/paged_loop.hpp"

#include <algorithm>

#include "core/arithmetic.hpp"
#include "core/scope_exit.hpp"
#include "engine/access/window_visitors.hpp"
#include "engine/paged/captured_integers.hpp"
#include "engine/paged/paged_sweep.hpp"
#include "engine/run/in_place.hpp"
#include "engine/run/job.hpp"

namespace millrace::detail {
namespace {

/// A loop that gains nothing from slots runs this often before it is observed again.
constexpr int unobserved_runs = 32;

std::vector<PagedArray> arrays_of(const Stage& stage) {
  std::vector<PagedArray> arrays;
  for (const ViewUse& view : stage.views) {
    ViewMemory* const memory = view.allocation->memory.get();
    auto array = std::ranges::find(arrays, memory, &PagedArray::memory);
    if (array == arrays.end())
      array = arrays.insert(array, {memory, {}, view.element_bytes, view.is_real});
    array->span = hull_of(array->span, view.addresses);
    array->writable = array->writable || view.writable;
  }
  return arrays;
}

/// Sets `may_stream` of each array, and returns whether that holds for one with spilled pages.
bool find_streamable(std::span<PagedArray> arrays, Device& device) {
  bool any = false;
  for (PagedArray& array : arrays) {
    const PagedRange& range = array.memory->range();
    array.may_stream = &array.memory->heap() == &device.views() && !range.is_arena &&
                       !range.is_shared_with_plain_code();
    any = any || (array.may_stream && array.span.overlaps(array.memory->spilled()));
  }
  return any;
}

/// A hash of the integers that the body holds, as the distance of an access from an address may be
/// one.
std::size_t integers_of(const Stage& stage) {
  std::vector<bool> is_ignored;
  const std::vector<std::uint32_t> halves = captured_integers(stage, is_ignored);
  return std::hash<std::string_view>{}(
      {reinterpret_cast<const char*>(halves.data()), halves.size() * 4});
}

void note_uses(std::span<const PagedArray> arrays) {
  for (const PagedArray& array : arrays) {
    array.memory->heap().memory().note_use(array.memory->range(), array.link_bytes);
  }
}

/// Runs the loop in a `PagedSweep`. Returns false, and runs nothing, if that is not possible.
bool sweep(const ExecutorContext& context, const Stage& stage, std::span<PagedArray> arrays,
           Device& device, LoopHistory::Entry& history, const SweepDriver& driver,
           CallMetrics& metrics) {
  const auto lock = lock_executor(context);
  context.instance.fence();
  const PageLock::Exclusive alone(runtime().page_lock);
  if (!find_streamable(arrays, device) && !driver) return false;
  // Kernels on other streams may be using other elements of the same pages.
  device.backend().pages().wait_for_device();
  std::optional<PagedSweep> sweep;
  try {
    sweep.emplace(context, stage, arrays, device, metrics);
  } catch (const AllocationError&) {
    return false;
  }
  for (PagedArray& array : arrays) {
    array.discarded = array.memory->range().revive(array.span);
    array.link_bytes = 0;
  }
  metrics.statistics.loops = 1;
  metrics.run_and_record(*context.state, &device, [&] {
    const ScopeExit drain([&] { sweep.reset(); });
    driver ? driver(*sweep, history) : sweep->run(history);
    sweep->loop().deliver_results();
  });
  history.link_bytes = 0;
  for (const PagedArray& array : arrays) {
    PagedRange& range = array.memory->range();
    for (const Interval& dead : array.discarded.within(array.span)) {
      if (!range.is_shared_with_plain_code()) range.discard(dead);
    }
    history.link_bytes = std::max(history.link_bytes, array.link_bytes);
    note_written_share(*array.memory, metrics.transfer_stats);
  }
  return true;
}

}  // namespace

bool may_meet_spilled_pages(const ExecutorContext* executor, const Loop& loop,
                            const ViewUse& view) {
  if (loop.kind().is_callback) return false;
  if (loop.kind().on_host)
    return executor != nullptr && executor->options.staging == Staging::always;
  return view.allocation->memory->heap().memory().has_spilled();
}

void note_written_share(const ViewMemory& memory, const CallTransferStats& moved) {
  const auto row = moved.rows().find(memory.label());
  if (row == moved.rows().end()) return;
  const bool was_written = 2 * row->second.from_device.bytes > row->second.to_device.bytes;
  PagedRange& range = memory.range();
  range.written_share = ((3 * range.written_share) + (was_written ? 1 : 0)) / 4;
}

CallTransferStats run_paged(const ExecutorContext& context, const Stage& stage,
                            bool holds_plain_memory, const SweepDriver& driver) {
  const Loop& loop = *stage.loop;
  const std::shared_ptr<Device> device = context.state->device(loop.instance());
  device->memory().review_if_due();
  std::vector<PagedArray> arrays = arrays_of(stage);
  Index spanned = 0;
  for (const PagedArray& array : arrays) {
    spanned += array.span.size();
    const bool is_host_memory = loop.kind().on_host && &array.memory->heap() == &device->views();
    if (is_host_memory) array.memory->range().revive_written();
  }

  const Index iterations = stage.iterations.box.volume();
  using Verdict = LoopHistory::Verdict;
  const LoopHistory::Key key{typeid(loop), spanned};
  LoopHistory::Entry history = device->loop_history().find(key).value_or(
      LoopHistory::Entry{.split_index = loop.kind().on_host ? 0 : stage.iterations.rank - 1});
  const bool may_stream =
      !holds_plain_memory && !stage.holds_unshared && find_streamable(arrays, *device);
  if (may_stream || driver) history.select_integers(integers_of(stage));
  const bool is_known = history.iterations == iterations;
  const bool gains_nothing =
      history.link_bytes <= 2 * device->backend().pages().granularity() ||
      (history.verdict != Verdict::untried && history.verdict != Verdict::uses_indices);
  const bool is_skipped = is_known && gains_nothing && ++history.unobserved_runs < unobserved_runs;
  CallMetrics metrics(context.options.trace);
  if ((driver || (may_stream && !is_skipped)) &&
      sweep(context, stage, arrays, *device, history, driver, metrics)) {
    history.iterations = iterations;
    history.unobserved_runs = 0;
    // A callback could wait for other threads, so it must not run while the pages are locked.
    if (context.options.progress) context.options.progress({stage.label, iterations, iterations});
  } else {
    for (PagedArray& array : arrays) {
      const Index each = saturating_product(iterations, array.element_bytes);
      array.link_bytes =
          std::max(each, is_known ? std::min(history.link_bytes, array.span.size()) : 0);
    }
    NonOwningCopy in_place(loop);
    ViewWidth all;
    if (holds_plain_memory) loop.visit_windows(all);
    run_in_place(&context, loop, &in_place, std::max(offset_width_of(stage.views), all.width()));
  }
  device->loop_history().store(key, history);
  // A loop that is observed for fusion will cost the link quite another amount from now on.
  if (!driver) note_uses(arrays);
  return std::move(metrics.transfer_stats);
}

}  // namespace millrace::detail
