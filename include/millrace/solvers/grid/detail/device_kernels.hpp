#pragma once

/// \file
/// The kernels for a GPU. All but CUDA's time tiles are portable.

#include <algorithm>
#include <millrace/solvers/grid/detail/field_ops.hpp>
#include <millrace/solvers/grid/detail/kernels_base.hpp>
#ifdef KOKKOS_ENABLE_CUDA
#include <millrace/solvers/grid/detail/cuda/fixed_indices.hpp>
#endif

namespace millrace::detail::grid {

/// One substep or one reduction. A team takes a tile, and each thread a line of cells. The lines
/// run along z, so that a thread finds each cell's addresses from the last, and reuses what it has
/// loaded.
template <class S, class Work>
struct TeamWalk {
  using value_type = CellStats;
  /// A thread takes this many cells at a time.
  static constexpr int unroll =
      Work::is_unrolled ? std::clamp<int>((Work::reduces && !S::is_compute_bound ? 224 : 112) /
                                              sizeof(S::Point::values),
                                          1, 4)
                        : 1;

  S stencil;
  Domain domain;
  Tiling tiling;
  FieldRef in;
  FieldRef out;
  Work work;

  template <class Team>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Team& team, CellStats& stats) const {
    run(team, own(team), domain.interior(), in, out, work, stats);
  }
  KOKKOS_FUNCTION void init(CellStats& stats) const { stats = {}; }
  KOKKOS_FUNCTION void join(CellStats& stats, const CellStats& other) const { stats.join(other); }

  template <class Team>
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION Box3D own(const Team& team) const {
    return tiling.own(team.league_rank());
  }

  template <class Team>
  KOKKOS_FORCEINLINE_FUNCTION void run(const Team& team, const Box3D& cells, const Box3D& interior,
                                       const FieldRef& from, const FieldRef& to, const Work& how,
                                       CellStats& stats) const {
    const int threads = team.team_size();
    if constexpr (S::rank == 1) {
      line(0, 0, cells.x.begin + team.team_rank(), cells.x.end, threads, interior.x, from, to, how,
           stats);
    } else {
      // Where there are fewer lines than threads, several threads share one.
      const int width = cells.x.size();
      const int lines = width * cells.y.size();
      const int parts = lines > 0 && lines < threads ? threads / lines : 1;
      const int length = (cells.z.size() + parts - 1) / parts;
      for (int item = team.team_rank(); item < lines * parts; item += threads) {
        const int z = cells.z.begin + (item / lines * length);
        const int y = cells.y.begin + (item % lines / width);
        const int x = cells.x.begin + (item % lines % width);
        const bool is_inner = interior.y.contains(y) && interior.x.contains(x);
        line(z, y, x, Kokkos::min(z + length, cells.z.end), 1,
             is_inner ? interior.z : IntInterval{}, from, to, how, stats);
      }
    }
  }

 private:
  /// Visits every `step`th cell from (z, y, x) to `end`, along the slowest axis that the grid has.
  KOKKOS_FORCEINLINE_FUNCTION void line(int z, int y, int x, int end, int step, IntInterval middle,
                                        const FieldRef& from, const FieldRef& to, const Work& how,
                                        CellStats& stats) const {
    using Out = typename OutOf<S, Work>::type;
    const auto z_at = [&](int i) { return S::rank == 1 ? z : i; };
    const auto x_at = [&](int i) { return S::rank == 1 ? i : x; };
    // It computes all cells before it stores one, so that their loads are in flight together.
    const auto visit = [&]<int Count>(int start, std::integral_constant<int, Count> /*count*/) {
      [[maybe_unused]] Out values[Count];  // NOLINT(modernize-avoid-c-arrays)
      MILLRACE_UNROLL
      for (int n = 0; n < Count; ++n) {
        const int i = start + (n * step);
        how.template at<true>(stencil,
                              point_at<true, Work>(stencil, domain, from, z_at(i), y, x_at(i)),
                              values + n, domain.linear_index(z_at(i), y, x_at(i)), stats);
      }
      if constexpr (Work::stores) {
        MILLRACE_UNROLL
        for (int n = 0; n < Count; ++n)
          to.row<Out>(z_at(start + (n * step)), y)[x_at(start + (n * step))] = values[n];
      }
    };
    const int first = S::rank == 1 ? x : z;
    const int middle_end = Kokkos::min(middle.end, end);
    int i = first;
    while (i < middle.begin && i < end) i += step;
    const int first_inner = i;
    if constexpr (unroll > 1) {
      MILLRACE_NO_UNROLL
      for (; i + ((unroll - 1) * step) < middle_end; i += unroll * step)
        visit(i, std::integral_constant<int, unroll>());
    }
    MILLRACE_NO_UNROLL
    for (; i < middle_end; i += step) visit(i, std::integral_constant<int, 1>());
    // The cells before and after those are left.
    const int skipped = i - first_inner;
    MILLRACE_NO_UNROLL
    for (int left = first; left < end - skipped; left += step) {
      const int at = left < first_inner ? left : left + skipped;
      work_at<false>(stencil, domain, from, to.row<Out>(z_at(at), y), z_at(at), y, x_at(at), how,
                     stats);
    }
  }
};

/// Substeps without a reduction. A team runs all of them on its tile and waits for no other team,
/// so more than one is only for asynchronous schedules.
template <class S, class Work = Relax<false>>
struct TeamSubsteps {
  TeamWalk<S, Work> first;
  int substeps;
  bool is_async;

  template <class Team>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Team& team) const {
    const Box3D own = first.own(team);
    const Box3D interior = is_async ? first.domain.interior(own) : first.domain.interior();
    CellStats unused;
    for (int substep = 0; substep < substeps; ++substep) {
      if (substep > 0) team.team_barrier();
      const bool forward = substep % 2 == 0;
      first.run(team, own, interior, forward ? first.in : first.out, forward ? first.out : first.in,
                {(first.work.colour + substep) % 2}, unused);
    }
  }
};

/// Adds the result of the latest reduction to the total, on the device.
struct AddToTotal {
  StatsAccumulator* accumulator;

  KOKKOS_FUNCTION void operator()(int /*only*/) const {
    accumulator->total.join(accumulator->latest);
  }
};

template <class S, class Space>
class DeviceKernels final : public KernelsBase<DeviceKernels<S, Space>, S, Space> {
 public:
  DeviceKernels(const Space& space, const decltype(S::update)& update)
      : KernelsBase<DeviceKernels, S, Space>(space, update) {}

  template <class Work>
  void walk(const char* label, const KernelArgs& args, const Work& work) const {
    if constexpr (Work::reduces) {
      // The result goes into a View, so that the host does not wait for it.
      const Kokkos::View<CellStats, SharedSpace<Space>> latest(&args.accumulator->latest);
      Kokkos::parallel_reduce(label, teams<2>(args), functor_for(args, work), latest);
      Kokkos::parallel_for("millrace::add_up", Kokkos::RangePolicy<Space>(this->space(), 0, 1),
                           AddToTotal{args.accumulator});
    } else {
      Kokkos::parallel_for(label, teams(args),
                           TeamSubsteps<S, Work>{functor_for(args, work), 1, false});
    }
  }

#ifdef KOKKOS_ENABLE_CUDA
  [[nodiscard]] bool has_fixed_indices() const override {
    if constexpr (std::same_as<Space, Kokkos::Cuda> && !S::is_built_in) {
      if (has_fixed_indices_on<S>(this->space())) return true;
    }
    return KernelsBase<DeviceKernels, S, Space>::has_fixed_indices();
  }
#endif

  void async_sweeps([[maybe_unused]] const KernelArgs& args) const override {
    if constexpr (S::has_substeps) {
      Kokkos::parallel_for(
          "millrace::async", teams(args),
          TeamSubsteps<S>{functor_for(args, Relax<false>{0}), args.substeps, true});
    }
  }

  [[nodiscard]] BlockShape block_shape() const override {
#ifdef KOKKOS_ENABLE_CUDA
    if constexpr (is_tuned()) return cuda_block_shape<S>(this->space());
#endif
    return {};
  }

  void tiles([[maybe_unused]] const KernelArgs& args, const Rings& /*rings*/) const override {
#ifdef KOKKOS_ENABLE_CUDA
    if constexpr (is_tuned()) launch_cuda_tiles(this->space(), this->stencil(), args);
#endif
  }

  void lexicographic(const KernelArgs& /*args*/, std::span<const Kernels::Group> /*groups*/,
                     std::span<CellStats> /*changes*/) const override {}

 private:
#ifdef KOKKOS_ENABLE_CUDA
  static constexpr bool is_tuned() {
    return std::same_as<Space, Kokkos::Cuda> && S::has_substeps &&
           tile_layout_for<S>().substeps > 0;
  }
#endif

  /// `Resident` teams fit on a multiprocessor. A reduction needs the registers of two.
  template <int Resident = 4>
  [[nodiscard]] auto teams(const KernelArgs& args) const {
    // The portable kernels run on a host space too, with teams of one.
    constexpr int threads = runs_on_host<Space> ? 1 : team_threads;
    return Kokkos::Experimental::require(
        Kokkos::TeamPolicy<Space, Kokkos::LaunchBounds<team_threads, Resident>>(
            this->space(), args.tiling.size(), threads),
        Kokkos::Experimental::WorkItemProperty::HintLightWeight);
  }

  template <class Work>
  [[nodiscard]] TeamWalk<S, Work> functor_for(const KernelArgs& args, const Work& work) const {
    return {this->stencil(), args.domain, args.tiling, args.in, args.out, work};
  }
};

}  // namespace millrace::detail::grid
