// Chooses the slices of a loop that are observed, and turns their tallies into its footprint.
#include "engine/fused/footprint/footprint_survey.hpp"

#include <algorithm>
#include <cmath>
#include <millrace/core/detail/text.hpp>

#include "backend/polling.hpp"
#include "engine/fused/footprint/observed_slices.hpp"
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

/// Which slice is probed for pointers. One in the interior must show that the body uses indices.
/// Those at the ends, where a body often has other code, are probed as far as they can be
/// predicted.
enum class Place : std::uint8_t { other, interior, end };

/// How far the layers between the slices may reach beyond what the first slices predict. So few
/// slices give only an estimate of the speed, unless that is one layer of the View. A table gets
/// the least margin of a pass, since a loop that strays there can still be fused.
Index tolerance(const ViewFootprint& estimate, const ViewUse& view) {
  if (estimate.is_table) return view.layer_elements;
  const bool is_exact =
      view.layer_elements > 1 && estimate.speed == static_cast<double>(view.layer_elements);
  return (is_exact ? 0 : span_of(view) / 16) + (2 * view.layer_elements);
}

class Survey {
  using Verdict = LoopHistory::Verdict;

 public:
  Survey(const Stage& stage, PagedSweep& sweep, const LoopFootprint* earlier)
      : stage_(&stage),
        sweep_(&sweep),
        earlier_(earlier),
        slices_(no_slices(0)),
        touched_elsewhere_(sweep.arrays().size()),
        confirmed_speeds_(stage.views.size()) {}

  LoopFootprint run(LoopHistory::Entry& history) {
    const std::vector<std::vector<std::byte>> before = read_tables();
    observe_head(history.split_index);
    if (!sweep_->loop().rest().empty()) {
      history.split_index = result_.split_index;
      if (verdict_ == Verdict::uses_indices && narrows_tables_) history.verdict = verdict_;
      run_rest(history);
    }
    result_.views = slices_.conclude(touched_elsewhere_);
    const std::vector<std::vector<std::byte>> after = read_tables();
    const bool is_cut = result_.split_index < stage_->iterations.rank;
    for (std::size_t v = 0; v < views().size(); ++v) {
      ViewFootprint& footprint = result_.views[v];
      if (footprint.kind != ViewFootprint::Kind::observed) continue;
      if (is_cut && slices_.is_wide(v, footprint.reach)) refuse_irregular(v);
      if (footprint.is_table) judge_table(v);
      // A loop may write the values that a table has. That is likely for a loop of a few
      // iterations, and for a table of zeros that is a buffer or has few of its elements set.
      const bool is_zero =
          std::ranges::all_of(after[v], [](std::byte byte) { return byte == std::byte{0}; });
      const bool may_write =
          views()[v].writable &&
          (!is_cut || (is_zero && (footprint.speed != 0 || !slices_.is_regular(v))));
      footprint.seems_read_only = footprint.is_table && before[v] == after[v] && !may_write;
    }
    judge_pointers();
    return std::move(result_);
  }

 private:
  [[nodiscard]] const std::vector<ViewUse>& views() const { return stage_->views; }
  [[nodiscard]] Interval all_layers() const { return stage_->iterations.box[result_.split_index]; }
  [[nodiscard]] Interval rest() const { return sweep_->loop().rest()[result_.split_index]; }
  [[nodiscard]] ObservedSlices no_slices(int index) const {
    return {*stage_, sweep_->arrays(), index, sweep_->device().backend().pages().granularity()};
  }

  void refuse(std::size_t view, const char* before, const char* after) {
    if (!result_.obstacle.empty()) return;
    result_.obstacle = before + named("View", views()[view].allocation->memory->label()) + after;
  }
  void refuse_irregular(std::size_t view) { refuse(view, "its indices into ", " follow no rule"); }

  /// The footprint that an earlier observation has found in a table, or null.
  [[nodiscard]] const ViewFootprint* earlier_table(std::size_t view) const {
    if (earlier_ == nullptr || earlier_->split_index != result_.split_index) return nullptr;
    const ViewFootprint& known = earlier_->views[view];
    const bool is_known = known.kind == ViewFootprint::Kind::observed && known.is_table;
    return is_known && slices_.is_table(view) ? &known : nullptr;
  }

  /// Widens a footprint to all of its table, unless the layers between the slices have kept to it.
  /// The slices at both ends give a better speed than the first ones, so that gets a second check.
  void judge_table(std::size_t view) {
    ViewFootprint& footprint = result_.views[view];
    const std::optional<double> speed = confirmed_speeds_[view];
    const auto layers = static_cast<double>(all_layers().size());
    const bool is_confirmed =
        !has_layers_between_ || (speed && std::abs(footprint.speed - *speed) * layers < 1);
    if (narrows_tables_ && is_confirmed) return;
    if (narrows_tables_ && footprint.speed != 0 && earlier_table(view) == nullptr &&
        result_.obstacle.empty()) {
      result_.is_stale = true;
    } else {
      footprint.widen_to(span_of(views()[view]));
    }
  }

  /// The values of each View that is a writable table.
  [[nodiscard]] std::vector<std::vector<std::byte>> read_tables() const {
    std::vector<std::vector<std::byte>> values(views().size());
    Queue& download = *sweep_->queues().download;
    for (std::size_t v = 0; v < views().size(); ++v) {
      const Interval own = views()[v].addresses;
      if (!slices_.is_table(v) || !views()[v].writable || own.empty()) continue;
      const PinnedPool::Allocation pinned =
          sweep_->device().status_buffers().allocate(round_up(own.size(), Index{1} << 20U));
      download.copy(copy_of_bytes(address_of(pinned.get()), own.begin, own.size()));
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
    if (candidates.empty()) candidates.push_back(rank);
    for (const int index : candidates) {
      result_.split_index = index;
      result_.unprobed_layers = {};
      slices_ = no_slices(index);
      if (index == rank) observe(1, Place::other);
      if (index == rank || observe_first_layers(index == candidates.back())) return;
      note_touches(slices_.touched_arrays());
    }
  }

  void note_touches(const std::vector<bool>& touched) {
    for (std::size_t a = 0; a < touched.size(); ++a)
      touched_elsewhere_[a] = touched_elsewhere_[a] || touched[a];
  }

  bool observe_first_layers(bool is_last_resort) {
    thickness_ = sweep_->slice_layers(result_.split_index);
    int untouched = 0;
    for (int count = 0; count < head_slices && thickness_ < rest().size();) {
      const Place place_of_first = count == 0 && untouched < 4 ? Place::end : Place::other;
      const bool has_touched = observe(thickness_, count >= 3 ? Place::interior : place_of_first);
      if (has_touched || count > 0) {
        if (++count == 2 && !is_last_resort && slices_.has_wide_slice()) return false;
        continue;
      }
      // The body skips the ghost layers, or a part of the domain.
      skipped_layers_ = rest().begin - all_layers().begin;
      if (++untouched > 2 && 2 * thickness_ <= all_layers().size() / 64) thickness_ *= 2;
    }
    return true;
  }

  /// Runs the next layers with tallies. Returns whether they touch more than tables.
  bool observe(Index thickness, Place place) {
    const Interval layers = rest().within({rest().begin, rest().begin + thickness});
    const bool is_open = verdict_ == Verdict::untried && result_.obstacle.empty();
    const bool was_seen_earlier = earlier_ != nullptr && earlier_->unprobed_layers == layers &&
                                  earlier_->unprobed_clusters.size() == sweep_->arrays().size();
    std::vector<PagedArray> probed;
    if (is_open && was_seen_earlier) {
      probed = slices_.for_probe(earlier_->unprobed_clusters, 0, narrows_tables_);
      place = Place::interior;
    } else if (is_open && place == Place::interior) {
      probed = slices_.for_probe(last_clusters_, layers.size(), narrows_tables_);
    } else if (place == Place::end && (is_open || verdict_ == Verdict::uses_indices)) {
      probed = slices_.for_probe(slices_.likely_clusters(layers), 0, false);
    }
    std::optional<PointerArithmeticProbe> probe;
    if (std::ranges::any_of(probed, &PagedArray::sweeps))
      probe.emplace(sweep_->loop(), probed, layers, sweep_->device(), sweep_->queues());
    const Index iterations = sweep_->loop().rest().volume() / rest().size() * layers.size();
    const std::vector<Observation> seen = sweep_->observe_slice(result_.split_index, layers.size());
    const Verdict verdict = probe ? probe->run(seen, place == Place::end) : Verdict::inconclusive;
    const bool has_failed = verdict != Verdict::inconclusive && verdict != Verdict::uses_indices;
    if (has_failed && place == Place::interior && narrows_tables_) {
      // The pointers may stay within a table, which can then count as touched throughout.
      narrows_tables_ = false;
    } else if (has_failed || (verdict == Verdict::uses_indices && place == Place::interior)) {
      verdict_ = verdict;
    }

    for (std::size_t v = 0; v < views().size(); ++v) {
      if (seen[slices_.array_of(v)].escaped) refuse(v, "it calls data() or view() of ", "");
    }
    last_clusters_.clear();
    for (const Observation& one : seen) last_clusters_.push_back(one.clusters);
    const bool has_touched = slices_.add(layers, iterations, seen);
    if (has_touched && result_.unprobed_layers.empty()) {
      result_.unprobed_layers = layers;
      result_.unprobed_clusters = last_clusters_;
    }
    return has_touched;
  }

  void run_rest(LoopHistory::Entry& history) {
    RedirectedLoop& loop = sweep_->loop();
    const Index skipped = skipped_layers_ <= all_layers().size() / 8 ? skipped_layers_ : 0;
    loop.hold_back(result_.split_index,
                   std::min(rest().size(), skipped + (tail_slices * thickness_)));
    std::vector<ViewFootprint> roughly = slices_.estimate();
    // A stray access is found only if it leaves its part, but each part must fill the device.
    const Index least_iterations = sweep_->device().backend().pages().granularity() / 32;
    const Index parts =
        stage_->iterations.league
            ? 32
            : std::clamp<Index>(stage_->iterations.box.volume() / least_iterations, 32, 1024);
    RedirectedLoop::Checks checks{.index = result_.split_index,
                                  .layers = ceil_div(all_layers().size(), parts)};
    checks.wants_touches.assign(sweep_->arrays().size(), true);
    for (std::size_t v = 0; v < views().size(); ++v) {
      if (roughly[v].kind == ViewFootprint::Kind::observed)
        checks.wants_touches[slices_.array_of(v)] = false;
      if (const ViewFootprint* const known = earlier_table(v)) roughly[v] = *known;
      roughly[v].reach = roughly[v].reach.grown(tolerance(roughly[v], views()[v]));
    }
    checks.expected = [&](std::size_t v, const Interval& layers) {
      return roughly[v].expected(layers, span_of(views()[v]));
    };
    loop.begin_checks(std::move(checks), *sweep_->queues().compute);
    has_layers_between_ = !loop.rest().empty();
    if (has_layers_between_) sweep_->run(history);
    const RedirectedLoop::Findings found = loop.end_checks(*sweep_->queues().compute);
    for (std::size_t v = 0; v < views().size(); ++v) {
      if (!found.has_strayed[v]) {
        confirmed_speeds_[v] = roughly[v].speed;
      } else if (!slices_.is_table(v)) {
        refuse_irregular(v);
      }
    }
    loop.release_held_layers();
    while (!loop.rest().empty())
      observe(thickness_, rest().size() <= skipped + thickness_ ? Place::end : Place::other);
    note_touches(found.has_touched);
  }

  void judge_pointers() {
    const bool has_touched = !result_.unprobed_layers.empty();
    if (!result_.obstacle.empty() || verdict_ == Verdict::uses_indices || !has_touched) return;
    result_.failed_probes = (earlier_ != nullptr ? earlier_->failed_probes : 0) + 1;
    if (verdict_ == Verdict::untried && result_.failed_probes < most_failed_probes) {
      result_.is_stale = true;
    } else if (verdict_ == Verdict::untried) {
      result_.obstacle =
          "its accesses lie too far apart, or change too much, to be probed for pointers";
    } else {
      result_.obstacle =
          "it may go from one element to another by address, or depend on the order of threads";
    }
  }

  const Stage* stage_;
  PagedSweep* sweep_;
  const LoopFootprint* earlier_;
  ObservedSlices slices_;
  std::vector<bool> touched_elsewhere_;
  /// For each View, the speed that the layers between the slices have kept to, if they have.
  std::vector<std::optional<double>> confirmed_speeds_;
  bool has_layers_between_ = false;
  bool narrows_tables_ = true;
  Index thickness_ = 1;
  Index skipped_layers_ = 0;
  ClustersByArray last_clusters_;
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
