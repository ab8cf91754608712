// The cost model that chooses the depth and the slab size of a streamed field.
#include "solvers/grid/streamed/streaming_plan.hpp"

#include <algorithm>

#include "core/arithmetic.hpp"
#include "solvers/grid/slab_kernels.hpp"

namespace millrace::detail::grid {
namespace {

constexpr int most_pieces = 16;

/// Computes the memory and estimates the time of candidate plans.
class StreamingCostModel {
 public:
  explicit StreamingCostModel(GridSolverState& state)
      : state_(&state),
        subdomain_(&state.subdomain),
        per_sweep_(state.config.substeps_per_sweep()) {
    layer_bytes_ = slab_of(*subdomain_, state.field.array).layer_bytes();
    const StencilWindows& windows = state.windows();
    for (std::size_t w = 0; w < windows.size(); ++w) {
      const Storage& storage = windows.storage(w);
      if (is_streamed(state, w)) {
        window_bytes_.push_back(slab_of(*subdomain_, storage.array).layer_bytes());
      } else if (state.must_move(storage)) {
        whole_bytes_ += storage.array.bytes();
      }
    }
    // Measured on Hopper with PCIe 5, from pageable memory. A wrong guess costs only speed.
    substeps_ = substeps_per_pass(state, 256);
    pass_ = std::max(1, substeps_ / per_sweep_);
    const double passes = subdomain_->rank == 3 ? 25 : 52;
    link_sweeps_ = (state.config.on_host ? 2 : passes) * substeps_ / per_sweep_;
  }

  /// The most sweeps whose halo a neighbour can supply.
  [[nodiscard]] int room() const {
    return subdomain_->has_neighbour(low) || subdomain_->has_neighbour(high) ? state_->max_depth()
                                                                             : INT32_MAX;
  }

  /// The depths that are worth trying, in rising order.
  [[nodiscard]] std::vector<int> depths() const {
    const int wanted = state_->depth > 0 ? state_->depth : static_cast<int>(3 * link_sweeps_);
    const int most = std::max(1, std::min({wanted, room() - 1, 1 << 14}));
    std::vector<int> all;
    for (int depth = 1; depth < most;
         depth += depth < pass_ ? 1 : pass_ * (1 + (depth / pass_ / 16)))
      all.push_back(depth);
    all.push_back(most);
    return all;
  }

  [[nodiscard]] StreamingPlan sized(int depth, int piece, int pieces, int slots) const {
    const int radius = subdomain_->radius();
    StreamingPlan plan{.depth = depth,
                       .substeps = std::min(substeps_, depth * per_sweep_),
                       .includes_check = depth < room(),
                       .slab = pieces * piece,
                       .piece = piece,
                       .slots = slots};
    plan.halo = state_->halo_for(depth + (plan.includes_check ? 1 : 0));
    // A buffer holds a slab, the layers behind it that a trip and its check read, and a margin.
    plan.buffer_layers = plan.slab + (radius * (((depth + 1) * per_sweep_) + plan.substeps + 2));
    plan.check_cost = std::min<double>(depth, link_sweeps_) / 2 + 1;

    const auto padded = [](Index bytes) { return round_up(bytes, allocation_alignment); };
    // For each array, the pipeline also allocates a fault record, a dummy element and some padding.
    const auto in_pipeline = [&](Index layer, Index layers, Index buffers, Index element) {
      return (buffers * padded(layers * layer)) + (3 * allocation_alignment) + element;
    };
    plan.whole_bytes = whole_bytes_;
    plan.work_bytes = (2 * padded(plan.buffer_layers * layer_bytes_)) +
                      padded(scratch_layers(*subdomain_, plan.substeps) * layer_bytes_);
    plan.slot_bytes = 2 * in_pipeline(layer_bytes_, piece, slots, 0);
    for (const Index layer : window_bytes_) {
      plan.work_bytes += padded((plan.buffer_layers + window_margin(*subdomain_)) * layer);
      plan.slot_bytes +=
          in_pipeline(layer, piece + (2 * radius), std::max(slots, 2), 3 * layer / cells());
    }
    return plan;
  }

  /// The plan with the largest slab that fits in `limit`, and still gives the pipeline enough
  /// steps.
  [[nodiscard]] std::optional<StreamingPlan> fitted(int depth, int pieces, int slots,
                                                    Index limit) const {
    const Index chunk = state_->context.options.chunk;
    const Index steps = std::clamp<Index>(subdomain_->own.size() * cells() >> 24U, 4, 32);
    const Index thickest =
        std::min(ceil_div(subdomain_->own.size(), steps), chunk > 0 ? chunk : huge);
    const auto with = [&](Index piece) {
      return sized(depth, static_cast<int>(piece), pieces, slots);
    };
    const auto fits = [&](Index piece) { return with(piece).bytes() <= limit; };
    if (thickest < pieces || !fits(1)) return std::nullopt;
    return with(largest_fitting((thickest / pieces) + 1, fits));
  }

  /// The estimated time of a sweep, relative to a sweep over a grid that stays on the device.
  [[nodiscard]] double cost(const StreamingPlan& plan) const {
    // Each pass over a slab starts and ends with idle threads, and its tiles compute layers that
    // they discard. The buffers must also be shifted for each slab.
    const double idle_layers = (state_->config.on_host ? 1e4 : 2e6) / static_cast<double>(cells());
    const double waste = (4.0 * plan.substeps * subdomain_->radius()) + idle_layers;
    const double compute = (1 + (waste / plan.slab)) * std::max(1.0, 1.0 * pass_ / plan.depth);
    const double link = (1 + (idle_layers / 40 / plan.piece)) * link_sweeps_ / plan.depth;
    // During the passes one buffer is in use, so only transfers into the others overlap with them.
    const double hidden = static_cast<double>((plan.slots - 1) * plan.piece) / plan.slab;
    return std::max(link, compute + ((1 - hidden) * link)) + (0.1 * std::min(compute, link));
  }

 private:
  /// The number of cells in a layer.
  [[nodiscard]] Index cells() const { return layer_bytes_ / state_->config.element_bytes; }

  GridSolverState* state_;
  const Subdomain* subdomain_;
  int per_sweep_;
  /// The bytes in one layer of the field, and of each streamed window.
  Index layer_bytes_ = 0;
  std::vector<Index> window_bytes_;
  Index whole_bytes_ = 0;
  /// The substeps and sweeps of a full pass, and the sweeps that take as long as a trip's
  /// transfers.
  int substeps_ = 1;
  int pass_ = 1;
  double link_sweeps_ = 1;
};

}  // namespace

bool is_streamed(GridSolverState& state, std::size_t window) {
  return state.windows().is_local(window) && state.must_move(state.windows().storage(window));
}

bool can_stream(GridSolverState& state) {
  for (std::size_t w = 0; w < state.windows().size() && !state.group.is_single_rank(); ++w) {
    if (state.windows().is_local(w) && !is_streamed(state, w)) return false;
  }
  return StreamingCostModel(state).room() > 0;
}

Index least_stream_bytes(GridSolverState& state) {
  return StreamingCostModel(state).sized(1, 1, 1, 1).bytes();
}

StreamingPlan plan_streaming(GridSolverState& state, Index limit, std::optional<int> depth) {
  const StreamingCostModel model(state);
  std::vector<StreamingPlan> plans;
  for (const int tried : depth ? std::vector{*depth} : model.depths()) {
    for (int pieces = 1; pieces <= most_pieces; ++pieces) {
      for (const int slots : {pieces, pieces + 1}) {
        if (const auto plan = model.fitted(tried, pieces, slots, limit)) plans.push_back(*plan);
      }
    }
  }
  return std::ranges::min(plans, {}, [&](const StreamingPlan& plan) { return model.cost(plan); });
}

}  // namespace millrace::detail::grid
