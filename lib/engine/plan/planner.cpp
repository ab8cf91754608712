// Searches split indices, chunk sizes and buffer counts for the fastest plan within the limit.
#include "engine/plan/planner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <millrace/core/detail/text.hpp>
#include <millrace/core/error.hpp>
#include <numeric>
#include <optional>

#include "core/arithmetic.hpp"

namespace millrace::detail {
namespace {

// Each cost is a time, given as the bytes that could move between host and device meanwhile.

/// Starting one array's transfer in one step.
constexpr double transfer_cost = 128 << 10U;
/// Each break in a copy. The host loses its prefetch there, and a mapped file its read-ahead.
constexpr double row_cost = 1024;
/// Three buffers let upload, kernel and download overlap. A fourth absorbs their jitter.
constexpr int best_depth = 4;
constexpr std::array<double, best_depth> slowdown_at_depth{2.5, 1.5, 1.05, 1};

/// Launching a team that returns at once.
constexpr double idle_team_cost = 48;

/// Carrying one byte from a slot to the next, within device memory.
constexpr double carry_cost = 1.0 / 16;

constexpr Index default_limit = Index{256} << 20U;

/// One way to group the windows and split the loops. The chunk size and the depth are still open.
class SplitCandidate {
 public:
  /// The transfers of `groups` have been planned for `axes`.
  SplitCandidate(std::span<const Stage> stages, std::vector<AliasGroup> groups,
                 const SplitAxes& axes)
      : stages_(stages),
        groups_(std::move(groups)),
        schedule_(stages, groups_, axes),
        launch_cost_(launch_cost()) {}

  [[nodiscard]] Index bytes(Index chunk, int depth) const {
    return BufferLayout(stages_, groups_, at(chunk), depth).bytes;
  }

  /// The chunk that the options ask for, or else the smallest.
  [[nodiscard]] Index least_chunk(const Options& options) const {
    return schedule_.layers_in(options.chunk);
  }

  /// The chunk that balances the cost of each step against the time to fill and empty the pipeline.
  [[nodiscard]] Index ideal_chunk(const DeviceSize& device) const {
    const StageSchedule thinnest = at(1);
    double sliding_bytes = 0;
    double transfers = 0;
    for (const AliasGroup& group : groups_) {
      if (!group.is_transferred()) continue;
      const Index slides = group.total.volume() - thinnest.slab(group).bounds().volume();
      sliding_bytes +=
          fraction_moved(group) * static_cast<double>(slides * group.frame.element_bytes);
      transfers += slides > 0 ? 1 : 0;
    }
    const Index length = schedule_.length();
    if (transfers == 0) return length;
    const double steps =
        std::max(1.0, std::sqrt(sliding_bytes / ((transfers * transfer_cost) + launch_cost_)));

    // If each layer has few iterations, such a chunk would leave most of the device idle.
    const Box& box = lead().box;
    const Index per_layer =
        std::max<Index>(1, box.volume() / schedule_.layers_in(box[index()].size()));
    const Index to_fill_device = std::min(ceil_div(device.concurrency, per_layer), length / 8);
    return std::max(ceil_div(length, static_cast<Index>(steps)), to_fill_device);
  }

  /// The largest chunk up to `most` that fits, in whole tiles if possible. A chunk of 1 must fit.
  [[nodiscard]] Index largest_chunk(Index most, int depth, Index limit) const {
    const auto fits = [&](Index chunk) { return bytes(chunk, depth) <= limit; };
    const Index fitting = fits(most) ? most : largest_fitting(most, fits);
    const Index grain = lead().grain[index()];
    const Index tiled = fitting - (fitting % (grain / std::gcd(grain, schedule_.lead_scale())));
    const bool keep = fitting >= schedule_.length() || tiled == 0 || !fits(tiled);
    return keep ? fitting : tiled;
  }

  [[nodiscard]] double cost(Index chunk, int depth) const {
    const StageSchedule schedule = at(chunk);
    double link = 0;
    double overhead = launch_cost_ * static_cast<double>(schedule.steps());
    for (const AliasGroup& group : groups_) {
      if (!group.is_transferred()) continue;
      const double ways = (group.uploads() ? 1 : 0) + (group.downloads() ? 1 : 0);
      const StridedArray part = schedule.slab(group);
      link += ways * fraction_moved(group) * static_cast<double>(group.total.volume()) *
              static_cast<double>(part.element_bytes) *
              (1 + (row_cost / static_cast<double>(part.run_bytes())));
      // The first upload and the last download overlap with nothing.
      overhead += ways * ((fraction_moved(group) * static_cast<double>(part.bytes())) +
                          (transfer_cost * static_cast<double>(schedule.steps())));
    }
    return (link * slowdown_at_depth[std::min(depth, best_depth) - 1]) + overhead;
  }

  [[nodiscard]] Index steps(Index chunk) const { return at(chunk).steps(); }

  [[nodiscard]] double link_bytes() const {
    double bytes = 0;
    for (const AliasGroup& group : groups_) {
      bytes +=
          static_cast<double>(group.transfers.upload.volume() + group.transfers.download.volume()) *
          static_cast<double>(group.frame.element_bytes);
    }
    return bytes;
  }

  [[nodiscard]] JobPlan plan(Index chunk, int depth, Index limit) const {
    const StageSchedule schedule = at(chunk);
    return {.groups = groups_,
            .schedule = schedule,
            .depth = static_cast<int>(std::clamp<Index>(schedule.steps(), 1, depth)),
            .layout = BufferLayout(stages_, groups_, schedule, depth),
            .memory_limit = static_cast<std::size_t>(limit),
            .nested = {}};
  }

 private:
  [[nodiscard]] int index() const { return schedule_.split_index(); }

  [[nodiscard]] StageSchedule at(Index chunk) const {
    StageSchedule schedule = schedule_;
    schedule.set_chunk(chunk);
    return schedule;
  }

  [[nodiscard]] const Iterations& lead() const { return stages_[schedule_.axes().lead].iterations; }

  /// The fixed cost of a step, apart from its first kernel.
  [[nodiscard]] double launch_cost() const {
    double cost = -transfer_cost;
    for (const Stage& stage : stages_) {
      const Index idle_teams = stage.iterations.league ? stage.iterations.box.volume() : 0;
      cost += transfer_cost + (idle_team_cost * static_cast<double>(idle_teams));
    }
    if (stages_.size() == 1) return cost;
    // The data between the first stage and the last is carried in every step, however short.
    const StageSchedule thinnest = at(1);
    for (const AliasGroup& group : groups_) {
      const Index live = thinnest.slab(group).bounds().volume();
      if (group.resident || !thinnest.bound(group).overlaps || 2 * live > group.total.volume())
        continue;
      cost += transfer_cost + (carry_cost * static_cast<double>(live * group.frame.element_bytes));
    }
    return cost;
  }

  static double fraction_moved(const AliasGroup& group) {
    const Index moved =
        std::max(group.transfers.upload.volume(), group.transfers.download.volume());
    return static_cast<double>(moved) / static_cast<double>(group.total.volume());
  }

  std::span<const Stage> stages_;
  std::vector<AliasGroup> groups_;
  StageSchedule schedule_;
  double launch_cost_;
};

/// Every way to run a job, and the least memory that any of them needs.
struct SplitCandidates {
  std::vector<SplitCandidate> all;
  Index minimum = huge;
};

SplitCandidates list_candidates(std::span<const Stage> stages, std::span<const AliasGroup> separate,
                                const Options& options, Index room, std::optional<int> only_split) {
  SplitCandidates candidates;
  std::optional<std::size_t> count;
  for (const ReaderSharing readers :
       {ReaderSharing::share, ReaderSharing::share_if_alike, ReaderSharing::apart}) {
    // A chain exists to upload data once, so its readers are separated only if memory is short.
    if (stages.size() > 1 && candidates.minimum <= room) break;
    const std::vector<AliasGroup> groups = merge_aliases(separate, readers);
    if (std::exchange(count, groups.size()) == groups.size()) continue;
    for (const SplitAxes& axes : candidate_axes(stages, groups)) {
      if (only_split && *only_split != axes.split_indices[axes.lead]) continue;
      for (const bool never_periodic : {false, true}) {
        std::vector<AliasGroup> planned = groups;
        for (AliasGroup& group : planned) group.plan_transfers(axes.split_indices, never_periodic);
        const bool periodic = std::ranges::any_of(planned, &AliasGroup::periodic);
        const SplitCandidate& candidate =
            candidates.all.emplace_back(stages, std::move(planned), axes);
        candidates.minimum =
            std::min(candidates.minimum,
                     candidate.bytes(candidate.least_chunk(options), std::max(options.buffers, 1)));
        if (!periodic) break;
      }
    }
  }
  return candidates;
}

/// Samples range functions in ever shorter blocks, until the smallest plan fits `room` with ease.
SplitCandidates refine_candidates(std::span<const Stage> stages, const IsResident& is_resident,
                                  const Options& options, Index room,
                                  std::optional<int> only_split) {
  constexpr Index most_blocks = 1 << 16;
  const auto is_coarse = [](const AliasGroup& group) {
    return std::ranges::any_of(group.members.front().pattern.dims, [](const DimAccess& dim) {
      return dim.bounds && dim.bounds->block_size() > 1;
    });
  };
  for (Index blocks = default_range_blocks;; blocks = std::min(16 * blocks, most_blocks)) {
    const std::vector<AliasGroup> separate = group_per_window(stages, is_resident, blocks);
    SplitCandidates candidates = list_candidates(stages, separate, options, room, only_split);
    if (candidates.minimum <= room / best_depth || blocks == most_blocks ||
        std::ranges::none_of(separate, is_coarse)) {
      return candidates;
    }
  }
}

struct ChunkChoice {
  const SplitCandidate* candidate;
  Index chunk;
  int depth;
  double cost;
};

/// The fastest choice within `limit`. The smallest candidate must fit.
ChunkChoice choose(const SplitCandidates& candidates, const Options& options,
                   const DeviceSize& device, Index limit) {
  const int least_depth = std::max(options.buffers, 1);
  const int most_depth = options.buffers != 0 ? options.buffers : best_depth;
  std::vector<ChunkChoice> choices;
  for (const SplitCandidate& candidate : candidates.all) {
    const Index least_chunk = candidate.least_chunk(options);
    const Index wanted = options.chunk != 0 ? least_chunk : candidate.ideal_chunk(device);
    for (int depth = most_depth; depth >= least_depth; --depth) {
      if (candidate.bytes(least_chunk, depth) > limit) continue;
      const Index chunk =
          options.chunk != 0 ? wanted : candidate.largest_chunk(wanted, depth, limit);
      choices.push_back({&candidate, chunk, depth, candidate.cost(chunk, depth)});
      if (candidate.bytes(wanted, depth) <= limit) break;  // Fewer buffers would gain nothing.
    }
  }
  return std::ranges::min(choices, {}, &ChunkChoice::cost);
}

}  // namespace

Index limit_for(Index minimum, const Options& options, const DeviceSize& device, Index stages) {
  const Index memory = as_index(device.memory_bytes);
  if (options.memory_limit != 0)
    return std::min(as_index(options.memory_limit), device.is_budget ? memory : huge);
  // Each stage adds a launch to every step, and lag to every buffer.
  const Index grown = std::min(default_limit / short_chain * stages, device.spare_bytes / 2);
  const Index usual = std::min(std::max(default_limit, grown), memory / 8);
  return minimum <= usual / 2 ? usual : std::min(minimum + usual, memory);
}

MemoryLimitError limit_error(const std::string& subject, Index minimum, Index limit,
                             const Options& options) {
  const bool fixed = options.chunk != 0 || options.buffers != 0;
  return {fmt::format("{} needs a memory_limit of at least {} bytes ({}){}, but {} {} bytes ({})",
                      subject, minimum, format_bytes(minimum),
                      fixed ? " for the chunk and buffers that were set" : "",
                      as_index(options.memory_limit) == limit ? "the limit is" : "the device has",
                      limit, format_bytes(limit)),
          static_cast<std::size_t>(minimum)};
}

MemoryLimitError limit_error(std::span<const Stage> stages, Index minimum, Index limit,
                             const Options& options) {
  return limit_error(named("loop", label_of(stages)), minimum, limit, options);
}

Index minimum_bytes(std::span<const Stage> stages, const IsResident& is_resident,
                    const Options& options, Index room) {
  return refine_candidates(stages, is_resident, options, room, std::nullopt).minimum;
}

JobPlan make_plan(std::span<const Stage> stages, const IsResident& is_resident,
                  const Options& options, const DeviceSize& device, std::optional<int> only_split) {
  const Index count = std::ssize(stages);
  const SplitCandidates candidates = refine_candidates(
      stages, is_resident, options, limit_for(0, options, device, count), only_split);
  const Index limit = limit_for(candidates.minimum, options, device, count);
  if (candidates.minimum > limit) throw limit_error(stages, candidates.minimum, limit, options);
  const ChunkChoice best = choose(candidates, options, device, limit);
  return best.candidate->plan(best.chunk, best.depth, limit);
}

PlanEstimate estimate_plan(std::span<const Stage> stages, const IsResident& is_resident,
                           const Options& options, const DeviceSize& device) {
  const Index count = std::ssize(stages);
  const SplitCandidates candidates = refine_candidates(
      stages, is_resident, options, limit_for(0, options, device, count), std::nullopt);
  const Index limit = limit_for(candidates.minimum, options, device, count);
  if (candidates.minimum > limit) return {.minimum = candidates.minimum};
  const ChunkChoice best = choose(candidates, options, device, limit);
  return {candidates.minimum, best.candidate->steps(best.chunk), best.cost,
          best.candidate->link_bytes()};
}

}  // namespace millrace::detail
