// Observes a loop's footprints, turns them into windows on spilled pages, and has those streamed.
#include "engine/paged/paged_sweep.hpp"

#include <algorithm>
#include <bit>

#include "backend/polling.hpp"
#include "core/arithmetic.hpp"
#include "engine/paged/paged_steps.hpp"
#include "engine/paged/pointer_trial.hpp"
#include "engine/run/plan_runner.hpp"

namespace millrace::detail {
namespace {

/// An observed slice has at most so many iterations, and this share of the loop, or else one layer.
constexpr Index slice_iterations = 1 << 15;
constexpr Index slices_per_loop = 128;
constexpr int most_slices = 4;
constexpr int most_failures = 3;
/// A kernel's single access to the host takes as long as streaming this many bytes does.
constexpr Index access_cost = 128;
/// Launching a team that returns at once takes as long as streaming this many bytes does.
constexpr Index idle_team_bytes = 48;
constexpr int ring_depth = 4;
constexpr Index most_streams = (RedirectedLoop::most_entries / (2 * ring_depth)) - 1;

/// The ring takes the place of pages, which then have to travel too, so it gets a small share of
/// the budget. But a step costs the host as much as 3 MiB on the link, so slots should not be
/// smaller.
Index ring_bytes_for(Device& device) {
  const Index budget = device.memory().budget();
  const Index page = device.backend().pages().granularity();
  return std::clamp(std::max(budget / 64, std::min(12 * page, budget / 24)), page,
                    Index{512} << 20U);
}

bool sweeps(const PagedArray& array) { return array.sweeps; }

/// A window on the zone of a stream, which declares the stream's footprint.
SharedWindowSpec window_on(const PagedArray& array, const Stream& stream) {
  Storage storage;
  storage.array = {.data = pointer_to(array.addresses_of(stream.zone).begin),
                   .element_bytes = array.element_bytes,
                   .rank = 1,
                   .strides = {array.element_bytes}};
  storage.array.extents[0] = stream.zone.size();
  storage.writable = array.writable;
  storage.label = array.memory->label();
  const DimAccess& dim = stream.access;
  const Mapping mapping{dim.stride, dim.reach.begin - stream.zone.begin, dim.divisor};
  const Halo halo(0, std::max<Index>(0, dim.reach.size() - std::abs(dim.stride)));
  return adopt(WindowSpec::make(std::move(storage),
                                {.halo = halo, .dims = follow(dim.loop_index, mapping)},
                                {array.writable ? Direction::tofrom : Direction::to}));
}

}  // namespace

PagedSweep::PagedSweep(const ExecutorContext& context, const Stage& stage,
                       std::span<PagedArray> arrays, Device& device, CallMetrics& metrics)
    : context_(&context),
      stage_(&stage),
      instance_(stage.loop->instance()),
      arrays_(arrays),
      device_(&device),
      metrics_(&metrics),
      usual_ring_bytes_(ring_bytes_for(device)),
      loop_(stage, arrays, device),
      queues_(device.lease_queues(instance_)) {
  // Pages that must spill for the ring do so now, while they still count as discarded.
  reserve_ring(ring_limit(usual_ring_bytes_));
}

void PagedSweep::reserve_ring(Index bytes) const {
  std::ignore = device_->allocate_buffers(bytes, BlockUse::paging);
}

Index PagedSweep::ring_limit(Index wanted) const {
  const Index own = as_index(context_->options.memory_limit);
  return std::min(std::max(wanted, usual_ring_bytes_),
                  own != 0 ? own : device_->memory().budget() / 4);
}

void PagedSweep::run(LoopHistory::Entry& history) {
  using Verdict = LoopHistory::Verdict;
  index_ = history.split_index;
  const int rank = stage_->iterations.rank;
  const Index all = stage_->iterations.box.volume();
  for (int tried = 1; !loop_.rest().empty() && failures_ < most_failures;) {
    const Index before = loop_.rest().volume();
    observe();
    const auto any_spilled = [&](const auto& predicate) {
      return std::ranges::any_of(arrays_, [&](const PagedArray& array) {
        return !array.memory->spilled().empty() && predicate(array);
      });
    };
    if (any_spilled(sweeps)) {
      history.split_index = index_;
      if (history.verdict == Verdict::untried || history.verdict == Verdict::inconclusive) {
        history.verdict = try_for_pointers();
      }
      if (history.verdict != Verdict::uses_indices) break;
      tried = rank;
      if (follow_streams()) break;
      if (before - loop_.rest().volume() < all / 16) ++failures_;
      continue;
    }
    const bool needs_none =
        loop_.rest().volume() < before &&
        !any_spilled([](const PagedArray& array) { return array.link_bytes > 0; });
    if (needs_none || tried++ == rank) break;
    index_ = (index_ + 1) % rank;
  }
  if (!loop_.rest().empty()) {
    for (PagedArray& array : arrays_) array.sweeps = false;
    run_directly(rest().end, rules_beside({}));
    note_unexpected_accesses(loop_, arrays_);
  }
  loop_.deliver_results();
}

Index PagedSweep::slice_layers() const {
  const Index per_layer = loop_.rest().volume() / rest().size();
  const Index iterations = std::min(slice_iterations, loop_.rest().volume() / slices_per_loop);
  // A power of two shows a speed such as a half exactly.
  return as_index(std::bit_floor<std::size_t>(std::max<Index>(1, iterations / per_layer)))
         << static_cast<unsigned>(failures_);
}

LoopHistory::Verdict PagedSweep::try_for_pointers() {
  PointerTrial trial(loop_, arrays_, {rest().begin, rest().begin + observed_layers_}, *device_,
                     *queues_);
  const std::vector<Observation> seen = observe_slice(observed_layers_);
  try {
    return trial.run(seen);
  } catch (const AllocationError&) {
    return LoopHistory::Verdict::inconclusive;
  }
}

void PagedSweep::observe() {
  Index layers = slice_layers();
  const Index last_layer = rest().begin + (rest().size() / 4);
  for (PagedArray& array : arrays_) {
    array.streams.clear();
    array.sweeps = false;
  }

  std::vector<Observation> previous;
  for (int slices = 1; slices <= most_slices && rest().begin + layers <= last_layer; ++slices) {
    const Interval slice{rest().begin, rest().begin + layers};
    std::vector<Observation> seen = observe_slice(layers);
    if (std::ranges::all_of(seen, [](const Observation& one) { return one.accesses == 0; })) {
      // The body skips the ghost layers.
      layers *= slices > 1 ? 2 : 1;
      slices = std::min(slices, 1);
      previous.clear();
      continue;
    }
    bool is_steady = !previous.empty();
    for (std::size_t a = 0; a < previous.size(); ++a) {
      const SlicePair pair{previous[a], seen[a], slice, stage_->iterations.box[index_], index_};
      fit(arrays_[a], pair);
      is_steady = is_steady && (pair.is_steady() || arrays_[a].memory->spilled().empty());
    }
    if (is_steady) return;
    previous = std::move(seen);
  }
}

std::vector<Observation> PagedSweep::observe_slice(Index layers) {
  const Index iterations = loop_.rest().volume() / rest().size() * layers;
  observed_layers_ = layers;
  run_directly(rest().begin + layers,
               std::vector(arrays_.size(), AccessRules{{}, AccessRules::Tally::footprint}));
  std::vector<Observation> seen;
  for (PagedArray& array : arrays_) {
    const Observation& own = seen.emplace_back(loop_.tallies(seen.size()),
                                               array.memory->addresses(), array.element_bytes);
    array.may_stream = array.may_stream && !own.escaped;
    if (!array.sweeps)
      array.link_bytes = saturating_product(own.accesses * access_cost,
                                            stage_->iterations.box.volume() / iterations);
    if (own.escaped) array.link_bytes = std::max(array.link_bytes, array.span.size());
    if (!array.writable) continue;
    if (own.escaped) array.discarded = {};
    for (const Interval& cluster : own.clusters)
      array.discarded.remove(array.addresses_of(cluster));
  }
  return seen;
}

void PagedSweep::fit(PagedArray& array, const SlicePair& slices) const {
  const Index margin = (usual_ring_bytes_ / 256 / array.element_bytes) << (2U * failures_);
  array.streams = slices.streams(array.memory->addresses().size() / array.element_bytes, margin);
  Index swept = 0;
  Index width = 0;
  for (const Stream& stream : array.streams) {
    swept += stream.over(slices.all_layers).size() * array.element_bytes;
    width +=
        stream.over({slices.layers.begin, slices.layers.begin + 1}).size() * array.element_bytes;
  }
  const Index direct = saturating_product(slices.second.accesses * access_cost,
                                          slices.all_layers.size() / slices.layers.size());
  array.sweeps = swept > 0 && swept <= direct && width <= swept / 2 &&
                 std::ssize(array.streams) <= most_streams;
  array.link_bytes =
      array.sweeps ? swept : std::max(direct, slices.second.escaped ? array.span.size() : 0);
}

std::vector<PagedSweep::StreamRef> PagedSweep::spilled_streams(const Interval& layers) const {
  std::vector<StreamRef> found;
  for (std::size_t a = 0; a < arrays_.size(); ++a) {
    const PagedArray& array = arrays_[a];
    for (const Stream& stream : array.streams) {
      const Interval touched = array.addresses_of(stream.over(layers));
      if (array.may_stream && array.sweeps && !touched.within(array.memory->spilled()).empty())
        found.push_back({a, &stream});
    }
  }
  return found;
}

bool PagedSweep::follow_streams() {
  const Index shortest = ceil_div(stage_->iterations.box[index_].size(), slices_per_loop);
  // The last layers, like the first, often have code of their own that no trial has seen. So they
  // run on the pages where they are.
  const Index last_streamed = rest().end - observed_layers_;
  while (rest().begin < last_streamed) {
    // A job goes on until one more stream meets spilled pages, or one leaves them.
    const Interval left{rest().begin, last_streamed};
    const std::vector<StreamRef> streams = spilled_streams({left.begin, left.begin + shortest});
    const Index length = largest_fitting(left.size() + 1, [&](Index layers) {
      const Index end = left.begin + layers;
      return layers <= shortest ||
             (spilled_streams({left.begin, end}).size() == streams.size() &&
              spilled_streams({end - shortest, end}).size() == streams.size());
    });
    if (streams.empty()) {
      run_directly(left.begin + length, rules_beside({}));
      note_unexpected_accesses(loop_, arrays_);
    } else if (!stream(streams, left.begin + length)) {
      return false;
    }
  }
  return true;
}

std::vector<AccessRules> PagedSweep::rules_beside(std::span<const StreamRef> streamed) {
  std::vector<AccessRules> rules(arrays_.size());
  for (std::size_t a = 0; a < arrays_.size(); ++a) {
    PagedArray& array = arrays_[a];
    const auto first_streamed = std::ranges::find(streamed, a, &StreamRef::array);
    const bool is_streamed = first_streamed != streamed.end();
    if (!array.sweeps && array.link_bytes > 0 && array.writable) array.discarded = {};
    if (!array.writable || (!is_streamed && array.discarded.empty())) continue;
    rules[a].tally = AccessRules::Tally::flag;
    if (!array.sweeps) continue;
    // The streams that need no slots are in the resident pages before those that do.
    Interval resident{array.memory->addresses().begin, array.memory->spilled().begin};
    if (is_streamed)
      resident.end = std::min(resident.end, array.addresses_of(first_streamed->stream->zone).begin);
    array.discarded.remove(resident);
    if (!resident.empty()) rules[a].entries.push_back({resident, resident.begin});
  }
  return rules;
}

bool PagedSweep::stream(std::span<const StreamRef> streams, Index end) {
  Stage part = *stage_;
  part.iterations.box = loop_.rest();
  part.iterations.box[index_].end = end;
  part.reduction_storage = {};
  std::vector<SharedWindowSpec> specs;
  std::vector<std::size_t> array_of_use;
  Index bytes = 0;
  // A ring needs two slots of a layer with its neighbours, and one more to find what has changed.
  Index minimum = 0;
  for (const auto& [a, stream] : streams) {
    const WindowSpec& spec = *specs.emplace_back(window_on(arrays_[a], *stream));
    part.uses.push_back({.spec = &spec,
                         .direction = spec.mode.direction,
                         .rank = 1,
                         .alignment = 64,
                         .paged = true});
    array_of_use.push_back(a);
    minimum +=
        (arrays_[a].writable ? 3 : 2) * stream->access.reach.size() * arrays_[a].element_bytes;
    bytes += stream->over(part.iterations.box[index_]).size() * arrays_[a].element_bytes;
  }

  const IsResident is_resident = [](const WindowUse& /*use*/) { return false; };
  Options options{.chunk = context_->options.chunk,
                  .buffers = std::min(context_->options.buffers, ring_depth)};
  options.memory_limit = ring_limit(3 * minimum);

  std::optional<JobPlan> plan;
  std::optional<PagedSteps> steps;
  FusedJob job{instance_, {&part, 1}, {}};
  std::optional<PlanRunner> runner;
  try {
    plan =
        make_plan(job.stages, is_resident, options, {.concurrency = instance_.concurrency}, index_);
    const Index idle_teams = part.iterations.league ? stage_->iterations.box.volume() : 0;
    if (idle_teams * plan->schedule.steps() * idle_team_bytes <= 2 * bytes) {
      plan->layout.bytes = as_index(options.memory_limit);  // So later loops can reuse the block.
      reserve_ring(plan->layout.bytes);
      job.paged =
          &steps.emplace(*plan, loop_, arrays_, array_of_use, rules_beside(streams), *device_);
      runner.emplace(job, *plan, options, *device_, *metrics_);
    }
  } catch (const MemoryLimitError&) {  // NOLINT(bugprone-empty-catch): it runs without a ring.
  } catch (const AllocationError&) {   // NOLINT(bugprone-empty-catch)
  }
  if (!runner) {
    failures_ = most_failures;
    return false;
  }
  metrics_->statistics.peak_bytes = std::max(metrics_->statistics.peak_bytes, options.memory_limit);
  runner->run();
  for (const StreamRef& streamed : streams) loop_.refuse_escape(streamed.array);
  return rest().begin == end;
}

void PagedSweep::run_directly(Index end, std::span<const AccessRules> rules) {
  Queue& compute = *queues_->compute;
  metrics_->timeline.time(compute, Track::compute,
                          {stage_->label, as_index(metrics_->statistics.chunks++)}, 0,
                          [&] { loop_.launch(compute, index_, end, rules); });
  wait_for(compute);
}

}  // namespace millrace::detail
