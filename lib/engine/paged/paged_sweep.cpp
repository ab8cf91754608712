// Observes a loop's footprints, turns them into windows on spilled pages, and has those streamed.
#include "engine/paged/paged_sweep.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <millrace/core/detail/text.hpp>
#include <numeric>

#include "backend/polling.hpp"
#include "core/arithmetic.hpp"
#include "engine/paged/paged_steps.hpp"
#include "engine/paged/pointer_probe.hpp"
#include "engine/run/plan_runner.hpp"

namespace millrace::detail {
namespace {

/// An observed slice has at most so many iterations, and this share of the loop, or else one layer.
constexpr Index slice_iterations = 1 << 15;
constexpr Index slices_per_loop = 128;
constexpr int most_slices = 4;
constexpr int most_failures = 3;
constexpr int ring_depth = 4;
/// An element in a slot is aligned as in its array, up to this many bytes.
constexpr Index slot_alignment_bytes = 64;
constexpr Index most_footprints = (RedirectedLoop::most_entries / (2 * ring_depth)) - 1;

constexpr std::string_view pointer_advice =
    "A loop that goes from one element to another by address in only some of its iterations, as in "
    "(&u(i))[n], needs mr::lend(u) during the call";

/// The ring takes the place of pages, which then have to travel too, so it gets a small share of
/// the budget. But a step costs the host as much as 3 MiB on the link, so slots should not be
/// smaller.
Index ring_bytes_for(Device& device) {
  const Index budget = device.memory().budget();
  const Index page = device.backend().pages().granularity();
  return std::clamp(std::max(budget / 64, std::min(12 * page, budget / 24)), page,
                    Index{512} << 20U);
}

/// A slot holds whole pages and whole elements, so its size is a multiple of this.
Index slot_unit(const PagedArray& array, Device& device) {
  return std::lcm(array.element_bytes, device.backend().pages().granularity());
}

bool sweeps(const PagedArray& array) { return array.sweeps; }

/// A window on the zone of a footprint, which declares how that moves.
SharedWindowSpec window_on(const PagedArray& array, const Footprint& footprint) {
  const Index unit = slot_alignment_bytes / std::gcd(slot_alignment_bytes, array.element_bytes);
  const Interval zone{footprint.zone.begin / unit * unit, footprint.zone.end / unit * unit};
  Storage storage;
  storage.array = {.data = pointer_to(array.addresses_of(zone).begin),
                   .element_bytes = array.element_bytes,
                   .rank = 1,
                   .strides = {array.element_bytes}};
  storage.array.extents[0] = zone.size();
  storage.writable = array.writable;
  storage.label = array.memory->label();
  const DimAccess& dim = footprint.access;
  const Mapping mapping{dim.stride, dim.reach.begin - zone.begin, dim.divisor};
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
  std::ignore = device.allocate_buffers(ring_limit(usual_ring_bytes_), BlockUse::slots);
}

Index PagedSweep::ring_limit(Index wanted) const {
  const Index own = as_index(context_->options.memory_limit);
  const Index page = device_->backend().pages().granularity();
  const Index most = own != 0 ? own : device_->memory().budget() / 4;
  return std::max(page, std::min(std::max(wanted, usual_ring_bytes_), most) / page * page);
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
        history.verdict = probe_for_pointers();
        if (history.verdict == Verdict::writes_through_pointers) refuse_stray_pointers();
      }
      if (history.verdict != Verdict::uses_indices) break;
      tried = rank;
      if (follow_footprints()) break;
      // After a stray access, the body may be doing something that the probe has not seen.
      if (failures_ < most_failures) history.verdict = Verdict::untried;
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
  is_complete_ = true;
}

Index PagedSweep::slice_layers(int index) const {
  const Index per_layer = loop_.rest().volume() / loop_.rest()[index].size();
  const Index iterations = std::min(slice_iterations, loop_.rest().volume() / slices_per_loop);
  // A power of two shows a speed such as a half exactly.
  return as_index(std::bit_floor<std::size_t>(std::max<Index>(1, iterations / per_layer)))
         << static_cast<unsigned>(failures_);
}

LoopHistory::Verdict PagedSweep::probe_for_pointers() {
  PointerArithmeticProbe probe(loop_, arrays_, {rest().begin, rest().begin + observed_layers_},
                               *device_, *queues_);
  const std::vector<Observation> seen = observe_slice(index_, observed_layers_);
  try {
    return probe.run(seen);
  } catch (const AllocationError&) {
    return LoopHistory::Verdict::inconclusive;
  }
}

void PagedSweep::refuse_stray_pointers() const {
  const auto array = std::ranges::find_if(arrays_, &PagedArray::has_strayed_beside_changes);
  if (array == arrays_.end()) return;
  throw AccessError(fmt::format("{} has changed {} while its spilled pages were being streamed. {}",
                                named("loop", stage_->label), named("View", array->memory->label()),
                                pointer_advice));
}

void PagedSweep::observe() {
  Index layers = slice_layers(index_);
  const Index last_layer = rest().begin + (rest().size() / 4);
  for (PagedArray& array : arrays_) {
    array.footprints.clear();
    array.sweeps = false;
  }

  std::vector<Observation> previous;
  for (int slices = 1; slices <= most_slices && rest().begin + layers <= last_layer; ++slices) {
    const Interval slice{rest().begin, rest().begin + layers};
    std::vector<Observation> seen = observe_slice(index_, layers);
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

std::vector<Observation> PagedSweep::observe_slice(int index, Index layers) {
  index_ = index;
  const Index iterations = loop_.rest().volume() / rest().size() * layers;
  observed_layers_ = layers;
  run_directly(rest().begin + layers,
               std::vector(arrays_.size(), AccessRules{{}, AccessRules::Tally::footprint}));
  std::vector<Observation> seen;
  for (PagedArray& array : arrays_) {
    const Observation& own = seen.emplace_back(loop_.tallies(seen.size()),
                                               array.memory->addresses(), array.element_bytes);
    array.may_stream = array.may_stream && !own.escaped;
    if (!array.sweeps && !is_complete_)
      array.link_bytes = saturating_product(own.accesses * direct_access_bytes,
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
  array.footprints =
      slices.footprints(array.memory->addresses().size() / array.element_bytes, margin);
  Index swept = 0;
  Index width = 0;
  bool fills_slots = true;
  for (const Footprint& footprint : array.footprints) {
    const Index least_slot =
        round_up((footprint.access.reach.size() * array.element_bytes) + slot_alignment_bytes,
                 slot_unit(array, *device_));
    fills_slots = fills_slots &&
                  least_slot + slot_alignment_bytes <= footprint.zone.size() * array.element_bytes;
    swept += footprint.over(slices.all_layers).size() * array.element_bytes;
    width +=
        footprint.over({slices.layers.begin, slices.layers.begin + 1}).size() * array.element_bytes;
  }
  const Index direct = saturating_product(slices.second.accesses * direct_access_bytes,
                                          slices.all_layers.size() / slices.layers.size());
  array.sweeps = swept > 0 && swept <= direct && width <= swept / 2 && fills_slots &&
                 std::ssize(array.footprints) <= most_footprints;
  // The first layers may have had code of their own, which wrote their rows through an address.
  for (const Footprint& footprint : array.footprints) {
    array.discarded.remove(
        array.addresses_of(footprint.over({slices.all_layers.begin, slices.layers.end})));
  }
  array.link_bytes =
      array.sweeps ? swept : std::max(direct, slices.second.escaped ? array.span.size() : 0);
}

std::vector<PagedSweep::FootprintRef> PagedSweep::spilled_footprints(const Interval& layers) const {
  std::vector<FootprintRef> found;
  for (std::size_t a = 0; a < arrays_.size(); ++a) {
    const PagedArray& array = arrays_[a];
    for (const Footprint& footprint : array.footprints) {
      const Interval touched = array.addresses_of(footprint.over(layers));
      if (array.may_stream && array.sweeps && !touched.within(array.memory->spilled()).empty())
        found.push_back({a, &footprint});
    }
  }
  return found;
}

void PagedSweep::add_resident_footprints(std::vector<FootprintRef>& footprints) const {
  for (std::size_t a = 0; a < arrays_.size(); ++a) {
    if (!arrays_[a].writable || std::ranges::count(footprints, a, &FootprintRef::array) == 0)
      continue;
    for (const Footprint& footprint : arrays_[a].footprints) {
      if (std::ranges::count(footprints, &footprint, &FootprintRef::footprint) == 0)
        footprints.push_back({a, &footprint, false});
    }
  }
}

bool PagedSweep::follow_footprints() {
  const Index shortest = ceil_div(stage_->iterations.box[index_].size(), slices_per_loop);
  // The last layers, like the first, often have code of their own that no probe has seen. So they
  // run on the pages where they are.
  const Index last_streamed = rest().end - observed_layers_;
  while (rest().begin < last_streamed) {
    // A job goes on until one more footprint meets spilled pages, or one leaves them.
    const Interval left{rest().begin, last_streamed};
    const std::vector<FootprintRef> footprints =
        spilled_footprints({left.begin, left.begin + shortest});
    const Index length = largest_fitting(left.size() + 1, [&](Index layers) {
      const Index end = left.begin + layers;
      return layers <= shortest ||
             (spilled_footprints({left.begin, end}).size() == footprints.size() &&
              spilled_footprints({end - shortest, end}).size() == footprints.size());
    });
    if (footprints.empty()) {
      run_directly(left.begin + length, rules_beside({}));
      note_unexpected_accesses(loop_, arrays_);
    } else if (!stream(footprints, left.begin + length)) {
      return false;
    }
  }
  return true;
}

std::vector<AccessRules> PagedSweep::rules_beside(std::span<const FootprintRef> streamed) {
  std::vector<AccessRules> rules(arrays_.size());
  for (std::size_t a = 0; a < arrays_.size(); ++a) {
    PagedArray& array = arrays_[a];
    const bool is_streamed = std::ranges::count(streamed, a, &FootprintRef::array) > 0;
    if (!array.sweeps && array.link_bytes > 0 && array.writable) array.discarded = {};
    if (!array.writable || (!is_streamed && array.discarded.empty())) continue;
    rules[a].tally = AccessRules::Tally::flag;
    if (!array.sweeps || is_streamed) continue;
    const Interval resident{array.memory->addresses().begin, array.memory->spilled().begin};
    array.discarded.remove(resident);
    if (!resident.empty()) rules[a].entries.push_back({resident, resident.begin});
  }
  return rules;
}

JobPlan PagedSweep::plan_slots(const Stage& part, std::span<const FootprintRef> footprints) const {
  Index wanted = 0;
  for (const auto& [a, footprint, is_spilled] : footprints) {
    const PagedArray& array = arrays_[a];
    // A ring needs two slots of a layer with its neighbours, and one more to find what has changed.
    const Index ring = array.writable ? 3 : 2;
    const Index slots = is_spilled ? ring : 1;
    wanted += slots * round_up(3 * footprint->access.reach.size() * array.element_bytes,
                               slot_unit(array, *device_));
  }
  // The slots of resident footprints come on top of the usual ring, or the steps would be too
  // short.
  const Index spilled = std::ranges::count(footprints, true, &FootprintRef::is_spilled);
  const Index resident = std::ssize(footprints) - spilled;
  wanted =
      std::max(wanted, usual_ring_bytes_ + (usual_ring_bytes_ * resident / (ring_depth * spilled)));
  const Options options{.memory_limit = static_cast<std::size_t>(ring_limit(wanted)),
                        .chunk = context_->options.chunk,
                        .buffers = std::min(context_->options.buffers, ring_depth)};
  JobPlan plan = make_plan(
      {&part, 1}, [](const WindowUse& /*use*/) { return false; }, options,
      {.concurrency = instance_.concurrency}, index_);
  plan.layout.bytes = as_index(options.memory_limit);  // So later loops can reuse the block.
  // The slots are full, so they also hold elements that the windows do not name.
  for (AliasGroup& group : plan.groups) {
    if (group.uploads()) group.transfers.upload = BoxSet(group.frame.bounds());
    if (group.downloads()) group.transfers.download = BoxSet(group.frame.bounds());
  }
  return plan;
}

bool PagedSweep::stream(std::vector<FootprintRef> footprints, Index end) {
  add_resident_footprints(footprints);
  for (PagedArray& array : arrays_) array.has_strayed_beside_changes = false;
  Stage part = *stage_;
  part.iterations.box = loop_.rest();
  part.iterations.box[index_].end = end;
  part.reduction_storage = {};
  std::vector<SharedWindowSpec> specs;
  std::vector<std::size_t> array_of_use;
  Index bytes = 0;
  for (const auto& [a, footprint, is_spilled] : footprints) {
    const WindowSpec& spec = *specs.emplace_back(window_on(arrays_[a], *footprint));
    part.uses.push_back(
        {.spec = &spec,
         .direction = is_spilled ? spec.mode.direction : Direction::alloc,
         .rank = 1,
         .alignment = slot_alignment_bytes,
         .no_init = !is_spilled,
         .page_bytes = static_cast<std::size_t>(device_->backend().pages().granularity())});
    array_of_use.push_back(a);
    if (is_spilled)
      bytes += footprint->over(part.iterations.box[index_]).size() * arrays_[a].element_bytes;
  }

  const Options options;
  std::optional<JobPlan> plan;
  std::optional<PagedSteps> steps;
  FusedJob job{instance_, {&part, 1}, {}};
  std::optional<PlanRunner> runner;
  try {
    plan = plan_slots(part, footprints);
    const Index idle_teams = part.iterations.league ? stage_->iterations.box.volume() : 0;
    if (idle_teams * plan->schedule.steps() * idle_team_bytes <= 2 * bytes) {
      job.paged =
          &steps.emplace(*plan, loop_, arrays_, array_of_use, rules_beside(footprints), *device_);
      runner.emplace(job, *plan, options, *device_, *metrics_);
    }
  } catch (const MemoryLimitError&) {  // NOLINT(bugprone-empty-catch): it runs without a ring.
  } catch (const AllocationError&) {   // NOLINT(bugprone-empty-catch)
  }
  if (!runner) {
    failures_ = most_failures;
    return false;
  }
  metrics_->statistics.peak_bytes = std::max(metrics_->statistics.peak_bytes, plan->memory_limit);
  try {
    runner->run();
  } catch (const DeviceError& error) {
    throw DeviceError(fmt::format("{}; {} was streaming spilled pages. {}", error.what(),
                                  named("loop", stage_->label), pointer_advice));
  }
  for (const FootprintRef& streamed : footprints) loop_.refuse_escape(streamed.array);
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
