#pragma once

/// \file
/// The kernels for a CPU. Each launch hands tiles to the threads of a Kokkos host space.

#include <atomic>
#include <functional>
#include <millrace/solvers/grid/detail/host/lexicographic.hpp>
#include <millrace/solvers/grid/detail/kernels_base.hpp>

// clang takes MILLRACE_INDEPENDENT as a demand to vectorise, which not every stencil allows.
#ifdef __clang__
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wpass-failed"
#endif
#include <millrace/solvers/grid/detail/host/substeps.hpp>
#include <millrace/solvers/grid/detail/host/time_tiles.hpp>
#ifdef __clang__
#pragma clang diagnostic pop
#endif

namespace millrace::detail::grid {

/// Runs `task(0)` to `task(count - 1)` in parallel, and waits for them. The tasks are long, so one
/// Kokkos kernel with an indirect call serves all.
template <class Space>
void run_tasks(const char* label, const Space& space, int count,
               const std::function<void(int)>& task) {
  Kokkos::parallel_for(label, Kokkos::RangePolicy<Space>(space, 0, count).set_chunk_size(1),
                       [&task](int number) { task(number); });
  space.fence(label);
}

template <class S, class Space>
class HostKernels final : public KernelsBase<HostKernels<S, Space>, S, Space> {
 public:
  HostKernels(const Space& space, const decltype(S::update)& update)
      : KernelsBase<HostKernels, S, Space>(space, update) {}

  /// The tiles do not depend on the number of threads, so neither does the order of the sum.
  template <class Work>
  void walk(const char* label, const KernelArgs& args, const Work& work) const {
    const HostSubsteps<S> walker(this->stencil(), args.domain);
    std::vector<CellStats> parts(args.tiling.size());
    run_tasks(label, this->space(), args.tiling.size(), [&](int tile) {
      const Box3D cells = args.tiling.own(tile);
      parts[tile] = walker.run(args.in, args.out, cells, args.domain.interior(), work);
    });
    if constexpr (Work::reduces) {
      CellStats all;
      for (const CellStats& partial : parts) all.join(partial);
      args.accumulator->total.join(all);
    }
  }

  void async_sweeps([[maybe_unused]] const KernelArgs& args) const override {
    if constexpr (S::has_substeps) {
      const HostSubsteps<S> walker(this->stencil(), args.domain);
      run_tasks("millrace::async", this->space(), args.tiling.size(), [&](int tile) {
        const Box3D own = args.tiling.own(tile);
        for (int substep = 0; substep < args.substeps; ++substep) {
          const bool forward = substep % 2 == 0;
          walker.run(forward ? args.in : args.out, forward ? args.out : args.in, own,
                     args.domain.interior(own), Relax<false>{substep % 2});
        }
      });
    }
  }

  [[nodiscard]] BlockShape block_shape() const override { return {}; }

  void tiles([[maybe_unused]] const KernelArgs& args,
             [[maybe_unused]] const Rings& rings) const override {
    if constexpr (S::has_substeps) {
      std::atomic<int> next = 0;
      run_tasks("millrace::tiles", this->space(), rings.workers, [&](int worker) {
        HostTiles<S> tiles(this->stencil(), args, rings, worker);
        for (int tile = next++; tile < args.tiling.size(); tile = next++) tiles.run(tile);
      });
    }
  }

  void lexicographic([[maybe_unused]] const KernelArgs& args,
                     [[maybe_unused]] std::span<const Kernels::Group> groups,
                     [[maybe_unused]] std::span<CellStats> changes) const override {
    if constexpr (S::is_lexicographic) {
      if constexpr (!S::is_built_in) {
        if (args.checks) return run_lexicographic<Indexing::checked>(args, groups, changes);
      }
      run_lexicographic<Indexing::direct>(args, groups, changes);
    }
  }

 private:
  template <Indexing How>
  void run_lexicographic(const KernelArgs& args, std::span<const Kernels::Group> groups,
                         std::span<CellStats> changes) const {
    run_tasks("millrace::in_order", this->space(), static_cast<int>(groups.size()), [&](int g) {
      const Kernels::Group& group = groups[g];
      const LexicographicSweep<S, How> sweep(this->stencil(), args, group.interior);
      for (Index done = 0; done < group.substeps; done += args.substeps) {
        for (int tile = group.tiles.begin; tile < group.tiles.end; ++tile) {
          Box3D cells = args.tiling.cells(tile);
          for (Index substep = 0; substep < std::min<Index>(args.substeps, group.substeps - done);
               ++substep) {
            changes[g].join(sweep.relax(intersection(cells, group.own), substep == 0));
            for (int a = 0; a < 3; ++a) {
              cells[a] = {cells[a].begin - args.domain[a].radius,
                          cells[a].end - args.domain[a].radius};
            }
          }
        }
      }
    });
  }
};

}  // namespace millrace::detail::grid
