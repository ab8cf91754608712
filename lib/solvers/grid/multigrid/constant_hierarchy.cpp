// The levels for constant coefficients. Each is a grid like the user's, so the solvers' own
// red-black time tiles smooth it, and no operator is stored.
#include <algorithm>
#include <millrace/solvers/grid/detail/device_kernels.hpp>
#include <millrace/solvers/grid/detail/elliptic_update.hpp>

#include "engine/access/window_visitors.hpp"
#include "solvers/grid/multigrid/cell_loops.hpp"
#include "solvers/grid/multigrid/coarse_axis.hpp"
#include "solvers/grid/multigrid/hierarchy.hpp"
#include "solvers/grid/tiling/launcher.hpp"

namespace millrace::detail::grid {
namespace {

/// The right-hand side of a level, as its update reads it.
template <class T>
struct LevelSource {
  const T* data;
  PerAxis<Index> strides;

  KOKKOS_FORCEINLINE_FUNCTION T operator()(Index z, Index x) const {
    return data[(z * strides.z) + x];
  }
  KOKKOS_FORCEINLINE_FUNCTION T operator()(Index z, Index y, Index x) const {
    return data[(z * strides.z) + (y * strides.y) + x];
  }
};

/// Restricts or interpolates along the axis `Along`.
template <class T, int Along, int Terms, bool Adds>
struct TransferAlong {
  const WeightedCells* sums;
  FieldRef from;
  FieldRef to;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(int z, int y, Index x) const {
    const WeightedCells& sum = sums[PerAxis<Index>{z, y, x}[Along]];
    T* const cell = to.row<T>(z, y) + x;
    T value = Adds ? *cell : 0;
    for (int n = 0; n < Terms; ++n) {
      const int i = sum.index[n];
      value += static_cast<T>(sum.weight[n]) *
               from.row<T>(Along == 0 ? i : z, Along == 1 ? i : y)[Along == 2 ? i : x];
    }
    *cell = value;
  }
};

template <class T>
struct ScaleCells {
  const T* from;
  T* to;
  PerAxis<Index> strides;
  T factor;

  KOKKOS_FUNCTION void operator()(int z, int y, Index x) const {
    const Index cell = offset_at(strides, z, y, x);
    to[cell] = factor != 0 ? factor * from[cell] : 0;
  }
};

/// Halves one axis on the way to the next level.
struct AxisStep {
  int axis = 0;
  Domain fine;
  Domain coarse;
  const WeightedCells* restriction = nullptr;
  const WeightedCells* interpolation = nullptr;
};

/// Its operator is `shift` minus the sum of `coupling` times the second differences.
template <class T>
struct ConstantLevel {
  Domain domain;
  PerAxis<double> coupling = {};
  double shift = 0;
  std::vector<AxisStep> steps = {};  // NOLINT(readability-redundant-member-init): g++ wants it.
  T* rhs = nullptr;
  T* correction = nullptr;
  T* spare = nullptr;
  std::unique_ptr<Kernels> kernels = nullptr;
  BlockShape block = {};

  [[nodiscard]] double strongest() const { return std::max({coupling.z, coupling.y, coupling.x}); }
  /// A point smoother smooths the error only along the axes with strong coupling.
  [[nodiscard]] bool coarsens(int axis) const {
    return coupling[axis] > 0 && coupling[axis] >= strongest() / 2;
  }
  /// An axis with one unknown has only its fixed borders as neighbours, which acts as a shift.
  void fold_short_axes() {
    for (int a = 0; a < 3; ++a) {
      if (domain[a].unknowns().size() == 1)
        shift += domain[a].fixed_ends() * std::exchange(coupling[a], 0);
    }
  }
};

/// The shapes and operators of all levels, and the places of their arrays.
template <class T>
struct ConstantLayout {
  /// With null `memory`, it only finds `bytes`.
  ConstantLayout(const FineGrid& fine, std::byte* memory) {
    const double a = fine.spec.a.value_or(1);
    ConstantLevel<T> level{fine.domain, fine.scale, fine.spec.c.value_or(0) / a};
    level.fold_short_axes();
    // With a diagonal of 1 on the finest level, floats have the range for any problem.
    const double diagonal =
        level.shift + (2 * (level.coupling.z + level.coupling.y + level.coupling.x));
    unit = a * diagonal;
    level.shift /= diagonal;
    for (int axis = 0; axis < 3; ++axis) level.coupling[axis] /= diagonal;
    levels.push_back(std::move(level));
    while (levels.back().strongest() > 0) add_level();
    place_arrays(fine, Arena(memory));
  }

  std::vector<ConstantLevel<T>> levels;
  double unit = 1;
  /// One row of zeros, which stands for a whole level if the strides are 0.
  T* zeros = nullptr;
  T* direction = nullptr;
  /// The arrays between the first and second step to the next level, and the second and third.
  std::array<T*, 2> between = {};
  WeightedCells* tables = nullptr;
  Index bytes = 0;

 private:
  void add_level() {
    ConstantLevel<T>& fine = levels.back();
    ConstantLevel<T> coarse{fine.domain, fine.coupling, fine.shift};
    // The steps along the slow axes vectorise, so they take the larger arrays.
    for (int axis = 0; axis < 3; ++axis) {
      if (!fine.coarsens(axis)) continue;
      const Domain before = coarse.domain;
      coarse.domain[axis] = coarsened(before[axis]);
      coarse.coupling[axis] *=
          std::pow(length_of(coarse.domain[axis]) / length_of(before[axis]), 2);
      fine.steps.push_back({axis, before, coarse.domain});
    }
    coarse.fold_short_axes();
    levels.push_back(std::move(coarse));
  }

  void place_arrays(const FineGrid& fine, Arena arena) {
    std::array<Index, 2> between_cells = {};
    Index table_size = 0;
    for (ConstantLevel<T>& level : levels) {
      for (T** array : {&level.rhs, &level.correction, &level.spare})
        *array = arena.take<T>(level.domain.cells());
      for (std::size_t n = 0; n < level.steps.size(); ++n) {
        const AxisStep& step = level.steps[n];
        table_size += step.fine[step.axis].extent + step.coarse[step.axis].extent;
        if (n > 0) between_cells.at(n - 1) = std::max(between_cells.at(n - 1), step.fine.cells());
      }
    }
    between = {arena.take<T>(between_cells[0]), arena.take<T>(between_cells[1])};
    zeros = arena.take<T>(fine.domain.x.extent);
    // At a reflecting border the coarse cells lie between the fine ones, which weakens a cycle.
    const bool reflects =
        fine.domain.z.reflects() || fine.domain.y.reflects() || fine.domain.x.reflects();
    if (fine.spec.options.conjugate_gradients.value_or(reflects))
      direction = arena.take<T>(fine.domain.cells());
    tables = arena.take<WeightedCells>(table_size);
    bytes = arena.used();
  }
};

/// Over-relaxation improves red-black smoothing, the more so the more axes are coarsened.
double smoothing_omega(std::size_t coarsened_axes) {
  constexpr std::array omegas{1.0, 1.1, 1.2, 1.3};
  return omegas.at(coarsened_axes);
}

template <int Rank, class T>
std::unique_ptr<Kernels> make_level_kernels(const HostOrDevice& where,
                                            const ConstantLevel<T>& level) {
  EllipticParameters parameters{.omega = smoothing_omega(level.steps.size())};
  for (int d = 0; d < Rank; ++d) parameters.scale.at(d) = level.coupling[axis_of(d, Rank, false)];
  using Update = MultigridUpdate<EllipticUpdate<T, Rank, LevelSource<T>, T, T>, true>;
  using S = Stencil<Update, Ordering::red_black, false>;
  const Update update{
      elliptic_update<T, Rank>(LevelSource<T>{level.rhs, dense_strides(level.domain)},
                               static_cast<T>(level.shift), T{1}, parameters)};
  auto kernels = where.visit([&]<class Space>(const Space& space) -> std::unique_ptr<Kernels> {
    using Typed =
        std::conditional_t<runs_on_host<Space>, HostKernels<S, Space>, DeviceKernels<S, Space>>;
    return std::make_unique<Typed>(space, update);
  });
  std::vector<WindowUse> no_windows;
  WindowCollector visitor(no_windows);
  kernels->bind(visitor, nullptr);
  return kernels;
}

template <class T>
class ConstantHierarchy final : public Hierarchy {
 public:
  ConstantHierarchy(const ExecutorContext& context, const FineGrid& fine)
      : Hierarchy(fine.spec.options),
        where_(multigrid_space(context)),
        memory_(where_.array<std::byte>(ConstantLayout<T>(fine, nullptr).bytes)),
        layout_(fine, memory_.get()) {
    where_.fill_with_zeros(memory_.get(), layout_.bytes);
    std::vector<WeightedCells> tables;
    const auto append = [&](const std::vector<WeightedCells>& table) {
      tables.insert(tables.end(), table.begin(), table.end());
      return layout_.tables + (tables.size() - table.size());
    };
    for (ConstantLevel<T>& level : std::span(layout_.levels).first(levels() - 1)) {
      for (AxisStep& step : level.steps) {
        step.restriction = append(restriction(step.fine[step.axis], step.coarse[step.axis]));
        step.interpolation = append(interpolation(step.fine[step.axis], step.coarse[step.axis]));
      }
      level.kernels = fine.domain.y.radius > 0 ? make_level_kernels<3>(where_, level)
                                               : make_level_kernels<2>(where_, level);
      level.block = level.kernels->block_shape();
    }
    where_.copy_bytes(layout_.tables, tables.data(), tables.size() * sizeof(WeightedCells),
                      HostOrDevice::Copy::from_host);
  }

  void update(const Coefficients& /*coefficients*/) override {}
  [[nodiscard]] bool is_singular() const override { return layout_.levels.back().shift == 0; }
  [[nodiscard]] double unit() const override { return layout_.unit; }
  [[nodiscard]] Vectors vectors() const override {
    const ConstantLevel<T>& level = layout_.levels.front();
    return {std::same_as<T, float>, level.rhs, level.correction, level.spare, layout_.direction};
  }

  void store_residual(int number) override {
    const ConstantLevel<T>& level = layout_.levels[number];
    const FieldRef values = dense(level.domain, level.correction);
    level.kernels->store_residual({level.domain, substep_tiling(config_of(level)), values, values},
                                  {.data = level.spare, .is_float = std::same_as<T, float>});
  }

 private:
  static FieldRef dense(const Domain& domain, T* data) { return {data, dense_strides(domain)}; }

  [[nodiscard]] TilingConfig config_of(const ConstantLevel<T>& level) const {
    return {.domain = level.domain,
            .region = level.domain.unknowns(),
            .element_bytes = sizeof(T),
            .colours = true,
            .on_host = where_.on_host(),
            .concurrency = where_.concurrency()};
  }

  [[nodiscard]] int levels() const override { return static_cast<int>(layout_.levels.size()); }
  [[nodiscard]] Index unknowns_of(int level) const override {
    return layout_.levels[level].domain.unknown_count();
  }

  void smooth(int number, const Smoothing& how) override {
    ConstantLevel<T>& level = layout_.levels[number];
    if (how.sweeps == 0 && how.from_zero) return scale_rhs(level, 0);
    const TilingConfig config = config_of(level);
    KernelArgs args{level.domain, {}, dense(level.domain, level.correction), {}};
    if (how.from_zero) args.in = {layout_.zeros, {0, 0, 1}};
    const PerAxis<Index> strides = dense_strides(level.domain);
    constexpr Index bytes = sizeof(T);
    args.prefetched[args.prefetched_count++] = {reinterpret_cast<const char*>(level.rhs),
                                                {bytes * strides.z, bytes * strides.y, bytes}};
    for (int left = 2 * how.sweeps; left > 0; left -= args.substeps) {
      // Time tiles always start with the first colour.
      TimeTiles tiles;
      if (how.has_tiles && !how.is_adjoint && left % 2 == 0) {
        tiles = where_.on_host() ? host_tiles(config, left / 2, true)
                                 : block_tiles(config, level.block, left / 2, true);
      }
      args.out = dense(level.domain, level.spare);
      args.substeps = std::max(tiles.substeps, 1);
      args.tiling = tiles.substeps > 0 ? tiles.tiling : substep_tiling(config);
      args.colour = (left + (how.is_adjoint ? 1 : 0)) % 2;
      tiles.substeps > 0 ? level.kernels->tiles(args, rings_.place(tiles.rings, bytes))
                         : level.kernels->substep(args);
      std::swap(level.correction, level.spare);
      args.in = args.out;
    }
  }

  template <int Terms, bool Adds>
  void transfer(const char* label, int axis, const WeightedCells* sums, const FieldRef& from,
                const Domain& domain, T* to) const {
    with_axis_constant(axis, [&](auto along) {
      for_cells(
          where_, label, domain.unknowns(),
          TransferAlong<T, decltype(along)::value, Terms, Adds>{sums, from, dense(domain, to)});
    });
  }

  void restrict_residual(int number) override {
    store_residual(number);
    const ConstantLevel<T>& level = layout_.levels[number];
    T* from = level.spare;
    for (std::size_t n = 0; n < level.steps.size(); ++n) {
      const AxisStep& step = level.steps[n];
      T* const to =
          n + 1 == level.steps.size() ? layout_.levels[number + 1].rhs : layout_.between.at(n);
      transfer<WeightedCells::most, false>("millrace::restrict", step.axis, step.restriction,
                                           dense(step.fine, from), step.coarse, to);
      from = to;
    }
  }

  void add_coarse_correction(int number) override {
    constexpr const char* label = "millrace::interpolate";
    const ConstantLevel<T>& level = layout_.levels[number];
    T* from = layout_.levels[number + 1].correction;
    for (std::size_t n = level.steps.size() - 1; n > 0; --n) {
      const AxisStep& step = level.steps[n];
      T* const to = layout_.between.at(n - 1);
      transfer<2, false>(label, step.axis, step.interpolation, dense(step.coarse, from), step.fine,
                         to);
      from = to;
    }
    const AxisStep& last = level.steps.front();
    transfer<2, true>(label, last.axis, last.interpolation, dense(last.coarse, from), last.fine,
                      level.correction);
  }

  void solve_coarsest() override {
    const ConstantLevel<T>& level = layout_.levels.back();
    scale_rhs(level, is_singular() ? 0 : 1 / level.shift);
  }

  /// Sets the correction to the right-hand side times `factor`.
  void scale_rhs(const ConstantLevel<T>& level, double factor) const {
    for_cells(where_, "millrace::scale", level.domain.unknowns(),
              ScaleCells<T>{level.rhs, level.correction, dense_strides(level.domain),
                            static_cast<T>(factor)});
  }

  HostOrDevice where_;
  SharedBuffer<std::byte> memory_;
  ConstantLayout<T> layout_;
  RingMemory rings_;
};

}  // namespace

std::unique_ptr<Hierarchy> make_constant_hierarchy(const ExecutorContext& context,
                                                   const FineGrid& fine, bool in_floats) {
  if (in_floats) return std::make_unique<ConstantHierarchy<float>>(context, fine);
  return std::make_unique<ConstantHierarchy<double>>(context, fine);
}

Index constant_hierarchy_bytes(const FineGrid& fine, bool in_floats) {
  return in_floats ? ConstantLayout<float>(fine, nullptr).bytes
                   : ConstantLayout<double>(fine, nullptr).bytes;
}

}  // namespace millrace::detail::grid
