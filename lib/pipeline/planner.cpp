#include "pipeline/planner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <millrace/core/error.hpp>
#include <optional>

#include "core/arithmetic.hpp"
#include "core/text.hpp"

namespace millrace::detail {
namespace {

// Costs are in the bytes that the link would carry in the same time.

/// Of starting one array's transfer in one step.
constexpr double transfer_cost = 128 << 10U;
/// Of each break in a copy: the host loses its prefetch there, and a mapped file its read-ahead.
constexpr double row_cost = 1024;
/// Three buffers let upload, kernel and download overlap. A fourth absorbs their jitter.
constexpr int best_depth = 4;
constexpr std::array<double, best_depth> slowdown_at_depth{2.5, 1.5, 1.05, 1};

constexpr Index modest_limit = Index{256} << 20U;

/// One way to group the windows and cut the loop, for which a chunk and a depth are sought.
class Cut {
 public:
  Cut(std::span<const Stage> stages, std::span<const JobArray> arrays, int index)
      : stages_(stages), arrays_(arrays), schedule_(stages, arrays, index) {}

  [[nodiscard]] Index bytes(Index chunk, int depth) const {
    return Layout(stages_, arrays_, at(chunk), depth).bytes;
  }

  /// The chunk that balances the cost of each step against the time to fill and empty the pipeline.
  [[nodiscard]] Index ideal_chunk(const DeviceSize& device) const {
    const Schedule thinnest = at(1);
    double sliding_bytes = 0;
    double transfers = 0;
    for (const JobArray& array : arrays_) {
      if (array.resident) continue;
      const Index slides = array.frame.section(array.total).bytes() - slab(array, thinnest).bytes();
      sliding_bytes += static_cast<double>(slides);
      transfers += slides > 0 ? 1 : 0;
    }
    const Index length = schedule_.length();
    if (transfers == 0) return length;
    const double steps = std::max(1.0, std::sqrt(sliding_bytes / (transfers * transfer_cost)));

    // Where an iteration is heavy, such a chunk would leave most of the device idle.
    const Box& box = stages_.front().iterations.box;
    const Index layer = std::max<Index>(1, box.volume() / std::max<Index>(1, box[index()].size()));
    const Index to_fill_device = std::min(ceil_div(device.concurrency, layer), length / 8);
    return std::max(ceil_div(length, static_cast<Index>(steps)), to_fill_device);
  }

  /// The largest chunk up to `most` that fits, in whole tiles if that is possible. One must fit.
  [[nodiscard]] Index largest_chunk(Index most, int depth, Index limit) const {
    Index fitting = bytes(most, depth) <= limit ? most : 1;
    for (Index too_large = most; too_large - fitting > 1;) {
      const Index middle = fitting + ((too_large - fitting) / 2);
      (bytes(middle, depth) <= limit ? fitting : too_large) = middle;
    }
    const Index tiled = fitting - (fitting % stages_.front().iterations.grain[index()]);
    const bool keep = fitting >= schedule_.length() || tiled == 0 || bytes(tiled, depth) > limit;
    return keep ? fitting : tiled;
  }

  [[nodiscard]] double cost(Index chunk, int depth) const {
    const Schedule schedule = at(chunk);
    double link = 0;
    double overhead = 0;
    for (const JobArray& array : arrays_) {
      const double ways = (array.uploads() ? 1 : 0) + (array.downloads() ? 1 : 0);
      const StridedArray part = slab(array, schedule);
      link += ways * static_cast<double>(array.frame.section(array.total).bytes()) *
              (1 + (row_cost / static_cast<double>(part.run_bytes())));
      // The first upload and the last download overlap with nothing.
      overhead += ways * (static_cast<double>(part.bytes()) +
                          (transfer_cost * static_cast<double>(schedule.steps())));
    }
    return (link * slowdown_at_depth[std::min(depth, best_depth) - 1]) + overhead;
  }

  [[nodiscard]] JobPlan plan(Index chunk, int depth, Index limit) const {
    const Schedule schedule = at(chunk);
    return {.arrays = {arrays_.begin(), arrays_.end()},
            .schedule = schedule,
            .depth = static_cast<int>(std::clamp<Index>(schedule.steps(), 1, depth)),
            .layout = Layout(stages_, arrays_, schedule, depth),
            .memory_limit = static_cast<std::size_t>(limit),
            .loads = {}};
  }

 private:
  [[nodiscard]] int index() const { return schedule_.cut(); }

  [[nodiscard]] Schedule at(Index chunk) const {
    Schedule schedule = schedule_;
    schedule.set_chunk(chunk);
    return schedule;
  }

  /// The shape on the host of what one step holds.
  static StridedArray slab(const JobArray& array, const Schedule& schedule) {
    StridedArray part = array.frame;
    part.extents = schedule.bound(array).extents;
    return part;
  }

  std::span<const Stage> stages_;
  std::span<const JobArray> arrays_;
  Schedule schedule_;
};

Index as_index(std::size_t bytes) { return static_cast<Index>(std::min<std::size_t>(bytes, huge)); }

}  // namespace

Index limit_for(Index minimum, const Options& options, const DeviceSize& device) {
  if (options.memory_limit != 0) return as_index(options.memory_limit);
  const Index memory = as_index(device.memory_bytes);
  const Index modest = std::min(modest_limit, memory / 8);
  return minimum <= modest / 2 ? modest : std::min(minimum + modest, memory);
}

MemoryLimitError limit_error(const std::string& label, Index minimum, Index limit,
                             const Options& options) {
  const bool fixed = options.chunk != 0 || options.buffers != 0;
  return {fmt::format("{} needs a memory_limit of at least {} bytes ({}){}, but {} {} bytes ({})",
                      named("loop", label), minimum, format_bytes(minimum),
                      fixed ? " for the chunk and buffers that were set" : "",
                      options.memory_limit != 0 ? "the limit is" : "the device has", limit,
                      format_bytes(limit)),
          static_cast<std::size_t>(minimum)};
}

JobPlan make_plan(std::span<const Stage> stages, const IsResident& is_resident,
                  const Options& options, const DeviceSize& device, std::optional<int> only_cut) {
  std::vector<std::vector<JobArray>> groupings;
  for (const Readers readers : {Readers::share, Readers::share_if_alike, Readers::apart}) {
    auto arrays = gather_arrays(stages, is_resident, readers);
    if (groupings.empty() || arrays.size() != groupings.back().size()) {
      groupings.push_back(std::move(arrays));
    }
  }
  const auto rank_of = [](const Stage& stage) { return stage.iterations.rank; };
  const int rank = rank_of(*std::ranges::min_element(stages, {}, rank_of));
  std::vector<Cut> cuts;
  for (const auto& arrays : groupings) {
    for (int index = 0; index < rank; ++index) {
      if (only_cut.value_or(index) == index) cuts.emplace_back(stages, arrays, index);
    }
  }

  const Index least_chunk = std::max<Index>(options.chunk, 1);
  const int least_depth = std::max(options.buffers, 1);
  const int most_depth = options.buffers != 0 ? options.buffers : best_depth;
  Index minimum = huge;
  for (const Cut& cut : cuts) minimum = std::min(minimum, cut.bytes(least_chunk, least_depth));
  const Index limit = limit_for(minimum, options, device);
  if (minimum > limit) throw limit_error(stages.front().label, minimum, limit, options);

  struct Choice {
    const Cut* cut;
    Index chunk;
    int depth;
    double cost;
  };
  std::vector<Choice> choices;
  for (const Cut& cut : cuts) {
    const Index wanted = options.chunk != 0 ? options.chunk : cut.ideal_chunk(device);
    for (int depth = most_depth; depth >= least_depth; --depth) {
      if (cut.bytes(least_chunk, depth) > limit) continue;
      const Index chunk = options.chunk != 0 ? wanted : cut.largest_chunk(wanted, depth, limit);
      choices.push_back({&cut, chunk, depth, cut.cost(chunk, depth)});
      if (cut.bytes(wanted, depth) <= limit) break;  // Fewer buffers would gain nothing.
    }
  }
  const Choice best = std::ranges::min(choices, {}, &Choice::cost);
  return best.cut->plan(best.chunk, best.depth, limit);
}

Plan summarise(const JobPlan& plan, const std::string& label) {
  Plan summary{.label = label,
               .cut = plan.schedule.cut(),
               .chunk = plan.schedule.chunk(),
               .chunks = plan.schedule.steps(),
               .buffers = plan.depth,
               .device_bytes = static_cast<std::size_t>(plan.layout.bytes),
               .memory_limit = plan.memory_limit,
               .arrays = {}};
  for (std::size_t a = 0; a < plan.arrays.size(); ++a) {
    const JobArray& array = plan.arrays[a];
    const Buffer& buffer = plan.layout.buffers[a];
    if (array.resident) continue;
    const Direction if_written = array.uploads() ? Direction::tofrom : Direction::from;
    summary.arrays.push_back(
        {.label = array.label,
         .direction = array.downloads() ? if_written : Direction::to,
         .bytes = static_cast<std::size_t>(array.frame.section(array.total).bytes()),
         .buffers = buffer.slots,
         .device_bytes = static_cast<std::size_t>(buffer.slots * buffer.slot_bytes)});
  }
  if (const LoadSlots& loads = plan.loads; !loads.uses.empty()) {
    const auto is_written = [](const NestedUse& one) { return one.use.direction != Direction::to; };
    summary.arrays.push_back(
        {.label = loads.uses.front().use.declaration->label(),
         .direction =
             std::ranges::any_of(loads.uses, is_written) ? Direction::tofrom : Direction::to,
         .bytes = static_cast<std::size_t>(loads.total_bytes),
         .buffers = plan.depth,
         .device_bytes = static_cast<std::size_t>(plan.depth * loads.slot_bytes)});
  }
  return summary;
}

}  // namespace millrace::detail
