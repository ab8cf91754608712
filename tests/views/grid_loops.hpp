// The loops of a code on a 2D grid, for millrace Views and for plain ones.
#pragma once

#include "views/own_device.hpp"

namespace millrace::test {

/// What a `GridLoop` does. A *row* is a run of contiguous elements.
enum class GridOp : std::uint8_t {
  // Over the cells.
  stencil,
  upwind,
  periodic,
  scaled_by_spacings,
  only_when_late,
  permuted,
  // Over one index.
  first_rows,
  last_rows,
  both_walls,
  row_ends,
  row_to_buffer,
  buffer_to_rows,
  flat_interior,
};

struct OverCells {};
struct OverLine {};
struct OverTeams {};

/// All values are whole numbers below 1021, so every order of a sum gives the same bits.
template <template <class...> class V>
struct GridLoop {
  using Field = V<double**>;
  using Team = Kokkos::TeamPolicy<>::member_type;
  static constexpr int ghosts = 2;
  static constexpr bool rows_first =
      std::same_as<typename Field::array_layout, Kokkos::LayoutRight>;

  GridOp op = GridOp::stencil;
  int rows = 0;
  int columns = 0;
  /// An offset in rows, or the depth of a boundary.
  int reach = 0;
  int step = 0;
  double bias = 0;
  Field out = {};
  Field in = {};
  Field other = {};
  /// A value for each row, one for each column, and a buffer for one of each row's elements.
  V<double*> per_row = {};
  V<double*> per_column = {};
  V<double*> buffer = {};
  V<int*> order = {};

  template <class F>
  KOKKOS_FUNCTION static double& at(const F& field, int row, int column) {
    return rows_first ? field(row, column) : field(column, row);
  }
  [[nodiscard]] KOKKOS_FUNCTION double wrapped(double value) const {
    return static_cast<int>(value + bias) % 1021;
  }

  KOKKOS_FUNCTION void operator()(OverCells /*tag*/, int i, int j) const {
    const int r = rows_first ? i : j;
    const int c = rows_first ? j : i;
    const int inner = rows - (2 * ghosts);
    double& result = at(out, r, c);
    if (op == GridOp::stencil) {
      result = wrapped(at(in, r - reach, c) + at(in, r + 1, c - 1) + at(other, r, c + 1));
    } else if (op == GridOp::upwind) {
      // All cells take one branch in the first steps.
      const bool goes_back = bias > 3 && at(other, r, c) > 500;
      result = wrapped(at(in, goes_back ? r - 2 : r + 1, c) + at(in, r, c));
    } else if (op == GridOp::periodic) {
      result = wrapped(at(in, ghosts + ((r - ghosts + inner + reach - 1) % inner), c) + result);
    } else if (op == GridOp::scaled_by_spacings) {
      result = wrapped((result * per_row(r)) + (per_column(c) * at(in, r, c)));
    } else if (op == GridOp::only_when_late) {
      result = wrapped(result + 1);
      if (bias > 4) at(other, r, c) = result;
    } else {
      result = wrapped(at(in, order(r), c));
    }
  }

  KOKKOS_FUNCTION void operator()(OverCells /*tag*/, int i, int j, double& sum) const {
    sum += in(i, j) + other(i, j);
  }

  KOKKOS_FUNCTION void operator()(OverLine /*tag*/, int k) const {
    if (op == GridOp::row_to_buffer) buffer(k) = at(in, k, ghosts);
    if (op == GridOp::buffer_to_rows) at(out, k, columns - 1) = wrapped(buffer(k));
    if (op == GridOp::flat_interior) {
      const int r = ghosts + (k / (columns - (2 * ghosts)));
      const int c = ghosts + (k % (columns - (2 * ghosts)));
      at(out, r, c) = wrapped(at(in, r + reach, c) + at(out, r, c));
    }
    for (int g = 0; g < reach; ++g) {
      if (op == GridOp::first_rows || op == GridOp::both_walls)
        at(out, 1 - g, k) = wrapped(at(out, 2 + g, k) + per_column(k));
      if (op == GridOp::last_rows || op == GridOp::both_walls)
        at(out, rows - 2 + g, k) = wrapped(at(out, rows - 3 - g, k) * per_column(k));
      if (op == GridOp::row_ends) at(out, k, 1 - g) = at(out, k, columns - 3 - g);
    }
  }

  /// A team for each row, which it takes as a subview.
  KOKKOS_FUNCTION void operator()(OverTeams /*tag*/, const Team& team) const {
    const int r = ghosts + team.league_rank();
    const auto row = [&] {
      if constexpr (rows_first) {
        return millrace::subview(in, r - reach, Kokkos::ALL);
      } else {
        return millrace::subview(in, Kokkos::ALL, r - reach);
      }
    }();
    Kokkos::parallel_for(Kokkos::TeamThreadRange(team, columns),
                         [&](int c) { at(out, r, c) = wrapped(row(c) + at(out, r, c)); });
  }

  [[nodiscard]] auto cells() const {
    using Policy = Kokkos::MDRangePolicy<Kokkos::Rank<2>, OverCells>;
    return rows_first ? Policy({ghosts, ghosts}, {rows - ghosts, columns - ghosts})
                      : Policy({ghosts, ghosts}, {columns - ghosts, rows - ghosts});
  }
  [[nodiscard]] auto line() const {
    const bool is_along_row = op <= GridOp::both_walls;
    const int interior = (rows - (2 * ghosts)) * (columns - (2 * ghosts));
    const int count = op == GridOp::flat_interior ? interior : rows;
    return Kokkos::RangePolicy<OverLine>(0, is_along_row ? columns : count);
  }
  [[nodiscard]] auto teams() const {
    return Kokkos::TeamPolicy<OverTeams>(rows - (2 * ghosts), Kokkos::AUTO);
  }

  /// Makes the Kokkos call.
  void run_plain() const {
    op <= GridOp::permuted ? Kokkos::parallel_for(cells(), *this)
                           : Kokkos::parallel_for(line(), *this);
  }
  void run(const std::string& label = "grid") const {
    op <= GridOp::permuted ? parallel_for_chunked(staged(), label, cells(), *this)
                           : parallel_for_chunked(staged(), label, line(), *this);
  }
};

/// The shape of a grid whose rows are an eighth of a page on a CPU, and a 128th on a GPU.
struct GridShape {
  int rows;
  int columns;

  static GridShape of(int rows_on_cpu, int columns_on_cpu = 64) {
    return on_host ? GridShape{rows_on_cpu, columns_on_cpu}
                   : GridShape{16 * rows_on_cpu, 32 * columns_on_cpu};
  }
  [[nodiscard]] Index bytes() const { return Index{8} * rows * columns; }
};

/// Gives a View varied values.
template <class V>
void fill_varied(const V& view, int seed) {
  const auto host = millrace::create_mirror(view);
  for (std::size_t k = 0; k < host.span(); ++k) host.data()[k] = ((k * k / 7) + seed) % 1021;
  millrace::deep_copy(view, host);
}

/// A field with varied values. One that is `staggered` has one more row and column.
template <template <class...> class V>
V<double**> make_field(const std::string& label, const GridShape& shape, int seed,
                       int staggered = 0) {
  const int rows = shape.rows + staggered;
  const int columns = shape.columns + staggered;
  const V<double**> field = GridLoop<V>::rows_first ? V<double**>(label, rows, columns)
                                                    : V<double**>(label, columns, rows);
  fill_varied(field, seed);
  return field;
}

template <class A, class B>
bool have_same_bits(const A& a, const B& b) {
  const auto one = millrace::create_mirror(a);
  const auto other = millrace::create_mirror(b);
  millrace::deep_copy(one, a);
  millrace::deep_copy(other, b);
  return std::memcmp(one.data(), other.data(), one.span() * sizeof(*one.data())) == 0;
}

}  // namespace millrace::test
