#pragma once

/// \file
/// Natural order on a CPU.

#include <algorithm>
#include <millrace/solvers/grid/detail/cell.hpp>
#include <millrace/solvers/grid/detail/host_prefetch.hpp>

namespace millrace::detail::grid {

/// Relaxes `cells` in place, with the values that one cell after another would give.
///
/// Each cell waits for the one before it. So four rows go side by side, each a cell behind the
/// last, which a star allows.
template <class S>
[[gnu::flatten]] Tally relax_in_order(const S& stencil, const Pass& pass, const Cells cells,
                                      const Cells deep, bool is_first_visit) {
  using T = typename S::T;
  const Domain& domain = pass.domain;
  const Values field = pass.out;
  constexpr int together = 4;
  constexpr bool rows_along_y = S::rank == 3;
  const IndexingScope scope(Indexing::direct);
  const Relax<true> relax{0};
  Tally tally;
  const Span rows = rows_along_y ? cells.y : cells.z;
  const Span planes = rows_along_y ? cells.z : cells.y;
  for (int plane = planes.begin; plane < planes.end; ++plane) {
    for (int first = rows.begin; first < rows.end; first += together) {
      const int count = std::min(together, rows.end - first);
      if (is_first_visit) {
        // A tile's rows are too short for the hardware to see them coming.
        const Span next = Span{first + together, first + (2 * together) + 1}.within(rows.grown(1));
        for (int row = next.begin; row < next.end; ++row) {
          prefetch_row<T>(pass, field, rows_along_y ? plane : row, rows_along_y ? row : plane,
                          cells.x);
        }
      }
      const auto cell = [&]<bool Deep>(int row, int x) {
        const int z = rows_along_y ? plane : first + row;
        const int y = rows_along_y ? first + row : plane;
        work_at<Deep>(stencil, domain, field, field.row<T>(z, y), z, y, x, relax, tally);
      };
      const Span own{first, first + count};
      const Span deep_rows = (rows_along_y ? deep.z : deep.y).has(plane)
                                 ? own.within(rows_along_y ? deep.y : deep.z)
                                 : Span{};
      const Span deep_xs = cells.x.within(deep.x);
      for (int lead = cells.x.begin; lead < cells.x.end + count - 1; ++lead) {
        if (deep_rows.size() == together && deep_xs.has(Span{lead - together + 1, lead + 1})) {
          for (int row = 0; row < together; ++row) cell.template operator()<true>(row, lead - row);
          continue;
        }
        for (int row = 0; row < count; ++row) {
          const int x = lead - row;
          if (deep_rows.has(first + row) && deep_xs.has(x)) {
            cell.template operator()<true>(row, x);
          } else if (cells.x.has(x)) {
            cell.template operator()<false>(row, x);
          }
        }
      }
    }
  }
  return tally;
}

}  // namespace millrace::detail::grid
