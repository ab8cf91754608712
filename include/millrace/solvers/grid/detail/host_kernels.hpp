#pragma once

/// \file
/// The kernels for a CPU. Each launch hands tiles to the threads of a Kokkos host space.

#include <atomic>
#include <functional>
#include <millrace/solvers/grid/detail/bound_kernels.hpp>
#include <millrace/solvers/grid/detail/host_in_order.hpp>
#include <millrace/solvers/grid/detail/host_levels.hpp>
#include <millrace/solvers/grid/detail/host_tiles.hpp>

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
class HostKernels final : public BoundKernels<HostKernels<S, Space>, S, Space> {
 public:
  HostKernels(const Space& space, const decltype(S::update)& update)
      : BoundKernels<HostKernels, S, Space>(space, update) {}

  /// The tiles do not depend on the number of threads, so neither does the order of the sum.
  template <class Work>
  void walk(const char* label, const Pass& args, const Work& work) const {
    const HostLevels<S> walker(this->stencil(), args.domain);
    std::vector<Tally> parts(args.tiling.size());
    run_tasks(label, this->space(), args.tiling.size(), [&](int tile) {
      const Cells cells = args.tiling.own(tile);
      parts[tile] = walker.run(args.in, args.out, cells, args.domain.deep(), work);
    });
    if constexpr (Work::tallies) {
      Tally all;
      for (const Tally& partial : parts) all.join(partial);
      args.ledger->total.join(all);
    }
  }

  void drift([[maybe_unused]] const Pass& args) const override {
    if constexpr (!S::is_in_order) {
      const HostLevels<S> walker(this->stencil(), args.domain);
      run_tasks("millrace::async", this->space(), args.tiling.size(), [&](int tile) {
        const Cells own = args.tiling.own(tile);
        for (int level = 0; level < args.levels; ++level) {
          const bool forward = level % 2 == 0;
          walker.run(forward ? args.in : args.out, forward ? args.out : args.in, own,
                     args.domain.deep(own), Relax<false>{level % 2});
        }
      });
    }
  }

  [[nodiscard]] BlockShape block_shape() const override { return {}; }

  void tiles([[maybe_unused]] const Pass& args,
             [[maybe_unused]] const Rings& rings) const override {
    if constexpr (!S::is_in_order) {
      std::atomic<int> next = 0;
      run_tasks("millrace::tiles", this->space(), rings.workers, [&](int worker) {
        HostTiles<S> tiles(this->stencil(), args, rings, worker);
        for (int tile = next++; tile < args.tiling.size(); tile = next++) tiles.run(tile);
      });
    }
  }

  void in_order([[maybe_unused]] const Pass& args,
                [[maybe_unused]] std::span<const Kernels::Group> groups,
                [[maybe_unused]] std::span<Tally> changes) const override {
    if constexpr (S::is_in_order) {
      if constexpr (!S::is_built_in) {
        if (args.checks) return run_lexicographic<Indexing::checked>(args, groups, changes);
      }
      run_lexicographic<Indexing::direct>(args, groups, changes);
    }
  }

 private:
  template <Indexing How>
  void run_lexicographic(const Pass& args, std::span<const Kernels::Group> groups,
                         std::span<Tally> changes) const {
    run_tasks("millrace::in_order", this->space(), static_cast<int>(groups.size()), [&](int g) {
      const Kernels::Group& group = groups[g];
      const InOrder<S, How> sweep(this->stencil(), args, group.deep);
      for (Index done = 0; done < group.levels; done += args.levels) {
        for (int tile = group.tiles.begin; tile < group.tiles.end; ++tile) {
          Cells cells = args.tiling.cells(tile);
          for (Index level = 0; level < std::min<Index>(args.levels, group.levels - done);
               ++level) {
            changes[g].join(sweep.relax(common(cells, group.own), level == 0));
            for (int a = 0; a < 3; ++a) {
              cells[a] = {cells[a].begin - args.domain[a].reach,
                          cells[a].end - args.domain[a].reach};
            }
          }
        }
      }
    });
  }
};

}  // namespace millrace::detail::grid
