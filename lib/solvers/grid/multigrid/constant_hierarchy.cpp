// The levels for constant coefficients. Each is a grid like the user's, and stores no operator. A
// CPU smooths it with the solvers' red-black time tiles, and CUDA with a `LevelPass`.
#include <algorithm>

#include "engine/access/window_visitors.hpp"
#include "solvers/grid/multigrid/constant_layout.hpp"
#include "solvers/grid/tiling/launcher.hpp"
#ifdef KOKKOS_ENABLE_CUDA
#include "solvers/grid/multigrid/cuda/level_pass.hpp"
#endif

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
  ConstantHierarchy(const ExecutorContext& context, const FineGrid& fine, std::byte* memory,
                    RingMemory& rings)
      : Hierarchy(fine.spec.options),
        where_(multigrid_space(context)),
        layout_(fine, memory),
        loops_(where_, layout_.batch),
        rings_(&rings) {
    where_.fill_with_zeros(memory, layout_.zeroed_bytes);
    for (const ConstantLevel<T>& level : std::span(layout_.levels).first(levels() - 1))
      smoothers_.push_back(make_smoother(level));
    store_tables();
  }

  void update(const Coefficients& /*coefficients*/) override {}
  [[nodiscard]] bool is_constant() const override { return true; }
  [[nodiscard]] bool is_singular() const override { return layout_.levels.back().shift == 0; }
  [[nodiscard]] double unit() const override { return layout_.unit; }
  [[nodiscard]] Vectors vectors() const override {
    const ConstantLevel<T>& level = layout_.levels.front();
    return {std::same_as<T, float>, aligned_strides<T>(level.domain), level.rhs, level.correction,
            layout_.direction};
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
    /// It runs a CPU's time tiles, and is null on a level too small for them.
    std::unique_ptr<Kernels> kernels = nullptr;
  };

  template <class Value>
  using Assigned = StoreValue<T, Value, 4>;
  template <int Along>
  using Restrict =
      StoreValue<T, TransferredValue<T, Rank, Along, 4>, Along == all_axes ? 4 - Rank : 4>;
  template <int Along>
  using Interpolate = StoreValue<T, TransferredValue<T, Rank, Along, 2>, 8>;
  template <int Along>
  using Correct = Assigned<AddedValue<T, TransferredValue<T, Rank, Along, 2>>>;
  /// Only the first of a level's steps corrects it, and the steps are in the order of their axes.
  using Loops =
      LoopBatch<Assigned<RelaxedValue<T, Rank>>, Assigned<ResidualValue<T, Rank>>,
                Restrict<all_axes>, Correct<all_axes>, Assigned<ScaledValue<T>>, Restrict<0>,
                Restrict<1>, Restrict<2>, Restrict<plane_axes>, Correct<0>, Correct<1>, Correct<2>,
                Interpolate<1>, Interpolate<2>, Interpolate<plane_axes>>;

  static FieldRef array_of(const Domain& domain, T* data) {
    return {data, aligned_strides<T>(domain)};
  }

  /// Calls `use` with the axis of a step as an integral constant. The axes that a 2D grid cannot
  /// have become 0, so that no kernels are compiled for them.
  template <class Use>
  static void with_axis_of(const TransferStep& step, const Use& use) {
    if (step.axis == 0) use(std::integral_constant<int, 0>());
    if (step.axis == 1) use(std::integral_constant<int, Rank == 3 ? 1 : 0>());
    if (step.axis == 2) use(std::integral_constant<int, 2>());
    if (step.axis == all_axes) use(std::integral_constant<int, all_axes>());
    if (step.axis == plane_axes) use(std::integral_constant<int, Rank == 3 ? plane_axes : 0>());
  }

  [[nodiscard]] Smoother make_smoother(const ConstantLevel<T>& level) const {
    EllipticParameters parameters{.omega = smoothing_omega(level.halved_axes)};
    for (int d = 0; d < Rank; ++d) parameters.scale.at(d) = level.coupling[axis_of(d, Rank, false)];
    const LevelUpdate<T, Rank> update{
        elliptic_update<T, Rank>(LevelSource<T>{level.rhs, aligned_strides<T>(level.domain)},
                                 static_cast<T>(level.shift), T{1}, parameters)};
    Smoother smoother{{update, nullptr}};
    if (!where_.on_host() || level.domain.unknown_count() <= few_cells) return smoother;
    smoother.kernels = std::make_unique<HostKernels<S, HostExec>>(where_.host(), update);
    std::vector<WindowUse> no_windows;
    WindowCollector visitor(no_windows);
    smoother.kernels->bind(visitor, nullptr);
    return smoother;
  }

  template <class Row>
  static Row* table_at(std::byte* tables, Index offset) {
    return reinterpret_cast<Row*>(tables + offset);
  }
  template <class Row>
  [[nodiscard]] PerAxis<const Row*> tables_at(const PerAxis<Index>& offsets) const {
    const auto at = [&](Index offset) { return table_at<Row>(layout_.tables, offset); };
    return {at(offsets.z), at(offsets.y), at(offsets.x)};
  }

  void store_tables() const {
    std::vector<std::byte> tables(layout_.table_bytes);
    for (int number = 0; number + 1 < levels(); ++number) {
      const ConstantLevel<T>& level = layout_.levels[number];
      const Domain& coarse = layout_.levels[number + 1].domain;
      for (int a = 0; a < 3; ++a) {
        if (!level.has_own_tables[a]) continue;
        auto* const restriction = table_at<Restriction<T>>(tables.data(), level.restriction[a]);
        compute_weights(level.domain[a], coarse[a],
                        table_at<Interpolation<T>>(tables.data(), level.interpolation[a]),
                        restriction);
        if (a > 0 || !level.has_passes) continue;
        compute_shares(level.domain.z, coarse.z, restriction,
                       table_at<PlaneShares<T>>(tables.data(), level.shares));
      }
    }
    // CUDA starts a larger copy from pageable memory far later.
    constexpr std::size_t piece = std::size_t{64} * 1024;
    for (std::size_t done = 0; done < tables.size(); done += piece) {
      where_.copy_bytes(layout_.tables + done, tables.data() + done,
                        std::min(piece, tables.size() - done), HostOrDevice::Copy::from_host);
    }
  }

  [[nodiscard]] LevelCells<T, Rank> cells_of(int number) const {
    const ConstantLevel<T>& level = layout_.levels[number];
    const Domain& domain = level.domain;
    return {smoothers_[number].stencil,
            array_of(domain, level.correction),
            {AxisEnds::of(domain.z), AxisEnds::of(domain.y), AxisEnds::of(domain.x)}};
  }

  template <class Value>
  void assign(const char* label, const Domain& domain, T* to, const Value& value) {
    loops_.add(label, domain.unknowns(), Assigned<Value>{to, aligned_strides<T>(domain), value});
  }

  [[nodiscard]] int levels() const override { return static_cast<int>(layout_.levels.size()); }
  [[nodiscard]] Index unknowns_of(int level) const override {
    return layout_.levels[level].domain.unknown_count();
  }

  [[nodiscard]] TilingConfig config_of(const Domain& domain) const {
    return {.domain = domain,
            .region = domain.unknowns(),
            .element_bytes = sizeof(T),
            .colours = true,
            .on_host = where_.on_host(),
            .concurrency = where_.concurrency()};
  }

  /// The first pass, if the level has passes, also adds the interpolation of `coarse` along z.
  void smooth(int number, const Smoothing& how, T* coarse = nullptr) {
    ConstantLevel<T>& level = layout_.levels[number];
    if (how.sweeps == 0 && how.from_zero) return scale_rhs(level, 0);
    for (int left = 2 * how.sweeps; left > 0;) {
      const bool is_zero = how.from_zero && left == 2 * how.sweeps;
      const int colour = (left + (how.is_adjoint ? 1 : 0)) % 2;
      LevelCells<T, Rank> cells = cells_of(number);
      if (is_zero) cells.values = {layout_.zeros, {0, 0, 1}};
      int done = 0;
      if (how.has_tiles && level.has_passes) {
        done = std::min(left, pass_substeps);
        run_pass(number, is_zero ? nullptr : level.correction, done, colour,
                 std::exchange(coarse, nullptr), false, done == left ? how.addition : nullptr);
      } else if (how.has_tiles && !how.is_adjoint && colour == 0) {
        done = run_tiles(number, cells.values, left / 2);
      }
      if (done == 0) {
        assign("millrace::level_sweep", level.domain, level.spare,
               RelaxedValue<T, Rank>{cells, colour});
      }
      std::swap(level.correction, level.spare);
      left -= std::max(done, 1);
    }
  }

  /// Takes up to `sweeps` sweeps from `in` to the level's `spare`, starting with the first colour.
  /// Returns the number of substeps, which is 0 if the level has no time tiles.
  int run_tiles(int number, const FieldRef& in, int sweeps) {
    const ConstantLevel<T>& level = layout_.levels[number];
    const Smoother& smoother = smoothers_[number];
    if (!smoother.kernels) return 0;
    const TimeTiles tiles = host_tiles(config_of(level.domain), sweeps, true);
    if (tiles.substeps == 0) return 0;
    KernelArgs args{level.domain, tiles.tiling, in, array_of(level.domain, level.spare),
                    tiles.substeps};
    constexpr Index bytes = sizeof(T);
    const PerAxis<Index> strides = aligned_strides<T>(level.domain);
    args.prefetched[args.prefetched_count++] = {reinterpret_cast<const char*>(level.rhs),
                                                {bytes * strides.z, bytes * strides.y, bytes}};
    smoother.kernels->tiles(args, rings_->place(tiles.rings, bytes));
    return tiles.substeps;
  }

  /// Writes the level's `spare`.
  void run_pass(int number, const T* in, int substeps, int colour, T* coarse, bool goes_down,
                Addition* addition = nullptr) {
    const ConstantLevel<T>& level = layout_.levels[number];
    const PerAxis<Index> strides = aligned_strides<T>(level.domain);
    flush();
    launch({smoothers_[number].stencil, level.domain, static_cast<int>(strides.z),
            static_cast<int>(strides.y), in, level.spare, substeps, colour, coarse,
            tables_at<Interpolation<T>>(level.interpolation).z,
            goes_down ? table_at<PlaneShares<T>>(layout_.tables, level.shares) : nullptr,
            addition != nullptr ? *addition : Addition()});
    if (addition != nullptr) addition->is_done = true;
  }

  /// Chooses the tiling.
  void launch([[maybe_unused]] PassArgs<T, Rank> args) const {
#ifdef KOKKOS_ENABLE_CUDA
    TilingConfig config = config_of(args.domain);
    config.origin = {1, args.domain.y.radius, 1};
    const TimeTiles tiles =
        block_tiles(config, pass_shape<T, Rank>(where_.device()), pass_substeps / 2, true);
    if (tiles.substeps != pass_substeps) Kokkos::abort("millrace: a level does not suit its pass");
    args.tiling = tiles.tiling;
    launch_pass(where_.device(), args);
#endif
  }

  /// The array on the coarse side of a level's step. `last` is that of the next level.
  [[nodiscard]] T* after_step(const ConstantLevel<T>& level, std::size_t step, T* last) const {
    return step + 1 == level.steps.size() ? last : layout_.between.at(step);
  }

  void descend(int number, const Smoothing& how) override {
    ConstantLevel<T>& level = layout_.levels[number];
    const auto target = [&](std::size_t step) {
      return after_step(level, step, layout_.levels[number + 1].rhs);
    };
    const bool is_one_pass =
        how.has_tiles && level.has_passes && how.from_zero && 2 * how.sweeps <= pass_substeps;
    if (is_one_pass) {
      run_pass(number, nullptr, 2 * how.sweeps, 0, target(0), true);
      std::swap(level.correction, level.spare);
    } else {
      smooth(number, how);
      assign("millrace::level_residual", level.domain, level.spare,
             ResidualValue<T, Rank>{cells_of(number)});
    }
    const auto tables = tables_at<Restriction<T>>(level.restriction);
    for (std::size_t n = is_one_pass ? 1 : 0; n < level.steps.size(); ++n) {
      const TransferStep& step = level.steps[n];
      const FieldRef from = array_of(step.fine, n == 0 ? level.spare : target(n - 1));
      with_axis_of(step, [&](auto along) {
        loops_.add("millrace::restrict", step.coarse.unknowns(),
                   Restrict<decltype(along)::value>{
                       target(n), aligned_strides<T>(step.coarse), {tables, from}});
      });
    }
  }

  void ascend(int number, const Smoothing& how) override {
    constexpr const char* label = "millrace::interpolate";
    const ConstantLevel<T>& level = layout_.levels[number];
    const auto source = [&](std::size_t step) {
      return after_step(level, step, layout_.levels[number + 1].correction);
    };
    const auto tables = tables_at<Interpolation<T>>(level.interpolation);
    const auto run_step = [&](std::size_t n) {
      const TransferStep& step = level.steps[n];
      const Box3D cells = step.fine.unknowns();
      const PerAxis<Index> strides = aligned_strides<T>(step.fine);
      const FieldRef from = array_of(step.coarse, source(n));
      with_axis_of(step, [&]<int Along>(std::integral_constant<int, Along> /*along*/) {
        if constexpr (Along != plane_axes) {
          const FieldRef own{level.correction, strides};
          if (n == 0)
            loops_.add(label, cells,
                       Correct<Along>{level.correction, strides, {own, {tables, from}}});
        }
        if constexpr (Along != 0 && Along != all_axes) {
          if (n > 0)
            loops_.add(label, cells, Interpolate<Along>{source(n - 1), strides, {tables, from}});
        }
      });
    };
    for (std::size_t n = level.steps.size() - 1; n > 0; --n) run_step(n);
    if (how.has_tiles && level.has_passes && how.sweeps > 0) return smooth(number, how, source(0));
    run_step(0);
    smooth(number, how);
  }

  void solve_coarsest() override {
    const ConstantLevel<T>& level = layout_.levels.back();
    scale_rhs(level, is_singular() ? 0 : 1 / level.shift);
  }

  /// Sets the correction to the right-hand side times `factor`.
  void scale_rhs(const ConstantLevel<T>& level, double factor) {
    assign("millrace::scale", level.domain, level.correction,
           ScaledValue<T>{array_of(level.domain, level.rhs), static_cast<T>(factor)});
  }

  void flush() override { loops_.flush(); }

  HostOrDevice where_;
  ConstantLayout<T> layout_;
  Loops loops_;
  /// One for each level but the last.
  std::vector<Smoother> smoothers_;
  RingMemory* rings_;
};

template <class T>
std::unique_ptr<Hierarchy> make_in(const ExecutorContext& context, const FineGrid& fine,
                                   std::byte* memory, RingMemory& rings) {
  if (fine.domain.y.radius > 0)
    return std::make_unique<ConstantHierarchy<T, 3>>(context, fine, memory, rings);
  return std::make_unique<ConstantHierarchy<T, 2>>(context, fine, memory, rings);
}

}  // namespace

std::unique_ptr<Hierarchy> make_constant_hierarchy(const ExecutorContext& context,
                                                   const FineGrid& fine, bool in_floats,
                                                   std::byte* memory, RingMemory& rings) {
  return in_floats ? make_in<float>(context, fine, memory, rings)
                   : make_in<double>(context, fine, memory, rings);
}

Index constant_hierarchy_bytes(const FineGrid& fine, bool in_floats) {
  return in_floats ? ConstantLayout<float>(fine, nullptr).bytes
                   : ConstantLayout<double>(fine, nullptr).bytes;
}

}  // namespace millrace::detail::grid
