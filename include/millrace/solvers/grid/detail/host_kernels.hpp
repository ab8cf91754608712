#pragma once

#include <atomic>
#include <functional>
#include <millrace/solvers/grid/detail/bound_kernels.hpp>
#include <millrace/solvers/grid/detail/host_in_order.hpp>
#include <millrace/solvers/grid/detail/host_levels.hpp>
#include <millrace/solvers/grid/detail/host_tiles.hpp>

namespace millrace::detail::grid {

/// Returns when all are done. One kernel serves all tasks, as they are long.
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

  /// Tiles do not depend on the number of threads, and neither does the order of their sum.
  template <class Work>
  void walk(const char* label, const Pass& pass, const Work& work) const {
    const HostLevels<S> levels(this->stencil(), pass.domain);
    std::vector<Tally> parts(pass.tiling.size());
    run_tasks(label, this->space(), pass.tiling.size(), [&](int tile) {
      const Cells cells = pass.tiling.own(tile);
      parts[tile] = levels.run(pass.in, pass.out, cells, pass.domain.deep(), work);
    });
    if constexpr (Work::tallies) {
      Tally all;
      for (const Tally& part : parts) all.join(part);
      pass.ledger->total.join(all);
    }
  }

  void drift([[maybe_unused]] const Pass& pass) const override {
    if constexpr (!S::is_in_order) {
      const HostLevels<S> levels(this->stencil(), pass.domain);
      run_tasks("millrace::async", this->space(), pass.tiling.size(), [&](int tile) {
        const Cells own = pass.tiling.own(tile);
        for (int level = 0; level < pass.levels; ++level) {
          const bool forth = level % 2 == 0;
          levels.run(forth ? pass.in : pass.out, forth ? pass.out : pass.in, own,
                     pass.domain.deep(own), Relax<false>{level % 2});
        }
      });
    }
  }

  [[nodiscard]] BlockShape block_shape() const override { return {}; }

  void tiles([[maybe_unused]] const Pass& pass,
             [[maybe_unused]] const Rings& rings) const override {
    if constexpr (!S::is_in_order) {
      std::atomic<int> next = 0;
      run_tasks("millrace::tiles", this->space(), rings.workers, [&](int worker) {
        HostTiles<S> tiles(this->stencil(), pass, rings, worker);
        for (int tile = next++; tile < pass.tiling.size(); tile = next++) tiles.run(tile);
      });
    }
  }

  void in_order([[maybe_unused]] const Pass& pass,
                [[maybe_unused]] std::span<const Kernels::Group> groups,
                [[maybe_unused]] std::span<Tally> changes) const override {
    if constexpr (S::is_in_order) {
      if constexpr (!S::is_built_in) {
        if (pass.checks) return run_in_order<Indexing::checked>(pass, groups, changes);
      }
      run_in_order<Indexing::direct>(pass, groups, changes);
    }
  }

 private:
  template <Indexing How>
  void run_in_order(const Pass& pass, std::span<const Kernels::Group> groups,
                    std::span<Tally> changes) const {
    run_tasks("millrace::in_order", this->space(), static_cast<int>(groups.size()), [&](int g) {
      const Kernels::Group& group = groups[g];
      const InOrder<S, How> sweep(this->stencil(), pass, group.deep);
      for (Index done = 0; done < group.levels; done += pass.levels) {
        for (int tile = group.tiles.begin; tile < group.tiles.end; ++tile) {
          Cells cells = pass.tiling.cells(tile);
          for (Index level = 0; level < std::min<Index>(pass.levels, group.levels - done);
               ++level) {
            changes[g].join(sweep.relax(common(cells, group.own), level == 0));
            for (int a = 0; a < 3; ++a) {
              cells[a] = {cells[a].begin - pass.domain[a].reach,
                          cells[a].end - pass.domain[a].reach};
            }
          }
        }
      }
    });
  }
};

}  // namespace millrace::detail::grid
