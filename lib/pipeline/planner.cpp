#include "pipeline/planner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <millrace/core/detail/text.hpp>
#include <millrace/core/error.hpp>
#include <optional>

#include "core/arithmetic.hpp"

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

/// Of launching a team that returns at once.
constexpr double idle_team_cost = 48;

/// Of a byte that is carried from one slot to the next, within the device's memory.
constexpr double carry_cost = 1.0 / 16;

constexpr Index modest_limit = Index{256} << 20U;

/// One way to group the windows and cut the loop, for which a chunk and a depth are sought.
class Cut {
 public:
  /// `arrays` are settled for `course`.
  Cut(std::span<const Stage> stages, std::vector<JobArray> arrays, const Course& course)
      : stages_(stages),
        arrays_(std::move(arrays)),
        timetable_(stages, arrays_, course),
        launch_cost_(launch_cost()) {}

  [[nodiscard]] Index bytes(Index chunk, int depth) const {
    return Layout(stages_, arrays_, at(chunk), depth).bytes;
  }

  /// The chunk that balances the cost of each step against the time to fill and empty the pipeline.
  [[nodiscard]] Index ideal_chunk(const DeviceSize& device) const {
    const Timetable thinnest = at(1);
    double sliding_bytes = 0;
    double transfers = 0;
    for (const JobArray& array : arrays_) {
      if (!array.travels()) continue;
      const Index slides = array.total.volume() - thinnest.slab(array).bounds().volume();
      sliding_bytes += share_moved(array) * static_cast<double>(slides * array.frame.element_bytes);
      transfers += slides > 0 ? 1 : 0;
    }
    const Index length = timetable_.length();
    if (transfers == 0) return length;
    const double steps =
        std::max(1.0, std::sqrt(sliding_bytes / ((transfers * transfer_cost) + launch_cost_)));

    // Where an iteration is heavy, such a chunk would leave most of the device idle.
    const Box& box = lead().box;
    const Index layer = std::max<Index>(1, box.volume() / std::max<Index>(1, box[index()].size()));
    const Index to_fill_device = std::min(ceil_div(device.concurrency, layer), length / 8);
    return std::max(ceil_div(length, static_cast<Index>(steps)), to_fill_device);
  }

  /// The largest chunk up to `most` that fits, in whole tiles if that is possible. One must fit.
  [[nodiscard]] Index largest_chunk(Index most, int depth, Index limit) const {
    const auto fits = [&](Index chunk) { return bytes(chunk, depth) <= limit; };
    const Index fitting = fits(most) ? most : largest_fitting(most, fits);
    const Index tiled = fitting - (fitting % lead().grain[index()]);
    const bool keep = fitting >= timetable_.length() || tiled == 0 || !fits(tiled);
    return keep ? fitting : tiled;
  }

  [[nodiscard]] double cost(Index chunk, int depth) const {
    const Timetable timetable = at(chunk);
    double link = 0;
    double overhead = launch_cost_ * static_cast<double>(timetable.steps());
    for (const JobArray& array : arrays_) {
      if (!array.travels()) continue;
      const double ways = (array.uploads() ? 1 : 0) + (array.downloads() ? 1 : 0);
      const StridedArray part = timetable.slab(array);
      link += ways * share_moved(array) * static_cast<double>(array.total.volume()) *
              static_cast<double>(part.element_bytes) *
              (1 + (row_cost / static_cast<double>(part.run_bytes())));
      // The first upload and the last download overlap with nothing.
      overhead += ways * ((share_moved(array) * static_cast<double>(part.bytes())) +
                          (transfer_cost * static_cast<double>(timetable.steps())));
    }
    return (link * slowdown_at_depth[std::min(depth, best_depth) - 1]) + overhead;
  }

  [[nodiscard]] Index steps(Index chunk) const { return at(chunk).steps(); }

  [[nodiscard]] double link_bytes() const {
    double bytes = 0;
    for (const JobArray& array : arrays_) {
      bytes +=
          static_cast<double>(array.traffic.fetched.volume() + array.traffic.returned.volume()) *
          static_cast<double>(array.frame.element_bytes);
    }
    return bytes;
  }

  [[nodiscard]] JobPlan plan(Index chunk, int depth, Index limit) const {
    const Timetable timetable = at(chunk);
    return {.arrays = arrays_,
            .timetable = timetable,
            .depth = static_cast<int>(std::clamp<Index>(timetable.steps(), 1, depth)),
            .layout = Layout(stages_, arrays_, timetable, depth),
            .memory_limit = static_cast<std::size_t>(limit),
            .loads = {}};
  }

 private:
  [[nodiscard]] int index() const { return timetable_.cut(); }

  [[nodiscard]] Timetable at(Index chunk) const {
    Timetable timetable = timetable_;
    timetable.set_chunk(chunk);
    return timetable;
  }

  [[nodiscard]] const Iterations& lead() const {
    return stages_[timetable_.course().lead].iterations;
  }

  /// Of a step, beyond its first kernel.
  [[nodiscard]] double launch_cost() const {
    double cost = -transfer_cost;
    for (const Stage& stage : stages_) {
      const Index idle_teams = stage.iterations.league ? stage.iterations.box.volume() : 0;
      cost += transfer_cost + (idle_team_cost * static_cast<double>(idle_teams));
    }
    if (stages_.size() == 1) return cost;
    // What lies between the first stage and the last is carried in each step, however short that
    // is.
    const Timetable thinnest = at(1);
    for (const JobArray& array : arrays_) {
      const Index held = thinnest.slab(array).bounds().volume();
      if (array.resident || !thinnest.bound(array).overlaps || 2 * held > array.total.volume())
        continue;
      cost += transfer_cost + (carry_cost * static_cast<double>(held * array.frame.element_bytes));
    }
    return cost;
  }

  static double share_moved(const JobArray& array) {
    const Index moved = std::max(array.traffic.fetched.volume(), array.traffic.returned.volume());
    return static_cast<double>(moved) / static_cast<double>(array.total.volume());
  }

  std::span<const Stage> stages_;
  std::vector<JobArray> arrays_;
  Timetable timetable_;
  double launch_cost_;
};

/// Every way to run a job, and the memory of the smallest.
struct Cuts {
  std::vector<Cut> all;
  Index minimum = huge;
};

Cuts cuts_of(std::span<const Stage> stages, std::span<const JobArray> separate,
             const Options& options, Index room, std::optional<int> only_cut) {
  Cuts cuts;
  std::optional<std::size_t> count;
  for (const Readers readers : {Readers::share, Readers::share_if_alike, Readers::apart}) {
    // A chain is there to cross the link once, so its readers part only for want of memory.
    if (stages.size() > 1 && cuts.minimum <= room) break;
    const std::vector<JobArray> arrays = gather(separate, readers);
    if (std::exchange(count, arrays.size()) == arrays.size()) continue;
    for (const Course& course : courses(stages, arrays)) {
      if (only_cut && *only_cut != course.cuts[course.lead]) continue;
      for (const bool never_periodic : {false, true}) {
        std::vector<JobArray> settled = arrays;
        for (JobArray& array : settled) array.settle(course.cuts, never_periodic);
        const bool periodic = std::ranges::any_of(settled, &JobArray::periodic);
        const Cut& cut = cuts.all.emplace_back(stages, std::move(settled), course);
        cuts.minimum = std::min(cuts.minimum, cut.bytes(std::max<Index>(options.chunk, 1),
                                                        std::max(options.buffers, 1)));
        if (!periodic) break;
      }
    }
  }
  return cuts;
}

/// Asks range functions about ever shorter blocks, until the smallest plan fits `room` with ease.
Cuts fine_cuts(std::span<const Stage> stages, const IsResident& is_resident, const Options& options,
               Index room, std::optional<int> only_cut) {
  constexpr Index most_blocks = 1 << 16;
  const auto is_coarse = [](const JobArray& array) {
    return std::ranges::any_of(array.members.front().pattern.rules, [](const Rule& rule) {
      return rule.envelope && rule.envelope->block() > 1;
    });
  };
  for (Index blocks = usual_blocks;; blocks = std::min(16 * blocks, most_blocks)) {
    const std::vector<JobArray> separate = arrays_of(stages, is_resident, blocks);
    Cuts cuts = cuts_of(stages, separate, options, room, only_cut);
    if (cuts.minimum <= room / best_depth || blocks == most_blocks ||
        std::ranges::none_of(separate, is_coarse)) {
      return cuts;
    }
  }
}

struct ChunkChoice {
  const Cut* cut;
  Index chunk;
  int depth;
  double cost;
};

/// The fastest way within `limit`, which the smallest one fits.
ChunkChoice choose(const Cuts& cuts, const Options& options, const DeviceSize& device,
                   Index limit) {
  const Index least_chunk = std::max<Index>(options.chunk, 1);
  const int least_depth = std::max(options.buffers, 1);
  const int most_depth = options.buffers != 0 ? options.buffers : best_depth;
  std::vector<ChunkChoice> choices;
  for (const Cut& cut : cuts.all) {
    const Index wanted = options.chunk != 0 ? options.chunk : cut.ideal_chunk(device);
    for (int depth = most_depth; depth >= least_depth; --depth) {
      if (cut.bytes(least_chunk, depth) > limit) continue;
      const Index chunk = options.chunk != 0 ? wanted : cut.largest_chunk(wanted, depth, limit);
      choices.push_back({&cut, chunk, depth, cut.cost(chunk, depth)});
      if (cut.bytes(wanted, depth) <= limit) break;  // Fewer buffers would gain nothing.
    }
  }
  return std::ranges::min(choices, {}, &ChunkChoice::cost);
}

}  // namespace

Index limit_for(Index minimum, const Options& options, const DeviceSize& device, Index stages) {
  if (options.memory_limit != 0) return as_index(options.memory_limit);
  const Index memory = as_index(device.memory_bytes);
  // Each stage adds a launch to every step, and lag to every buffer.
  const Index grown = std::min(modest_limit / short_chain * stages, device.spare_bytes / 2);
  const Index modest = std::min(std::max(modest_limit, grown), memory / 8);
  return minimum <= modest / 2 ? modest : std::min(minimum + modest, memory);
}

MemoryLimitError limit_error(const std::string& subject, Index minimum, Index limit,
                             const Options& options) {
  const bool fixed = options.chunk != 0 || options.buffers != 0;
  return {fmt::format("{} needs a memory_limit of at least {} bytes ({}){}, but {} {} bytes ({})",
                      subject, minimum, format_bytes(minimum),
                      fixed ? " for the chunk and buffers that were set" : "",
                      options.memory_limit != 0 ? "the limit is" : "the device has", limit,
                      format_bytes(limit)),
          static_cast<std::size_t>(minimum)};
}

MemoryLimitError limit_error(std::span<const Stage> stages, Index minimum, Index limit,
                             const Options& options) {
  return limit_error(named("loop", label_of(stages)), minimum, limit, options);
}

Index minimum_bytes(std::span<const Stage> stages, const IsResident& is_resident,
                    const Options& options, Index room) {
  return fine_cuts(stages, is_resident, options, room, std::nullopt).minimum;
}

JobPlan make_plan(std::span<const Stage> stages, const IsResident& is_resident,
                  const Options& options, const DeviceSize& device, std::optional<int> only_cut) {
  const Index count = std::ssize(stages);
  const Cuts cuts =
      fine_cuts(stages, is_resident, options, limit_for(0, options, device, count), only_cut);
  const Index limit = limit_for(cuts.minimum, options, device, count);
  if (cuts.minimum > limit) throw limit_error(stages, cuts.minimum, limit, options);
  const ChunkChoice best = choose(cuts, options, device, limit);
  return best.cut->plan(best.chunk, best.depth, limit);
}

Estimate estimate(std::span<const Stage> stages, const IsResident& is_resident,
                  const Options& options, const DeviceSize& device) {
  const Index count = std::ssize(stages);
  const Cuts cuts =
      fine_cuts(stages, is_resident, options, limit_for(0, options, device, count), std::nullopt);
  const Index limit = limit_for(cuts.minimum, options, device, count);
  if (cuts.minimum > limit) return {.minimum = cuts.minimum};
  const ChunkChoice best = choose(cuts, options, device, limit);
  return {cuts.minimum, best.cut->steps(best.chunk), best.cost, best.cut->link_bytes()};
}

}  // namespace millrace::detail
