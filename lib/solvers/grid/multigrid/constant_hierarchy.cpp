// The levels for constant coefficients. Each is a grid like the user's, so the solvers' own
// red-black time tiles smooth it, and no operator is stored.
#include <algorithm>
#include <millrace/solvers/grid/detail/device_kernels.hpp>

#include "engine/access/window_visitors.hpp"
#include "solvers/grid/multigrid/constant_layout.hpp"
#include "solvers/grid/tiling/launcher.hpp"

namespace millrace::detail::grid {
namespace {

/// Over-relaxation improves red-black smoothing, the more so the more axes are coarsened.
double smoothing_omega(int coarsened_axes) {
  constexpr std::array omegas{1.0, 1.1, 1.2, 1.3};
  return omegas.at(coarsened_axes);
}

template <class T, int Rank>
class ConstantHierarchy final : public Hierarchy {
 public:
  ConstantHierarchy(const ExecutorContext& context, const FineGrid& fine)
      : Hierarchy(fine.spec.options),
        where_(multigrid_space(context)),
        memory_(where_.array<std::byte>(ConstantLayout<T>(fine, nullptr).bytes)),
        layout_(fine, memory_.get()),
        loops_(where_, layout_.batch) {
    where_.fill_with_zeros(memory_.get(), layout_.bytes);
    for (const ConstantLevel<T>& level : std::span(layout_.levels).first(levels() - 1))
      smoothers_.push_back(make_smoother(level));
    store_tables();
  }

  void update(const Coefficients& /*coefficients*/) override {}
  [[nodiscard]] bool is_singular() const override { return layout_.levels.back().shift == 0; }
  [[nodiscard]] double unit() const override { return layout_.unit; }
  [[nodiscard]] Vectors vectors() const override {
    const ConstantLevel<T>& level = layout_.levels.front();
    return {std::same_as<T, float>, level.rhs, level.correction, layout_.direction};
  }

  [[nodiscard]] Products products() override {
    const auto [sums] =
        reduce_cells(where_, "millrace::products", layout_.levels.front().domain.unknowns(),
                     LevelProducts<T, Rank>{cells_of(0), layout_.direction});
    return {sums[0], sums[1], sums[2], sums[3]};
  }

 private:
  using S = LevelStencil<T, Rank>;

  struct Smoother {
    S stencil;
    /// It runs the time tiles, and is null on a level too small for them.
    std::unique_ptr<Kernels> kernels = nullptr;
    BlockShape block = {};
  };

  template <class Value>
  using Assigned = Assign<T, Value, 4>;
  template <int Along>
  using Restrict = Assign<T, TransferredValue<T, Rank, Along, 4>, Along == all_axes ? 4 - Rank : 4>;
  template <int Along>
  using Interpolated = TransferredValue<T, Rank, Along, 2>;
  template <int Along>
  using Correct = Assigned<AddedValue<T, Interpolated<Along>>>;
  /// Only the first of a level's steps corrects it, and the steps are in the order of their axes.
  using Loops = LoopBatch<Assigned<RelaxedValue<T, Rank>>, Assigned<ResidualValue<T, Rank>>,
                          Restrict<all_axes>, Correct<all_axes>, Assigned<ScaledValue<T>>,
                          Restrict<0>, Restrict<1>, Restrict<2>, Correct<0>, Correct<1>, Correct<2>,
                          Assigned<Interpolated<1>>, Assigned<Interpolated<2>>>;

  static FieldRef dense(const Domain& domain, T* data) { return {data, dense_strides(domain)}; }

  /// Calls `use` with the axis of a step as an integral constant.
  template <class Use>
  static void with_axis_of(const TransferStep& step, const Use& use) {
    if (step.axis == 0) use(std::integral_constant<int, 0>());
    if (step.axis == 1) use(std::integral_constant<int, Rank == 3 ? 1 : 0>());
    if (step.axis == 2) use(std::integral_constant<int, 2>());
    if (step.axis == all_axes) use(std::integral_constant<int, all_axes>());
  }

  [[nodiscard]] Smoother make_smoother(const ConstantLevel<T>& level) const {
    EllipticParameters parameters{.omega = smoothing_omega(level.halved_axes)};
    for (int d = 0; d < Rank; ++d) parameters.scale.at(d) = level.coupling[axis_of(d, Rank, false)];
    const LevelUpdate<T, Rank> update{
        elliptic_update<T, Rank>(LevelSource<T>{level.rhs, dense_strides(level.domain)},
                                 static_cast<T>(level.shift), T{1}, parameters)};
    Smoother smoother{{update, nullptr}};
    if (level.domain.unknown_count() <= few_cells || loops_.holds_back(level.domain.unknowns()))
      return smoother;
    smoother.kernels = where_.visit([&]<class Space>(const Space& space) {
      using Typed =
          std::conditional_t<runs_on_host<Space>, HostKernels<S, Space>, DeviceKernels<S, Space>>;
      return std::unique_ptr<Kernels>(std::make_unique<Typed>(space, update));
    });
    std::vector<WindowUse> no_windows;
    WindowCollector visitor(no_windows);
    smoother.kernels->bind(visitor, nullptr);
    smoother.block = smoother.kernels->block_shape();
    return smoother;
  }

  void store_tables() const {
    std::vector<Interpolation<T>> interpolations(layout_.interpolation_count);
    std::vector<Restriction<T>> restrictions(layout_.restriction_count);
    for (int number = 0; number + 1 < levels(); ++number) {
      const ConstantLevel<T>& level = layout_.levels[number];
      for (int a = 0; a < 3; ++a) {
        if (!level.coarsens(a)) continue;
        compute_weights(level.domain[a], layout_.levels[number + 1].domain[a],
                        &interpolations[level.interpolation[a]],
                        &restrictions[level.restriction[a]]);
      }
    }
    const auto store = [&](void* to, const auto& table) {
      where_.copy_bytes(to, table.data(), std::span(table).size_bytes(),
                        HostOrDevice::Copy::from_host);
    };
    store(layout_.interpolations, interpolations);
    store(layout_.restrictions, restrictions);
  }

  /// The three tables that start at `firsts` in `all`.
  template <class Entry>
  static PerAxis<const Entry*> tables_at(const Entry* all, const PerAxis<Index>& firsts) {
    return {all + firsts.z, all + firsts.y, all + firsts.x};
  }

  [[nodiscard]] LevelCells<T, Rank> cells_of(int number) const {
    const ConstantLevel<T>& level = layout_.levels[number];
    const Domain& domain = level.domain;
    return {smoothers_[number].stencil,
            dense(domain, level.correction),
            {AxisEnds::of(domain.z), AxisEnds::of(domain.y), AxisEnds::of(domain.x)}};
  }

  template <class Value>
  void assign(const char* label, const Domain& domain, T* to, const Value& value) {
    loops_.add(label, domain.unknowns(), Assigned<Value>{to, dense_strides(domain), value});
  }

  [[nodiscard]] int levels() const override { return static_cast<int>(layout_.levels.size()); }
  [[nodiscard]] Index unknowns_of(int level) const override {
    return layout_.levels[level].domain.unknown_count();
  }

  void smooth(int number, const Smoothing& how) override {
    ConstantLevel<T>& level = layout_.levels[number];
    if (how.sweeps == 0 && how.from_zero) return scale_rhs(level, 0);
    for (int left = 2 * how.sweeps; left > 0;) {
      LevelCells<T, Rank> cells = cells_of(number);
      if (how.from_zero && left == 2 * how.sweeps) cells.values = {layout_.zeros, {0, 0, 1}};
      // Time tiles always start with the first colour.
      const bool may_tile = how.has_tiles && !how.is_adjoint && left % 2 == 0;
      const int tiled = may_tile ? run_tiles(number, cells.values, left / 2) : 0;
      if (tiled == 0) {
        assign("millrace::level_sweep", level.domain, level.spare,
               RelaxedValue<T, Rank>{cells, (left + (how.is_adjoint ? 1 : 0)) % 2});
      }
      std::swap(level.correction, level.spare);
      left -= std::max(tiled, 1);
    }
  }

  /// Takes up to `sweeps` sweeps from `in` to the level's `spare`. Returns the number of substeps,
  /// which is 0 if the level has no time tiles.
  int run_tiles(int number, const FieldRef& in, int sweeps) {
    const ConstantLevel<T>& level = layout_.levels[number];
    const Smoother& smoother = smoothers_[number];
    if (!smoother.kernels) return 0;
    constexpr Index bytes = sizeof(T);
    const TilingConfig config{.domain = level.domain,
                              .region = level.domain.unknowns(),
                              .element_bytes = bytes,
                              .colours = true,
                              .on_host = where_.on_host(),
                              .concurrency = where_.concurrency()};
    const TimeTiles tiles = where_.on_host() ? host_tiles(config, sweeps, true)
                                             : block_tiles(config, smoother.block, sweeps, true);
    if (tiles.substeps == 0) return 0;
    KernelArgs args{level.domain, tiles.tiling, in, dense(level.domain, level.spare),
                    tiles.substeps};
    const PerAxis<Index> strides = dense_strides(level.domain);
    args.prefetched[args.prefetched_count++] = {reinterpret_cast<const char*>(level.rhs),
                                                {bytes * strides.z, bytes * strides.y, bytes}};
    flush();
    smoother.kernels->tiles(args, rings_.place(tiles.rings, bytes));
    return tiles.substeps;
  }

  void restrict_residual(int number) override {
    const ConstantLevel<T>& level = layout_.levels[number];
    assign("millrace::level_residual", level.domain, level.spare,
           ResidualValue<T, Rank>{cells_of(number)});
    const auto tables = tables_at(layout_.restrictions, level.restriction);
    T* from = level.spare;
    for (std::size_t n = 0; n < level.steps.size(); ++n) {
      const TransferStep& step = level.steps[n];
      T* const to =
          n + 1 == level.steps.size() ? layout_.levels[number + 1].rhs : layout_.between.at(n);
      with_axis_of(step, [&](auto along) {
        loops_.add("millrace::restrict", step.coarse.unknowns(),
                   Restrict<decltype(along)::value>{
                       to, dense_strides(step.coarse), {tables, dense(step.fine, from)}});
      });
      from = to;
    }
  }

  void add_coarse_correction(int number) override {
    constexpr const char* label = "millrace::interpolate";
    const ConstantLevel<T>& level = layout_.levels[number];
    const auto tables = tables_at(layout_.interpolations, level.interpolation);
    T* from = layout_.levels[number + 1].correction;
    for (std::size_t n = level.steps.size() - 1; n > 0; --n) {
      const TransferStep& step = level.steps[n];
      T* const to = layout_.between.at(n - 1);
      step.axis == 1
          ? assign(label, step.fine, to, Interpolated<1>{tables, dense(step.coarse, from)})
          : assign(label, step.fine, to, Interpolated<2>{tables, dense(step.coarse, from)});
      from = to;
    }
    const TransferStep& last = level.steps.front();
    with_axis_of(last, [&](auto along) {
      assign(label, last.fine, level.correction,
             AddedValue<T, Interpolated<decltype(along)::value>>{
                 dense(last.fine, level.correction), {tables, dense(last.coarse, from)}});
    });
  }

  void solve_coarsest() override {
    const ConstantLevel<T>& level = layout_.levels.back();
    scale_rhs(level, is_singular() ? 0 : 1 / level.shift);
  }

  /// Sets the correction to the right-hand side times `factor`.
  void scale_rhs(const ConstantLevel<T>& level, double factor) {
    assign("millrace::scale", level.domain, level.correction,
           ScaledValue<T>{dense(level.domain, level.rhs), static_cast<T>(factor)});
  }

  void flush() override { loops_.flush(); }

  HostOrDevice where_;
  SharedBuffer<std::byte> memory_;
  ConstantLayout<T> layout_;
  Loops loops_;
  /// One for each level but the last.
  std::vector<Smoother> smoothers_;
  RingMemory rings_;
};

template <class T>
std::unique_ptr<Hierarchy> make_in(const ExecutorContext& context, const FineGrid& fine) {
  if (fine.domain.y.radius > 0) return std::make_unique<ConstantHierarchy<T, 3>>(context, fine);
  return std::make_unique<ConstantHierarchy<T, 2>>(context, fine);
}

}  // namespace

std::unique_ptr<Hierarchy> make_constant_hierarchy(const ExecutorContext& context,
                                                   const FineGrid& fine, bool in_floats) {
  return in_floats ? make_in<float>(context, fine) : make_in<double>(context, fine);
}

Index constant_hierarchy_bytes(const FineGrid& fine, bool in_floats) {
  return in_floats ? ConstantLayout<float>(fine, nullptr).bytes
                   : ConstantLayout<double>(fine, nullptr).bytes;
}

}  // namespace millrace::detail::grid
