// Presents a `Feed` to the streaming engine as a loop.
#include "solvers/grid/streamed/feed.hpp"

#include "engine/run/job.hpp"

namespace millrace::detail::grid {
namespace {

/// It only ever streams, so it has no form that runs in place.
class FeedLoop final : public Loop {
 public:
  FeedLoop(const std::string& label, AnyExecutionSpace instance, const Feed& feed)
      : Loop(label, nullptr,
             {.rank = 1,
              .on_host = instance.on_host,
              .may_hold_windows = true,
              .split_index = 0,
              .has_result = false,
              .has_final = false,
              .is_callback = true,
              .may_fuse = false}),
        instance_(std::move(instance)),
        feed_(&feed) {
    for (const Feed::Array& array : feed.arrays) {
      const SlabView& layers = array.layers;
      Storage storage;
      storage.array = layers.array;
      storage.writable = array.is_written;
      storage.label = array.label;
      // The largest power of two in its size, which is all that an element's alignment can be.
      const Index element_bytes = layers.array.element_bytes;
      storage.alignment = std::min(element_bytes & -element_bytes,
                                   allocation_alignment);  // NOLINT(*-signed-bitwise)
      Access access{.halo = Halo(0, array.ahead), .dims = std::vector(layers.array.rank, whole())};
      access.dims[layers.dimension] = follow(0, {.offset = -array.start});
      const Direction direction = array.is_written ? Direction::from : Direction::to;
      declarations_.push_back(adopt(WindowSpec::make(storage, access, {direction})));
      uses_.push_back({.spec = declarations_.back().get(),
                       .direction = direction,
                       .rank = layers.array.rank,
                       .element_bytes = static_cast<std::size_t>(element_bytes),
                       .alignment = storage.alignment,
                       .writes_behind_reads = array.is_written});
    }
  }

  [[nodiscard]] Iterations iterations() const override {
    Iterations all;
    all.box[0] = {feed_->iterations.begin, feed_->iterations.end};
    return all;
  }

  void visit_windows(WindowVisitor& binder) const override {
    for (const WindowUse& use : uses_) binder.visit(use);
  }

  void launch(WindowVisitor& binder, const ChunkLaunch& portion) const override {
    std::vector<SlabView> slabs;
    for (std::size_t u = 0; u < uses_.size(); ++u) {
      const Binding& binding = *binder.visit(uses_[u]);
      SlabView& slab = slabs.emplace_back(feed_->arrays[u].layers);
      const Interval held = binding.box.empty() ? Interval{} : binding.box[slab.dimension];
      slab.first += static_cast<int>(held.begin);
      slab.array.extents[slab.dimension] = held.size();
      slab.array.data = binding.data;
      slab.array.strides = binding.strides;
    }
    feed_->visit({static_cast<int>(portion.range[0].begin), static_cast<int>(portion.range[0].end)},
                 slabs);
  }

  [[nodiscard]] AnyExecutionSpace instance() const override { return instance_; }
  [[nodiscard]] bool runs_on(const AnyExecutionSpace& /*instance*/) const override { return true; }
  [[nodiscard]] std::vector<StridedArray> destinations() const override { return {}; }
  [[nodiscard]] Addresses addresses(OwnMemory /*own*/) const override { return {}; }
  [[nodiscard]] ReductionStorage reduction_storage() const override { return {}; }
  [[nodiscard]] std::shared_ptr<const Loop> owning_copy() const override { return nullptr; }
  void call(const Box* /*part*/) const override {}
  void run_in_place(WindowVisitor& /*binder*/, const Box* /*part*/,
                    OffsetWidth /*width*/) const override {}
  void deliver(std::byte* /*scratch*/) const override {}

 private:
  AnyExecutionSpace instance_;
  const Feed* feed_;
  std::vector<SharedWindowSpec> declarations_;
  std::vector<WindowUse> uses_;
};

}  // namespace

void run(const ExecutorContext& context, const Feed& feed, Index held_bytes) {
  const std::string label = "millrace::streamed_sweeps";
  const FeedLoop loop(label, context.instance, feed);
  const std::array stages{stage_of(loop)};
  run_streamed(context, {context.instance, stages, {}}, held_bytes);
}

}  // namespace millrace::detail::grid
