// The levels for coefficients that vary. Each grid halves the axis with the strongest links, and a
// Chebyshev polynomial smooths wherever halving alone would lose an error.
#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include "solvers/grid/multigrid/galerkin/halving.hpp"
#include "solvers/grid/multigrid/galerkin/islands.hpp"
#include "solvers/grid/multigrid/galerkin/star_pass.hpp"
#include "solvers/grid/multigrid/loop_batch.hpp"

namespace millrace::detail::grid {
namespace {

template <int... Counts>
using LoopsFor =
    LoopBatch<ApplyLinks<Counts, true>..., ApplyLinks<Counts, false>..., WrapGhosts<double>,
              SweepFromZero, RestrictByWeights<0>, RestrictByWeights<1>, RestrictByWeights<2>,
              InterpolateByWeights<0>, InterpolateByWeights<1>, InterpolateByWeights<2>>;
using GalerkinLoops = LoopsFor<13, 7, 4, 3, 2, -1>;

/// Bounds the memory of all coarser grids, whichever axes the coefficients choose, if they keep no
/// weak planes.
class CoarseBytes {
 public:
  // NOLINTNEXTLINE(misc-no-recursion): a grid has fewer than 100 levels.
  Index below(const GalerkinGrid& fine) {
    // The extents determine which axes were halved.
    const std::array key{fine.domain.z.extent, fine.domain.y.extent, fine.domain.x.extent};
    if (const auto found = known_.find(key); found != known_.end()) return found->second;
    Index most = 0;
    for (int axis = 0; axis < 3; ++axis) {
      if (fine.domain[axis].unknowns().size() > 1)
        most = std::max(most, after_keeping(fine, axis, halved_count(fine.domain[axis])));
    }
    return known_[key] = most;
  }
  /// The same if the next grid keeps `count` planes along `axis`.
  // NOLINTNEXTLINE(misc-no-recursion)
  Index after_keeping(const GalerkinGrid& fine, int axis, int count) {
    Arena sizes;
    const Index coarser = below(fine.coarser(axis, count, sizes));
    return sizes.used() + coarser;
  }

 private:
  std::map<std::array<int, 3>, Index> known_;
};

/// The finest grid, and the other arrays whose places never change.
struct FinestLayout {
  FinestLayout(const FineGrid& fine, Arena memory)
      : arena(memory),
        grid(fine.domain, {}, arena),
        direction(fine.spec.options.conjugate_gradients.value_or(true)
                      ? arena.take<double>(fine.domain.cells())
                      : nullptr),
        zeroed_bytes(arena.used()),
        islands(Islands::take_memory(arena, fine)),
        products(arena.take<Totals<4>>(most_star_tiles(fine.domain))),
        batch(take_batch_memory(arena, fine.on_host)) {}

  Arena arena;
  GalerkinGrid grid;
  double* direction;
  /// The memory starts with the arrays whose ghost cells must be zero.
  Index zeroed_bytes;
  std::span<std::byte> islands;
  Totals<4>* products;
  std::byte* batch;
};

struct TileProducts {
  const Totals<4>* products;
  KOKKOS_FUNCTION Totals<4> operator()(int /*z*/, int /*y*/, Index x) const { return products[x]; }
};

/// The weight of one sweep in a Chebyshev polynomial.
double omega_of(const Domain& domain, int sweep, int sweeps) {
  // The eigenvalues are at most 1, and the coarser grids deal with those below this one.
  const double lowest = 1.0 / (2 + (2 * domain.z.radius) + (2 * domain.y.radius));
  const double node = std::cos(std::numbers::pi * (sweep + 0.5) / sweeps);
  return 2 / (1 + lowest + ((1 - lowest) * node));
}

class GalerkinHierarchy final : public Hierarchy {
 public:
  GalerkinHierarchy(const ExecutorContext& context, const FineGrid& fine,
                    std::span<std::byte> memory, RingMemory& rings)
      : Hierarchy(fine.spec.options),
        where_(multigrid_space(context)),
        fine_(fine),
        memory_(memory),
        finest_(fine, Arena(memory_.data())),
        grids_{finest_.grid},
        islands_(where_, fine, finest_.islands,
                 [context, others = std::ssize(memory)](Index bytes) {
                   check_memory_limit(context, {}, others + bytes);
                 }),
        loops_(where_, finest_.batch),
        rings_(&rings) {
    where_.fill_with_zeros(memory_.data(), finest_.zeroed_bytes);
  }

  void update(const Coefficients& coefficients) override {
    const bool was_complete = std::exchange(is_complete_, false);
    survey_ = load_operator(where_, fine_, coefficients, grids_.front());
    if (survey_.has_changed || !was_complete) {
      coarsen();
      islands_.find(grids_.front(), survey_);
      // The search has overwritten ghost cells.
      where_.fill_with_zeros(grids_.front().spare, fine_.domain.cells() * sizeof(double));
    }
    is_complete_ = true;
  }

  [[nodiscard]] bool is_finite() const override { return survey_.is_finite; }
  [[nodiscard]] bool is_singular() const override { return !survey_.has_sink; }
  [[nodiscard]] double unit() const override { return 1; }
  [[nodiscard]] Vectors vectors() const override {
    const GalerkinGrid& grid = grids_.front();
    return {false, grid.matrix.strides, grid.rhs, grid.correction, finest_.direction};
  }

  [[nodiscard]] Products products() override {
    constexpr const char* label = "millrace::products";
    const GalerkinGrid& grid = grids_.front();
    const auto sums_for = [&](auto count) {
      grid.wrap(where_, grid.correction);
      return reduce_cells(where_, label, grid.domain.unknowns(),
                          LinkProducts<decltype(count)::value>{grid.matrix, grid.rhs,
                                                               grid.correction, finest_.direction});
    };
    const auto [sums] = product_tiles_ > 0
                            ? reduce_cells(where_, label, {{0, 1}, {0, 1}, {0, product_tiles_}},
                                           TileProducts{finest_.products})
                            : with_link_count<3>(grid.matrix.count, sums_for);
    return {sums[0], sums[1], sums[2], sums[3]};
  }

 private:
  void coarsen() {
    grids_.erase(grids_.begin() + 1, grids_.end());
    smoothed_.clear();
    Arena arena = finest_.arena;
    // The axes that may still be halved before the error must be smoothed again.
    PerAxis<bool> is_smooth = {};
    while (true) {
      const GalerkinGrid fine = grids_.back();
      const PerAxis<double> strength = weigh_rows(where_, fine);
      const int axis = strongest_axis(fine.domain, strength);
      if (axis < 0 || !is_smooth[axis]) smoothed_.push_back(grids_.size() - 1);
      if (axis < 0) return;
      if (!is_smooth[axis]) {
        for (int a = 0; a < 3; ++a) is_smooth[a] = strength[a] >= 0.6 * strength[axis];
      }
      is_smooth[axis] = false;

      const std::vector<int> kept = choose_planes(fine, axis, arena);
      const auto count = static_cast<int>(kept.size());
      // Where weak planes remain, the spacing has not doubled, so the error is not known to be
      // smooth.
      if (count > halved_count(fine.domain[axis])) is_smooth = {};
      const Index start = arena.used();
      const GalerkinGrid& coarse = grids_.emplace_back(fine.coarser(axis, count, arena));
      where_.fill_with_zeros(memory_.data() + start, arena.used() - start);
      store_planes(where_, fine.domain[axis], kept, coarse.halving);
      coarsen_operator(where_, fine, coarse);
    }
  }

  /// Keeps weak planes if a tenth of the planes can still go, and the memory suffices. On the
  /// finest grid they would cost more than they save.
  [[nodiscard]] std::vector<int> choose_planes(const GalerkinGrid& fine, int axis,
                                               const Arena& arena) const {
    const Axis& along = fine.domain[axis];
    if (survey_.contrast > 10 && grids_.size() > 1) {
      std::vector<int> kept = planes_to_keep(along, weakness_of_planes(where_, fine, axis, arena));
      const auto count = static_cast<int>(kept.size());
      if (count <= halved_count(along) ||
          (count <= 0.9 * along.unknowns().size() &&
           arena.used() + CoarseBytes().after_keeping(fine, axis, count) <= std::ssize(memory_)))
        return kept;
    }
    return planes_to_keep(along);
  }

  /// Returns -1 if no axis can be halved. Among near equals it takes the slowest in memory, whose
  /// kernels vectorise.
  static int strongest_axis(const Domain& domain, const PerAxis<double>& strength) {
    int best = -1;
    for (int a = 0; a < 3; ++a) {
      if (domain[a].unknowns().size() > 1 && (best < 0 || strength[a] > 1.1 * strength[best]))
        best = a;
    }
    return best;
  }

  [[nodiscard]] int levels() const override { return static_cast<int>(smoothed_.size()); }
  [[nodiscard]] Index unknowns_of(int level) const override {
    return grids_[smoothed_[level]].domain.unknown_count();
  }

  void flush() override { loops_.flush(); }

  void wrap(const GalerkinGrid& grid, double* array) {
    if (!grid.domain.wraps()) return;
    const WrapGhosts<double> body = grid.wrapping(array);
    loops_.add("millrace::wrap", body.numbers(), body);
  }

  void correct_islands() {
    if (islands_.empty()) return;
    flush();
    islands_.correct(grids_.front());
  }

  /// Writes `spare`.
  template <bool IsSweep>
  void apply(const char* label, const GalerkinGrid& grid, double omega) {
    wrap(grid, grid.correction);
    with_link_count(grid.matrix.count, [&](auto count) {
      loops_.add(label, grid.domain.unknowns(),
                 ApplyLinks<decltype(count)::value, IsSweep>{grid.matrix, grid.inverse, grid.rhs,
                                                             grid.correction, grid.spare, omega});
    });
  }

  void sweep_from_zero(const GalerkinGrid& grid, double omega) {
    loops_.add("millrace::level_sweep", grid.domain.unknowns(),
               SweepFromZero{grid.matrix.strides, grid.inverse, grid.rhs, grid.correction, omega});
  }

  /// A polynomial in the operator is its own adjoint.
  void smooth(int level, const Smoothing& how) {
    GalerkinGrid& grid = grids_[smoothed_[level]];
    if (how.from_zero)
      sweep_from_zero(grid, how.sweeps > 0 ? omega_of(grid.domain, 0, how.sweeps) : 0);
    for (int sweep = how.from_zero ? 1 : 0; sweep < how.sweeps; ++sweep) {
      apply<true>("millrace::level_sweep", grid, omega_of(grid.domain, sweep, how.sweeps));
      std::swap(grid.correction, grid.spare);
    }
  }

  [[nodiscard]] bool has_pass(int level, const Smoothing& how) const {
    return level == 0 && how.has_tiles && how.sweeps == star_sweeps && suits_star_passes(fine_);
  }
  /// Whether a pass also transfers to or from the next grid. Islands would come between the two.
  [[nodiscard]] bool pass_transfers() const {
    return grids_[1].halving.axis == 0 && islands_.empty();
  }

  int run_pass(bool goes_down) {
    const GalerkinGrid& grid = grids_.front();
    const GalerkinGrid& coarse = grids_[1];
    double* const transferred = goes_down ? coarse.rhs : coarse.correction;
    flush();
    return run_star_pass(
        where_, *rings_,
        {goes_down,
         grid.domain,
         grid.matrix,
         grid.inverse,
         grid.rhs,
         {omega_of(grid.domain, 0, star_sweeps), omega_of(grid.domain, 1, star_sweeps)},
         grid.correction,
         grid.spare,
         pass_transfers() ? transferred : nullptr,
         coarse.halving,
         finest_.direction,
         finest_.products});
  }

  [[nodiscard]] TwoGrids two_grids(std::size_t coarse, double* fine_array,
                                   double* coarse_array) const {
    return {grids_[coarse].halving, grids_[coarse - 1].matrix.strides,
            grids_[coarse].matrix.strides, fine_array, coarse_array};
  }

  void descend(int level, const Smoothing& how) override {
    const bool passes = has_pass(level, how);
    if (passes) run_pass(true);
    if (!passes) smooth(level, how);
    if (level == 0) correct_islands();
    if (!passes || !islands_.empty())
      apply<false>("millrace::level_residual", grids_[smoothed_[level]], 0);
    const std::size_t first = passes && pass_transfers() ? 1 : smoothed_[level];
    double* from = first == smoothed_[level] ? grids_[first].spare : grids_[first].rhs;
    for (std::size_t number = first + 1; number <= smoothed_[level + 1]; ++number) {
      const GalerkinGrid& coarse = grids_[number];
      wrap(grids_[number - 1], from);
      with_axis_constant(coarse.halving.axis, [&](auto along) {
        loops_.add("millrace::restrict", coarse.domain.unknowns(),
                   RestrictByWeights<decltype(along)::value>{two_grids(number, from, coarse.rhs)});
      });
      from = coarse.rhs;
    }
  }

  void ascend(int level, const Smoothing& how) override {
    const bool passes = has_pass(level, how);
    for (std::size_t number = smoothed_[level + 1]; number > smoothed_[level]; --number) {
      const GalerkinGrid& coarse = grids_[number];
      const GalerkinGrid& fine = grids_[number - 1];
      wrap(coarse, coarse.correction);
      if (number == 1 && passes && pass_transfers()) break;
      with_axis_constant(coarse.halving.axis, [&](auto along) {
        loops_.add("millrace::interpolate", fine.domain.unknowns(),
                   InterpolateByWeights<decltype(along)::value>{
                       two_grids(number, fine.correction, coarse.correction),
                       number - 1 == smoothed_[level]});
      });
    }
    if (level == 0) correct_islands();
    product_tiles_ = 0;
    if (!passes) return smooth(level, how);
    product_tiles_ = run_pass(false);
    std::swap(grids_[0].correction, grids_[0].spare);
  }

  void solve_coarsest() override { sweep_from_zero(grids_.back(), 1); }

  HostOrDevice where_;
  FineGrid fine_;
  std::span<std::byte> memory_;
  FinestLayout finest_;
  std::vector<GalerkinGrid> grids_;
  /// For each level, the number of its grid. The other grids only pass values on.
  std::vector<std::size_t> smoothed_;
  Islands islands_;
  GalerkinLoops loops_;
  RingMemory* rings_;
  OperatorSurvey survey_;
  /// The number of tiles whose products the last cycle has stored.
  int product_tiles_ = 0;
  /// Whether the coarser grids belong to the finest one's operator.
  bool is_complete_ = false;
};

}  // namespace

std::unique_ptr<Hierarchy> make_galerkin_hierarchy(const ExecutorContext& context,
                                                   const FineGrid& fine,
                                                   std::span<std::byte> memory, RingMemory& rings) {
  return std::make_unique<GalerkinHierarchy>(context, fine, memory, rings);
}

/// It has room for weak planes, so that new coefficients need no more.
Index galerkin_hierarchy_bytes(const FineGrid& fine) {
  const FinestLayout finest(fine, Arena());
  const Index coarse = CoarseBytes().below(finest.grid);
  const Index room = (coarse / 8) + std::min<Index>(coarse, Index{1024} * 1024);
  return finest.arena.used() + coarse + (fine.spec.a ? 0 : room);
}

}  // namespace millrace::detail::grid
