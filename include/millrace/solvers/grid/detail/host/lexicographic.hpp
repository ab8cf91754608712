#pragma once

/// \file
/// Gauss-Seidel sweeps in lexicographic order (`Ordering::natural`) over one tile, on a CPU.

#include <millrace/solvers/grid/detail/cell_operations.hpp>
#include <millrace/solvers/grid/detail/host/prefetch.hpp>

namespace millrace::detail::grid {

/// Relaxes cells in place, with the result of updating one cell after another.
///
/// Each cell depends on the one before it. To hide that latency, four rows are updated together,
/// each one cell behind the row before. A star stencil allows this.
template <class S, Indexing How>
class LexicographicSweep {
  using T = typename S::T;
  static constexpr int group_rows = 4;
  /// The axis along which rows are counted, and the axis along which planes are counted.
  static constexpr int row_axis = S::rank == 3 ? 1 : 0;
  static constexpr int plane_axis = 1 - row_axis;

 public:
  LexicographicSweep(const S& stencil, const KernelArgs& args, const Box3D& interior)
      : stencil_(&stencil), args_(&args), interior_(interior) {}

  /// Sweeps once over `cells`, and returns the largest change and the sum of all changes.
  [[nodiscard]] CellStats relax(const Box3D& cells, bool is_first_visit) const {
    CellStats stats;
    const IntInterval rows = cells[row_axis];
    for (int plane = cells[plane_axis].begin; plane < cells[plane_axis].end; ++plane) {
      for (int first = rows.begin; first < rows.end; first += group_rows) {
        const IntInterval group = IntInterval{first, first + group_rows}.within(rows);
        // A tile's rows are too short for the hardware prefetcher.
        const IntInterval next =
            IntInterval{group.end, group.end + group_rows + 1}.within(rows.grown(1));
        for (int row = next.begin; is_first_visit && row < next.end; ++row) {
          prefetch_row<T>(*args_, args_->out, z_of(plane, row), y_of(plane, row), cells.x);
        }
        // `leads` are the positions of the first row. At the `steady` ones, all four rows are at
        // interior cells.
        const IntInterval leads{cells.x.begin, cells.x.end + group.size() - 1};
        const IntInterval interior_xs = cells.x.within(interior_.x);
        IntInterval steady{interior_xs.begin + group_rows - 1, interior_xs.end};
        if (!interior_[plane_axis].contains(plane) ||
            group.within(interior_[row_axis]).size() < group_rows || steady.empty()) {
          steady = {leads.end, leads.end};
        }
        stats.join(one_by_one(*stencil_, plane, group, cells.x, {leads.begin, steady.begin}));
        stats.join(side_by_side(*stencil_, plane, first, steady));
        stats.join(one_by_one(*stencil_, plane, group, cells.x, {steady.end, leads.end}));
      }
    }
    return stats;
  }

 private:
  static int z_of(int plane, int row) { return row_axis == 1 ? plane : row; }
  static int y_of(int plane, int row) { return row_axis == 1 ? row : plane; }

  template <bool Interior>
  void cell(const S& stencil, const FieldRef& field, int plane, int row, Index x,
            CellStats& stats) const {
    const int z = z_of(plane, row);
    const int y = y_of(plane, row);
    work_at<Interior>(stencil, args_->domain, field, field.row<T>(z, y), z, y, x,
                      Relax<true, How>{0}, stats);
  }

  [[nodiscard]] MILLRACE_ROW_LOOP CellStats side_by_side(const S& __restrict__ stencil, int plane,
                                                         int first, IntInterval leads) const {
    const IndexingScope scope(How);
    const FieldRef field = args_->out;
    CellStats stats;
    for (Index lead = leads.begin; lead < leads.end; ++lead) {
      // A separate sum keeps the total from becoming a second chain of dependencies.
      CellStats four;
      [&]<int... Row>(std::integer_sequence<int, Row...>) {
        (cell<true>(stencil, field, plane, first + Row, lead - Row, four), ...);
      }(std::make_integer_sequence<int, group_rows>{});
      stats.join(four);
    }
    return stats;
  }

  [[nodiscard]] MILLRACE_ROW_LOOP CellStats one_by_one(const S& __restrict__ stencil, int plane,
                                                       IntInterval rows, IntInterval xs,
                                                       IntInterval leads) const {
    const IndexingScope scope(How);
    const FieldRef field = args_->out;
    const IntInterval interior_rows =
        interior_[plane_axis].contains(plane) ? interior_[row_axis] : IntInterval{};
    const IntInterval interior_xs = xs.within(interior_.x);
    CellStats stats;
    for (int lead = leads.begin; lead < leads.end; ++lead) {
      for (int row = rows.begin; row < rows.end; ++row) {
        const int x = lead - (row - rows.begin);
        if (interior_rows.contains(row) && interior_xs.contains(x)) {
          cell<true>(stencil, field, plane, row, x, stats);
        } else if (xs.contains(x)) {
          cell<false>(stencil, field, plane, row, x, stats);
        }
      }
    }
    return stats;
  }

  const S* stencil_;
  const KernelArgs* args_;
  Box3D interior_;
};

}  // namespace millrace::detail::grid
