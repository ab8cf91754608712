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

/// One substep or one reduction. A team takes a tile, and each 32 threads take a piece of a row.
template <class S, class Work>
struct TeamWalk {
  using value_type = CellStats;
  static constexpr int lanes = 32;
  static constexpr int piece = 256;
  /// A thread loads this many cells before it stores one, to keep enough loads in flight.
  static constexpr int unroll =
      Work::is_unrolled ? std::clamp<int>(160 / sizeof(S::Point::values), 1, 4) : 1;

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
    const int width = team.team_size() < lanes ? 1 : lanes;
    const int pieces = (cells.x.size() + piece - 1) / piece;
    const int items = cells.z.size() * cells.y.size() * pieces;
    for (int item = team.team_rank() / width; item < items; item += team.team_size() / width) {
      const int z = cells.z.begin + (item / pieces / cells.y.size());
      const int y = cells.y.begin + (item / pieces % cells.y.size());
      const int first = cells.x.begin + (item % pieces * piece);
      const IntInterval xs = IntInterval{first, first + piece}.within(cells.x);
      const IntInterval middle =
          interior.z.contains(z) && interior.y.contains(y) ? interior.x : IntInterval{};
      auto* const row = to.row<typename S::T>(z, y);
      for (int x = first + (team.team_rank() % width); x < xs.end; x += width) {
        if (const int last = x + ((unroll - 1) * width);
            unroll > 1 && last < xs.end && middle.contains(IntInterval{x, last + 1})) {
          typename S::Point points[unroll];  // NOLINT(modernize-avoid-c-arrays)
          for (int n = 0; n < unroll; ++n)
            points[n] = point_at<true, Work>(stencil, domain, from, z, y, x + (n * width));
          for (int n = 0; n < unroll; ++n) {
            const int at = x + (n * width);
            how.template at<true>(stencil, points[n], row + at, domain.linear_index(z, y, at),
                                  stats);
          }
          x = last;
        } else if (middle.contains(x)) {
          work_at<true>(stencil, domain, from, row, z, y, x, how, stats);
        } else {
          work_at<false>(stencil, domain, from, row, z, y, x, how, stats);
        }
      }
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

/// One visit to each cell, without a reduction.
template <class S, class Work>
struct TeamPass {
  TeamWalk<S, Work> walk;

  template <class Team>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(const Team& team) const {
    CellStats unused;
    walk(team, unused);
  }
};

template <class Work>
concept coloured_work = requires { &Work::colour; };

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
      Kokkos::parallel_reduce(label, teams(args), functor_for(args, work), latest);
      Kokkos::parallel_for("millrace::add_up", Kokkos::RangePolicy<Space>(this->space(), 0, 1),
                           AddToTotal{args.accumulator});
    } else if constexpr (coloured_work<Work>) {
      Kokkos::parallel_for(label, teams(args),
                           TeamSubsteps<S, Work>{functor_for(args, work), 1, false});
    } else {
      Kokkos::parallel_for(label, teams(args), TeamPass<S, Work>{functor_for(args, work)});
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

  [[nodiscard]] auto teams(const KernelArgs& args) const {
    // The portable kernels run on a host space too, with teams of one.
    constexpr int threads = runs_on_host<Space> ? 1 : team_threads;
    return Kokkos::Experimental::require(
        Kokkos::TeamPolicy<Space, Kokkos::LaunchBounds<team_threads, 4>>(
            this->space(), args.tiling.size(), threads),
        Kokkos::Experimental::WorkItemProperty::HintLightWeight);
  }

  template <class Work>
  [[nodiscard]] TeamWalk<S, Work> functor_for(const KernelArgs& args, const Work& work) const {
    return {this->stencil(), args.domain, args.tiling, args.in, args.out, work};
  }
};

}  // namespace millrace::detail::grid
