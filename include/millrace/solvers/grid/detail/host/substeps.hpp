#pragma once

/// \file
/// One substep or one reduction over a box of cells, on a CPU and without time tiles.

#include <algorithm>
#include <array>
#include <millrace/solvers/grid/detail/cell_operations.hpp>

namespace millrace::detail::grid {

template <class S>
class HostSubsteps {
 public:
  HostSubsteps(const S& stencil, const Domain& domain) : stencil_(&stencil), domain_(domain) {}

  template <class Work>
  // NOLINTNEXTLINE(modernize-use-nodiscard): not all work reduces.
  CellStats run(const FieldRef& in, const FieldRef& out, const Box3D& cells, const Box3D& interior,
                const Work& work) const {
    CellStats stats;
    for (int z = cells.z.begin; z < cells.z.end; ++z) {
      for (int y = cells.y.begin; y < cells.y.end; ++y) {
        IntInterval middle = cells.x.within(interior.x);
        if (!interior.z.contains(z) || !interior.y.contains(y) || middle.empty()) {
          middle = {cells.x.end, cells.x.end};
        }
        auto* const row = out.row<typename OutOf<S, Work>::type>(z, y);
        edge_cells(in, row, z, y, {cells.x.begin, middle.begin}, work, stats);
        stats.join(interior_row(in, row, z, y, middle, work));
        edge_cells(in, row, z, y, {middle.end, cells.x.end}, work, stats);
      }
    }
    return stats;
  }

 private:
  template <class T, class Work>
  MILLRACE_ROW_LOOP CellStats interior_row(FieldRef in, T* __restrict__ out, int z, int y,
                                           IntInterval xs, Work work) const {
    const IndexingScope scope(Work::indexing);
    CellStats stats;
    MILLRACE_INDEPENDENT
    for (Index x = xs.begin; x < xs.end; ++x) {
      work_at<true>(*stencil_, domain_, in, out, z, y, x, work, stats);
    }
    return stats;
  }

  /// Each lane has totals of its own, so that the loop vectorises without reordering a sum.
  template <class T, class Work>
    requires Work::sums_in_lanes
  MILLRACE_ROW_LOOP CellStats interior_row(FieldRef in, T* __restrict__ out, int z, int y,
                                           IntInterval xs, Work work) const {
    const IndexingScope scope(Work::indexing);
    constexpr Index lanes = 64;
    std::array<double, lanes> largest = {};
    std::array<double, lanes> sum = {};
    std::array<double, lanes> scaled_sum = {};
    for (Index first = xs.begin; first < xs.end; first += lanes) {
      const Index count = std::min(lanes, xs.end - first);
      MILLRACE_INDEPENDENT
      for (Index lane = 0; lane < count; ++lane) {
        CellStats stats{.largest = largest[lane], .sum = sum[lane], .scaled_sum = scaled_sum[lane]};
        work_at<true>(*stencil_, domain_, in, out, z, y, first + lane, work, stats);
        largest[lane] = stats.largest;
        sum[lane] = stats.sum;
        scaled_sum[lane] = stats.scaled_sum;
      }
    }
    for (Index half = lanes / 2; half > 0; half /= 2) {
      for (Index lane = 0; lane < half; ++lane) {
        largest[lane] = std::max(largest[lane], largest[lane + half]);
        sum[lane] += sum[lane + half];
        scaled_sum[lane] += scaled_sum[lane + half];
      }
    }
    return {.largest = largest[0], .sum = sum[0], .scaled_sum = scaled_sum[0]};
  }

  template <class T, class Work>
  [[gnu::noinline]] void edge_cells(const FieldRef& in, T* out, int z, int y, IntInterval xs,
                                    const Work& work, CellStats& stats) const {
    for (int x = xs.begin; x < xs.end; ++x) {
      work_at<false>(*stencil_, domain_, in, out, z, y, x, work, stats);
    }
  }

  const S* stencil_;
  Domain domain_;
};

}  // namespace millrace::detail::grid
