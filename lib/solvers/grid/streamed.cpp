// Sweeps over a field that stays on the host.
//
// Sweeps wait until their result is wanted, so that trips are full, and the last takes the measure.

#include <algorithm>
#include <map>
#include <millrace/core/detail/text.hpp>
#include <thread>
#include <utility>

#include "core/arithmetic.hpp"
#include "pipeline/job.hpp"
#include "runtime/host/pages.hpp"
#include "solvers/grid/halos.hpp"
#include "solvers/grid/sweeper.hpp"
#include "solvers/grid/trip.hpp"

namespace millrace::detail::grid {
namespace {

class StreamSweeper final : public Sweeper {
 public:
  StreamSweeper(Rig& rig, const Needs& needs, const StreamShape& shape)
      : rig_(&rig),
        part_(&rig.part),
        needs_(needs),
        shape_(shape),
        turn_(take_turn(rig.context)),
        device_(rig.device()),
        mover_(rig.context.instance, *device_),
        whole_windows_(rig.context),
        copies_{layers_of(rig.part, rig.field.array)},
        halos_(rig, on_host_, Halos::Way::host, copies_[0],
               Halos::Shape::of_field(rig.part, shape.halo)) {
    rig.refuse_held_field("the field streams");
    Windows& windows = rig.windows();
    std::vector<std::size_t> whole;
    for (std::size_t w = 0; w < windows.size(); ++w)
      (is_streamed(rig, w) ? streamed_ : whole).push_back(w);
    for (const std::size_t w : whole) whole_windows_.add(windows.storage(w), Direction::to);
    whole_windows_.settle();
    for (std::size_t n = 0; n < whole.size(); ++n) windows.place(whole[n], whole_windows_.array(n));
    for (const std::size_t w : streamed_) {
      window_halos_.emplace_back(rig, on_host_, Halos::Way::host, window(w), window_shape());
    }
    memory_ = device_->buffers().take(shape.work_bytes);
    // The pools keep these for the pipeline, which then cannot fail when the field is half done.
    const auto ring = [&] { return device_->rings().take(device_->shape().ring_bytes); };
    const std::array for_trips{device_->buffers().take(shape.slot_bytes), ring(), ring()};
    if (needs.saves) copies_[1] = copies_[0].packed(copies_[0].span(), host_copy());
    // The host reads the arrays, so it must wait for earlier work.
    mover_.fence();
  }

  void open() override {
    for (std::size_t n = 0; n < streamed_.size(); ++n) {
      window_halos_[n].send(window(streamed_[n]));
      for (const Side side : both_sides) {
        if (part_->has(side)) window_halos_[n].await(side);
      }
    }
  }

  [[nodiscard]] Pace pace(Schedule /*schedule*/) const override {
    return {shape_.depth, shape_.check_cost};
  }

  void advance(Index sweeps, Schedule /*schedule*/) override {
    pending_ += sweeps;
    tallies_.clear();
  }

  void wait() override { travel(false, {}, 1); }

  [[nodiscard]] Tally measure(Probe probe, double scale) override {
    Launcher& launcher = rig_->launcher();
    if (probe == Probe::changes) {
      tallies_.clear();
      travel(true, {}, 1);
      return launcher.take(probe);
    }
    if (scale != 1 || (probe == Probe::flaws && !is_trusted())) {
      travel(false, {probe}, scale);
      return launcher.take(probe);
    }
    if (!tallies_.contains(probe)) {
      std::vector<Probe> probes = std::exchange(needs_.first_check, {});
      probes.insert(probes.end(), needs_.each_check.begin(), needs_.each_check.end());
      if (std::ranges::count(probes, probe) == 0) probes.insert(probes.begin(), probe);
      travel(false, probes, 1);
      for (const Probe taken : probes) tallies_[taken] = launcher.take(taken);
    }
    return tallies_.at(probe);
  }

  void save() override {
    wait();
    rotation_.save();
  }

  void restore() override {
    pending_ = 0;
    tallies_.clear();
    rotation_.restore();
  }

  [[nodiscard]] StridedArray framed() override {
    throw Error("internal error: a streamed field is never whole; please report this");
  }

  void close() override {
    wait();
    const Layers& field = copies_[0];
    if (rotation_.current() != 0) {
      const IntInterval all = part_->held(0);
      CopyThreads& threads = device_->copy_threads();
      const auto batch = threads.submit(Copy::between(field[all].array, copies_[1][all].array),
                                        nullptr, Stores::streaming);
      while (!batch->done) {
        if (!threads.help()) std::this_thread::yield();
      }
    }
    fill_borders(field);
    whole_windows_.finish();
  }

 private:
  /// Whether the update can do no harm with its windows before it has been inspected.
  [[nodiscard]] bool is_trusted() const {
    return rig_->kind.built_in || rig_->windows().size() == 0 || rig_->setting.checks_windows;
  }

  [[nodiscard]] Layers window(std::size_t w) const {
    return layers_of(*part_, rig_->windows().storage(w).array);
  }
  [[nodiscard]] Halos::Shape window_shape() const {
    return Halos::Shape::of_window(*part_, shape_.halo);
  }

  std::byte* host_copy() {
    const Index bytes = rig_->field.array.bytes();
    if (!rig_->host_copy) {
      rig_->host_copy.reset(new (std::nothrow) std::byte[bytes]);
      if (!rig_->host_copy) {
        throw AllocationError("no room on the host for a copy of " +
                              named("field", rig_->field.label) + " (" + format_bytes(bytes) +
                              "); the schedule tiled_norec needs none");
      }
      prefer_huge_pages(rig_->host_copy.get(), bytes);
    }
    return rig_->host_copy.get();
  }

  /// Takes the pending sweeps in trips of about one length, and then a measured one or `probes`.
  void travel(bool measured, const std::vector<Probe>& probes, double scale) {
    const bool measures = measured || !probes.empty();
    Index left = std::exchange(pending_, 0);
    Index trips = ceil_div(left, shape_.depth);
    if (measures && (trips == 0 || !shape_.folds)) ++trips;
    const int pass = std::max(1, shape_.levels / rig_->setting.levels_per_sweep());
    for (; trips > 0; --trips) {
      const Index even = shape_.folds ? round_up(ceil_div(left, trips), pass) : left;
      const Index sweeps = std::min({even, left, Index{shape_.depth}});
      left -= sweeps;
      const bool is_last = trips == 1;
      if (sweeps == 0 && !(is_last && measures)) continue;
      take_trip({steps_for(*rig_, shape_.levels, sweeps, is_last && measured),
                 is_last ? probes : std::vector<Probe>(), scale});
    }
  }

  void take_trip(Trip::Orders orders) {
    const Layers& source = copies_[rotation_.current()];
    // A trip that starts from the checkpoint leaves it alone. The others are in place.
    const bool turns = !orders.steps.empty() && rotation_.is_saved();

    halos_.send(source);
    std::vector<Trip::Stretch> stretches;
    const auto add_halo = [&](Side side) {
      if (!part_->has(side)) return;
      stretches.push_back({halos_.await(side), {}});
      for (Halos& halos : window_halos_) stretches.back().windows.push_back(halos.await(side));
    };
    add_halo(low);
    stretches.push_back({source[part_->held(0)], {}});
    for (const std::size_t w : streamed_)
      stretches.back().windows.push_back(window(w)[window_shape().own]);
    add_halo(high);

    rig_->team.attempt([&] {
      Trip(*rig_, shape_, mover_, memory_.get(), streamed_, std::move(orders))
          .run(stretches, turns ? copies_[rotation_.spare()] : source);
    });
    rig_->team.meet();
    if (turns) rotation_.turn();
  }

  /// One dimension after another, which gets the corners right. That of the layers is the last.
  void fill_borders(const Layers& field) {
    const int reach = part_->reach();
    const auto mirror = [&](const Layers& layers, const Axis& axis, Side side) {
      for (int n = 0; n < reach; ++n) {
        const int i = side == low ? n : axis.extent - 1 - n;
        const int source = axis.source(i);
        if (source != i)
          on_host_.copy(layers[{i, i + 1}].array, layers[{source, source + 1}].array);
      }
    };
    for (int d = 0; d < part_->rank; ++d) {
      if (d == field.dimension) continue;
      const Layers across{field[part_->held(0)].array, d};
      for (const Side side : both_sides)
        mirror(across, part_->grid[axis_of(d, part_->rank, part_->left)], side);
    }
    halos_.send(field);
    for (const Side side : both_sides) {
      if (!part_->has(side)) {
        mirror(field, part_->axis(), side);
        continue;
      }
      const Layers& halo = halos_.await(side);
      on_host_.copy(field, halo, halo.span().within(field.span()));
    }
  }

  Rig* rig_;
  const Part* part_;
  Needs needs_;
  StreamShape shape_;
  /// So that the copies of the executor keep to its limit together.
  std::unique_lock<std::recursive_mutex> turn_;
  std::shared_ptr<Device> device_;
  MemoryPool::Block memory_;
  Mover mover_;
  Mover on_host_;
  Residents whole_windows_;
  std::vector<std::size_t> streamed_;
  /// The field, and the host's copy of it.
  std::array<Layers, 2> copies_;
  Rotation rotation_;
  Halos halos_;
  std::deque<Halos> window_halos_;
  Index pending_ = 0;
  /// Those that have been taken of the present values.
  std::map<Probe, Tally> tallies_;
};

}  // namespace

std::unique_ptr<Sweeper> stream_sweeper(Rig& rig, const Needs& needs, const StreamShape& shape) {
  return std::make_unique<StreamSweeper>(rig, needs, shape);
}

}  // namespace millrace::detail::grid
