#pragma once

/// \file
/// Natural order on a CPU.

#include <millrace/solvers/grid/detail/cell.hpp>
#include <millrace/solvers/grid/detail/host_prefetch.hpp>

namespace millrace::detail::grid {

/// Relaxes cells in place, with the values that one cell after another would give.
///
/// Each cell waits for the one before it. So four rows go side by side, each a cell behind the
/// last, which a star allows.
template <class S, Indexing How>
class InOrder {
  using T = typename S::T;
  static constexpr int together = 4;
  /// The axis that rows are counted along, and the other one.
  static constexpr int across = S::rank == 3 ? 1 : 0;
  static constexpr int above = 1 - across;

 public:
  InOrder(const S& stencil, const Pass& pass, const Cells& deep)
      : stencil_(&stencil), pass_(&pass), deep_(deep) {}

  /// Returns the changes.
  [[nodiscard]] Tally relax(const Cells& cells, bool is_first_visit) const {
    Tally tally;
    const IntInterval rows = cells[across];
    for (int plane = cells[above].begin; plane < cells[above].end; ++plane) {
      for (int first = rows.begin; first < rows.end; first += together) {
        const IntInterval group = IntInterval{first, first + together}.within(rows);
        // A tile's rows are too short for the hardware to see them coming.
        const IntInterval next =
            IntInterval{group.end, group.end + together + 1}.within(rows.grown(1));
        for (int row = next.begin; is_first_visit && row < next.end; ++row) {
          prefetch_row<T>(*pass_, pass_->out, z_of(plane, row), y_of(plane, row), cells.x);
        }
        // Where the first row is, while all four are at deep cells.
        const IntInterval leads{cells.x.begin, cells.x.end + group.size() - 1};
        const IntInterval deep_xs = cells.x.within(deep_.x);
        IntInterval steady{deep_xs.begin + together - 1, deep_xs.end};
        if (!deep_[above].contains(plane) || group.within(deep_[across]).size() < together ||
            steady.empty()) {
          steady = {leads.end, leads.end};
        }
        tally.join(one_by_one(*stencil_, plane, group, cells.x, {leads.begin, steady.begin}));
        tally.join(side_by_side(*stencil_, plane, first, steady));
        tally.join(one_by_one(*stencil_, plane, group, cells.x, {steady.end, leads.end}));
      }
    }
    return tally;
  }

 private:
  static int z_of(int plane, int row) { return across == 1 ? plane : row; }
  static int y_of(int plane, int row) { return across == 1 ? row : plane; }

  template <bool Deep>
  void cell(const S& stencil, const Values& field, int plane, int row, Index x,
            Tally& tally) const {
    const int z = z_of(plane, row);
    const int y = y_of(plane, row);
    work_at<Deep>(stencil, pass_->domain, field, field.row<T>(z, y), z, y, x, Relax<true, How>{0},
                  tally);
  }

  [[nodiscard]] MILLRACE_ROW_LOOP Tally side_by_side(const S& __restrict__ stencil, int plane,
                                                     int first, IntInterval leads) const {
    const IndexingScope scope(How);
    const Values field = pass_->out;
    Tally tally;
    for (Index lead = leads.begin; lead < leads.end; ++lead) {
      // Apart from the sum of all, which would be one more chain of waits.
      Tally four;
      [&]<int... Row>(std::integer_sequence<int, Row...>) {
        (cell<true>(stencil, field, plane, first + Row, lead - Row, four), ...);
      }(std::make_integer_sequence<int, together>{});
      tally.join(four);
    }
    return tally;
  }

  [[nodiscard]] MILLRACE_ROW_LOOP Tally one_by_one(const S& __restrict__ stencil, int plane,
                                                   IntInterval rows, IntInterval xs,
                                                   IntInterval leads) const {
    const IndexingScope scope(How);
    const Values field = pass_->out;
    const IntInterval deep_rows = deep_[above].contains(plane) ? deep_[across] : IntInterval{};
    const IntInterval deep_xs = xs.within(deep_.x);
    Tally tally;
    for (int lead = leads.begin; lead < leads.end; ++lead) {
      for (int row = rows.begin; row < rows.end; ++row) {
        const int x = lead - (row - rows.begin);
        if (deep_rows.contains(row) && deep_xs.contains(x)) {
          cell<true>(stencil, field, plane, row, x, tally);
        } else if (xs.contains(x)) {
          cell<false>(stencil, field, plane, row, x, tally);
        }
      }
    }
    return tally;
  }

  const S* stencil_;
  const Pass* pass_;
  Cells deep_;
};

}  // namespace millrace::detail::grid
