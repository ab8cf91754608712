// Chooses the slices of a loop that are observed, and turns their tallies into its footprint.
#include "engine/fused/footprint_survey.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <millrace/core/detail/text.hpp>

#include "backend/polling.hpp"
#include "engine/paged/paged_loop.hpp"
#include "engine/paged/paged_sweep.hpp"
#include "engine/paged/pointer_probe.hpp"

namespace millrace::detail {
namespace {

/// A loop is not cut along an index with fewer values.
constexpr Index least_split_layers = 12;
constexpr int head_slices = 5;
constexpr Index tail_slices = 3;
constexpr int most_failed_probes = 3;

using Kind = ViewFootprint::Kind;
using Verdict = LoopHistory::Verdict;
using ClustersByArray = std::vector<std::vector<Interval>>;

class Survey {
 public:
  Survey(const Stage& stage, PagedSweep& sweep, const LoopFootprint* earlier)
      : stage_(&stage),
        sweep_(&sweep),
        earlier_(earlier),
        slices_(stage.views.size()),
        accesses_(stage.views.size()) {
    Index largest = 0;
    for (const ViewUse& view : stage.views) largest = std::max(largest, view.addresses.size());
    for (const ViewUse& view : stage.views) {
      const ViewMemory* const memory = view.allocation->memory.get();
      const Index bytes = memory->addresses().size();
      array_of_view_.push_back(std::ranges::find(sweep.arrays(), memory, &PagedArray::memory) -
                               sweep.arrays().begin());
      is_table_.push_back(bytes <= largest / 16 &&
                          bytes <= std::max(Index{4} << 20U, largest / 256));
    }
  }

  LoopFootprint run(LoopHistory::Entry& history) {
    const std::vector<std::vector<std::byte>> before = read_tables();
    observe_head(history.split_index);
    if (!sweep_->loop().rest().empty()) {
      history.split_index = result_.split_index;
      if (verdict_ == Verdict::uses_indices) history.verdict = verdict_;
      run_rest(history);
    }
    fit(true);
    const std::vector<std::vector<std::byte>> after = read_tables();
    for (std::size_t v = 0; v < views().size(); ++v) {
      ViewFootprint& footprint = result_.views[v];
      // A buffer that a loop fills with zeros is unchanged too.
      const bool may_be_buffer =
          footprint.speed != 0 && views()[v].writable &&
          std::ranges::all_of(after[v], [](std::byte byte) { return byte == std::byte{0}; });
      footprint.seems_read_only = footprint.is_table && footprint.kind == Kind::observed &&
                                  before[v] == after[v] && !may_be_buffer;
    }
    judge_pointers();
    return std::move(result_);
  }

 private:
  [[nodiscard]] const std::vector<ViewUse>& views() const { return stage_->views; }
  [[nodiscard]] Interval all_layers() const { return stage_->iterations.box[result_.split_index]; }
  [[nodiscard]] Interval rest() const { return sweep_->loop().rest()[result_.split_index]; }

  void refuse(std::size_t view, const char* before, const char* after) {
    if (!result_.obstacle.empty()) return;
    result_.obstacle = before + named("View", views()[view].allocation->memory->label()) + after;
  }
  void refuse_irregular(std::size_t view) { refuse(view, "its indices into ", " follow no rule"); }

  /// The values of each View that is a writable table.
  [[nodiscard]] std::vector<std::vector<std::byte>> read_tables() const {
    std::vector<std::vector<std::byte>> values(views().size());
    Queue& download = *sweep_->queues().download;
    for (std::size_t v = 0; v < views().size(); ++v) {
      const Interval own = views()[v].addresses;
      if (!is_table_[v] || !views()[v].writable || own.empty()) continue;
      const PinnedPool::Allocation pinned =
          sweep_->device().status_buffers().allocate(round_up(own.size(), Index{1} << 20U));
      download.copy(Copy::between(bytes_at(pinned.get(), own.size()),
                                  bytes_at(pointer_to(own.begin), own.size())));
      wait_for(download);
      values[v].assign(pinned.get(), pinned.get() + own.size());
    }
    return values;
  }

  /// Tries the loop's indices in turn, until one moves through the arrays in narrow slices.
  void observe_head(int preferred) {
    const int rank = stage_->iterations.rank;
    std::vector<int> candidates;
    for (int d = 0; d < rank; ++d) {
      const int index = preferred == 0 ? d : (preferred - d + rank) % rank;
      if (stage_->iterations.box[index].size() >= least_split_layers) candidates.push_back(index);
    }
    for (const int index : candidates) {
      result_.split_index = index;
      if (observe_first_layers(index == candidates.back())) return;
      slices_.assign(views().size(), {});
      accesses_.assign(views().size(), 0);
      observed_iterations_ = 0;
      result_.unprobed_layers = {};
    }
    result_.split_index = rank;
    observe(1, false);
  }

  bool observe_first_layers(bool is_last_resort) {
    thickness_ = sweep_->slice_layers(result_.split_index);
    int untouched = 0;
    for (int count = 0; count < head_slices && thickness_ < rest().size();) {
      const bool has_touched = observe(thickness_, count >= 3);
      if (has_touched || count > 0) {
        if (++count == 2 && !is_last_resort && has_wide_slice()) return false;
        continue;
      }
      // The body skips the ghost layers, or a part of the domain.
      skipped_layers_ = rest().begin - all_layers().begin;
      if (++untouched > 2 && 2 * thickness_ <= all_layers().size() / 64) thickness_ *= 2;
    }
    return true;
  }

  [[nodiscard]] bool has_wide_slice() const {
    for (std::size_t v = 0; v < views().size(); ++v) {
      if (!is_table_[v] && !slices_[v].empty() && is_wide(slices_[v].back().elements, v))
        return true;
    }
    return false;
  }
  [[nodiscard]] bool is_wide(const Interval& elements, std::size_t view) const {
    const Index span = span_of(views()[view]);
    const Index page = sweep_->device().backend().pages().granularity();
    return elements.size() > span / 2 && views()[view].addresses.size() > 2 * page;
  }

  /// Runs the next layers with tallies. Returns whether they touch any array but the tables.
  bool observe(Index thickness, bool may_probe) {
    const Interval layers = rest().within({rest().begin, rest().begin + thickness});
    std::vector<PagedArray> predicted;
    if (verdict_ == Verdict::untried || verdict_ == Verdict::inconclusive) {
      if (earlier_ != nullptr && earlier_->unprobed_layers == layers &&
          earlier_->unprobed_clusters.size() == sweep_->arrays().size()) {
        predicted = predict(earlier_->unprobed_clusters, 0);
      } else if (may_probe) {
        predicted = predict(last_clusters_, layers.size());
      }
    }
    std::optional<PointerArithmeticProbe> probe;
    if (!predicted.empty())
      probe.emplace(sweep_->loop(), predicted, layers, sweep_->device(), sweep_->queues());
    observed_iterations_ += sweep_->loop().rest().volume() / rest().size() * layers.size();
    const std::vector<Observation> seen = sweep_->observe_slice(result_.split_index, layers.size());
    if (probe) verdict_ = probe->run(seen);

    last_clusters_.clear();
    for (const Observation& one : seen) last_clusters_.push_back(one.clusters);
    bool has_touched = false;
    for (std::size_t v = 0; v < views().size(); ++v)
      has_touched = (add_slice(v, layers, seen[array_of_view_[v]]) && !is_table_[v]) || has_touched;
    if (has_touched && result_.unprobed_layers.empty()) {
      result_.unprobed_layers = layers;
      result_.unprobed_clusters = last_clusters_;
    }
    return has_touched;
  }

  bool add_slice(std::size_t v, const Interval& layers, const Observation& seen) {
    const ViewUse& view = views()[v];
    if (seen.escaped) refuse(v, "it calls data() or view() of ", "");
    std::vector<Interval> clusters;
    for (const Interval& cluster : seen.clusters) {
      const Interval part =
          sweep_->arrays()[array_of_view_[v]].addresses_of(cluster).within(view.addresses);
      if (part.empty()) continue;
      clusters.push_back({(part.begin - view.addresses.begin) / view.element_bytes,
                          ceil_div(part.end - view.addresses.begin, view.element_bytes)});
    }
    if (clusters.empty()) return false;
    slices_[v].push_back({layers, cyclic_hull(clusters, span_of(view))});
    accesses_[v] += seen.accesses;
    return true;
  }

  /// The arrays for a probe of the slice that follows `clusters` by `distance` layers. There are
  /// none if that would copy too much.
  [[nodiscard]] std::vector<PagedArray> predict(const ClustersByArray& clusters,
                                                Index distance) const {
    std::vector arrays(sweep_->arrays().begin(), sweep_->arrays().end());
    std::vector<IntervalSet> expected(arrays.size());
    for (std::size_t v = 0; v < views().size(); ++v) {
      const std::size_t a = array_of_view_[v];
      arrays[a].link_bytes = is_table_[v] || !clusters[a].empty() ? 1 : 0;
      arrays[a].sweeps = !is_table_[v] && !clusters[a].empty();
      if (is_table_[v] || clusters[a].empty()) continue;
      if (distance > 0 && !slices_[v].empty() && is_wide(slices_[v].back().elements, v)) return {};
      const double speed = slices_[v].empty() ? 0 : speed_of(slices_[v], views()[v]);
      const auto shift = static_cast<Index>(speed * static_cast<double>(distance));
      const Index slack = std::max(views()[v].layer_elements, std::abs(shift)) + edge_tolerance;
      for (const Interval& cluster : clusters[a])
        expected[a].add(Interval{cluster.begin + shift, cluster.end + shift}.grown(slack));
    }
    for (std::size_t a = 0; a < arrays.size(); ++a) {
      const Interval all{0, arrays[a].memory->addresses().size() / arrays[a].element_bytes};
      arrays[a].footprints.clear();
      for (const Interval& part : expected[a].merged_within(all))
        arrays[a].footprints.push_back({{.reach = part}, all});
    }
    return arrays;
  }

  void run_rest(LoopHistory::Entry& history) {
    RedirectedLoop& loop = sweep_->loop();
    const Index skipped = skipped_layers_ <= all_layers().size() / 8 ? skipped_layers_ : 0;
    loop.hold_back(result_.split_index,
                   std::min(rest().size(), skipped + (tail_slices * thickness_)));
    fit(false);
    RedirectedLoop::Checks checks{.index = result_.split_index};
    checks.wants_touches.assign(sweep_->arrays().size(), true);
    for (std::size_t v = 0; v < views().size(); ++v) {
      ViewFootprint& roughly = result_.views[v];
      if (roughly.kind == Kind::observed) checks.wants_touches[array_of_view_[v]] = false;
      // So few slices give only an estimate of the speed.
      const Index span = span_of(views()[v]);
      roughly.reach = roughly.reach.grown((span / 16) + (2 * views()[v].layer_elements));
    }
    checks.expected = [this](std::size_t v, const Interval& layers) {
      return is_table_[v] ? ExpectedOffsets{}
                          : result_.views[v].expected(layers, span_of(views()[v]));
    };
    loop.begin_checks(std::move(checks), *sweep_->queues().compute);
    if (!loop.rest().empty()) sweep_->run(history);
    const RedirectedLoop::Findings found = loop.end_checks(*sweep_->queues().compute);
    touched_between_ = found.has_touched;
    for (std::size_t v = 0; v < views().size(); ++v) {
      if (found.has_strayed[v]) refuse_irregular(v);
    }
    loop.release_held_layers();
    while (!loop.rest().empty()) observe(thickness_, false);
  }

  /// Sets the footprints from the slices so far.
  void fit(bool is_final) {
    result_.views.assign(views().size(), {});
    std::optional<std::size_t> model;
    for (std::size_t v = 0; v < views().size(); ++v) {
      if (!shows_speed(v)) continue;
      result_.views[v] = fitted(v, is_final);
      if (!is_table_[v] && (!model || span_of(views()[v]) > span_of(views()[*model]))) model = v;
    }
    for (std::size_t v = 0; v < views().size(); ++v) {
      ViewFootprint& footprint = result_.views[v];
      const Index span = span_of(views()[v]);
      if (!shows_speed(v)) {
        if (!is_table_[v] && span > 0) {
          footprint = model ? presume_like(views()[v], views()[*model], result_.views[*model])
                            : presume_from_range(views()[v], all_layers());
        }
        if (!slices_[v].empty()) cover(footprint, slices_[v], span);
        const bool was_touched = is_final && !touched_between_.empty() &&
                                 touched_between_[array_of_view_[v]] && span > 0;
        if (is_table_[v] && (was_touched || !slices_[v].empty())) footprint = {.reach = {0, span}};
        if (was_touched && (is_table_[v] || footprint.kind == Kind::presumed))
          footprint.kind = Kind::observed;
        if (!slices_[v].empty()) footprint.kind = Kind::observed;
      }
      footprint.is_table = is_table_[v];
      if (footprint.kind != Kind::observed) continue;
      const Index iterations = stage_->iterations.box.volume();
      footprint.accesses =
          std::max(accesses_[v] > 0 ? 0 : iterations / 4,
                   saturating_product(accesses_[v], iterations) / observed_iterations_);
      const bool is_cut = result_.split_index < stage_->iterations.rank;
      if (is_final && is_cut && !is_table_[v] && is_wide(footprint.reach, v)) refuse_irregular(v);
    }
  }

  [[nodiscard]] bool shows_speed(std::size_t v) const {
    return slices_[v].size() >= (result_.split_index < stage_->iterations.rank ? 3 : 1);
  }

  [[nodiscard]] ViewFootprint fitted(std::size_t v, bool is_final) const {
    const Index span = span_of(views()[v]);
    ViewFootprint footprint{.speed = speed_of(slices_[v], views()[v]), .reach = {}};
    cover(footprint, slices_[v], span);
    // A loop along a boundary row hardly moves, compared with the rows that it spans.
    const Interval all = footprint.over(all_layers());
    if (is_final && all.size() <= 2 * footprint.reach.size()) {
      footprint.speed = 0;
      footprint.reach = all;
    }
    return footprint;
  }

  void judge_pointers() {
    const bool has_touched = !result_.unprobed_layers.empty();
    if (!result_.obstacle.empty() || verdict_ == Verdict::uses_indices || !has_touched) return;
    result_.failed_probes = (earlier_ != nullptr ? earlier_->failed_probes : 0) + 1;
    const bool is_open = verdict_ == Verdict::untried || verdict_ == Verdict::inconclusive;
    if (is_open && result_.failed_probes < most_failed_probes) {
      result_.is_stale = true;
    } else {
      result_.obstacle =
          "it may go from one element to another by address, or depend on the order of threads";
    }
  }

  const Stage* stage_;
  PagedSweep* sweep_;
  const LoopFootprint* earlier_;
  /// These have an element for each View.
  std::vector<std::size_t> array_of_view_;
  std::vector<bool> is_table_;
  std::vector<std::vector<TouchedSlice>> slices_;
  std::vector<Index> accesses_;

  Index thickness_ = 1;
  Index skipped_layers_ = 0;
  Index observed_iterations_ = 0;
  ClustersByArray last_clusters_;
  /// For each array, whether the layers between the slices have touched it.
  std::vector<bool> touched_between_;
  Verdict verdict_ = Verdict::untried;
  LoopFootprint result_;
};

}  // namespace

LoopFootprint survey_loop(const ExecutorContext& context, const Stage& stage,
                          const LoopFootprint* earlier) {
  LoopFootprint found;
  found.views.resize(stage.views.size());
  found.is_stale = true;
  runtime().has_unseen_view_access = false;
  run_paged(context, stage, false, [&](PagedSweep& sweep, LoopHistory::Entry& history) {
    found = Survey(stage, sweep, earlier).run(history);
  });
  if (runtime().has_unseen_view_access) found.obstacle = "it uses a View that it does not hold";
  return found;
}

}  // namespace millrace::detail
