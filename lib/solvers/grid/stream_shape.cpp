#include "solvers/grid/stream_shape.hpp"

#include <algorithm>
#include <cmath>

#include "core/arithmetic.hpp"
#include "solvers/grid/slab.hpp"

namespace millrace::detail::grid {
namespace {

constexpr int most_pieces = 16;

/// Sizes and weighs the shapes of one stream.
class Shaper {
 public:
  explicit Shaper(Rig& rig) : rig_(&rig), part_(&rig.part), each_(rig.setting.levels_per_sweep()) {
    layer_bytes_ = layers_of(*part_, rig.field.array).layer_bytes();
    const Windows& windows = rig.windows();
    for (std::size_t w = 0; w < windows.size(); ++w) {
      const Storage& storage = windows.storage(w);
      if (is_streamed(rig, w)) {
        window_bytes_.push_back(layers_of(*part_, storage.array).layer_bytes());
      } else if (rig.must_move(storage)) {
        whole_bytes_ += storage.array.bytes();
      }
    }
    // Measured on Hopper with PCIe 5, from pageable memory. A wrong guess costs only speed.
    levels_ = pass_levels(rig, 256);
    pass_ = std::max(1, levels_ / each_);
    const double passes = part_->rank == 3 ? 25 : 52;
    link_sweeps_ = (rig.setting.on_host ? 2 : passes) * levels_ / each_;
  }

  /// The sweeps that a neighbour has the layers for.
  [[nodiscard]] int room() const {
    return part_->has(low) || part_->has(high) ? rig_->halo_room() : INT32_MAX;
  }

  /// Those worth trying, from the least.
  [[nodiscard]] std::vector<int> depths() const {
    const int wanted = rig_->depth > 0 ? rig_->depth : static_cast<int>(3 * link_sweeps_);
    const int most = std::max(1, std::min({wanted, room() - 1, 1 << 14}));
    std::vector<int> all;
    for (int depth = 1; depth < most;
         depth += depth < pass_ ? 1 : pass_ * (1 + (depth / pass_ / 16)))
      all.push_back(depth);
    all.push_back(most);
    return all;
  }

  [[nodiscard]] StreamShape sized(int depth, int piece, int pieces, int slots) const {
    const int reach = part_->reach();
    StreamShape shape{.depth = depth,
                      .levels = std::min(levels_, depth * each_),
                      .folds = depth < room(),
                      .slab = pieces * piece,
                      .piece = piece,
                      .slots = slots};
    shape.halo = rig_->halo_for(depth + (shape.folds ? 1 : 0));
    // How far back a trip with its measure reads, and a margin at each end.
    shape.held = shape.slab + (reach * (((depth + 1) * each_) + shape.levels + 2));
    shape.check_cost = std::min<double>(depth, link_sweeps_) / 2 + 1;

    const auto padded = [](Index bytes) { return round_up(bytes, allocation_alignment); };
    // The pipeline also has a fault, a dummy element and some padding for each array.
    const auto in_pipeline = [&](Index layer, Index layers, Index buffers, Index element) {
      return (buffers * padded(layers * layer)) + (3 * allocation_alignment) + element;
    };
    shape.whole_bytes = whole_bytes_;
    shape.work_bytes = (2 * padded(shape.held * layer_bytes_)) +
                       padded(scratch_layers(*part_, shape.levels) * layer_bytes_);
    shape.slot_bytes = 2 * in_pipeline(layer_bytes_, piece, slots, 0);
    for (const Index layer : window_bytes_) {
      shape.work_bytes += padded((shape.held + window_margin(*part_)) * layer);
      shape.slot_bytes +=
          in_pipeline(layer, piece + (2 * reach), std::max(slots, 2), 3 * layer / cells());
    }
    return shape;
  }

  /// With the largest slab that fits, and that leaves the pipeline enough steps.
  [[nodiscard]] std::optional<StreamShape> fitted(int depth, int pieces, int slots,
                                                  Index limit) const {
    const Index chunk = rig_->context.options.chunk;
    const Index steps = std::clamp<Index>(part_->own.size() * cells() >> 24U, 4, 32);
    const Index thickest = std::min(ceil_div(part_->own.size(), steps), chunk > 0 ? chunk : huge);
    const auto with = [&](Index piece) {
      return sized(depth, static_cast<int>(piece), pieces, slots);
    };
    const auto fits = [&](Index piece) { return with(piece).bytes() <= limit; };
    if (thickest < pieces || !fits(1)) return std::nullopt;
    return with(largest_fitting((thickest / pieces) + 1, fits));
  }

  /// The time of a sweep, over that on a resident grid.
  [[nodiscard]] double cost(const StreamShape& shape) const {
    // Each pass over a slab starts and ends with idle threads, and its tiles with layers that they
    // do not keep. The buffers also slide for each slab.
    const double idle_layers = (rig_->setting.on_host ? 1e4 : 2e6) / static_cast<double>(cells());
    const double waste = (4.0 * shape.levels * part_->reach()) + idle_layers;
    const double compute = (1 + (waste / shape.slab)) * std::max(1.0, 1.0 * pass_ / shape.depth);
    const double link = (1 + (idle_layers / 40 / shape.piece)) * link_sweeps_ / shape.depth;
    // The passes keep one buffer from the link, which has only the others to work on meanwhile.
    const double hidden = static_cast<double>((shape.slots - 1) * shape.piece) / shape.slab;
    return std::max(link, compute + ((1 - hidden) * link)) + (0.1 * std::min(compute, link));
  }

 private:
  /// In a layer.
  [[nodiscard]] Index cells() const { return layer_bytes_ / rig_->setting.element_bytes; }

  Rig* rig_;
  const Part* part_;
  int each_;
  /// Of a layer.
  Index layer_bytes_ = 0;
  std::vector<Index> window_bytes_;
  Index whole_bytes_ = 0;
  /// Those of a full pass, and the sweeps that take as long as a trip over the link.
  int levels_ = 1;
  int pass_ = 1;
  double link_sweeps_ = 1;
};

}  // namespace

bool is_streamed(Rig& rig, std::size_t window) {
  return rig.windows().follows(window) && rig.must_move(rig.windows().storage(window));
}

bool can_stream(Rig& rig) {
  if (rig.setting.in_order || !rig.must_move(rig.field)) return false;
  for (std::size_t w = 0; w < rig.windows().size() && !rig.team.is_alone(); ++w) {
    if (rig.windows().follows(w) && !is_streamed(rig, w)) return false;
  }
  return Shaper(rig).room() > 0;
}

Index least_stream_bytes(Rig& rig) { return Shaper(rig).sized(1, 1, 1, 1).bytes(); }

StreamShape shape_stream(Rig& rig, Index limit, std::optional<int> depth) {
  const Shaper shaper(rig);
  std::vector<StreamShape> shapes;
  for (const int tried : depth ? std::vector{*depth} : shaper.depths()) {
    for (int pieces = 1; pieces <= most_pieces; ++pieces) {
      for (const int slots : {pieces, pieces + 1}) {
        if (const auto shape = shaper.fitted(tried, pieces, slots, limit)) shapes.push_back(*shape);
      }
    }
  }
  return std::ranges::min(shapes, {}, [&](const StreamShape& shape) { return shaper.cost(shape); });
}

}  // namespace millrace::detail::grid
