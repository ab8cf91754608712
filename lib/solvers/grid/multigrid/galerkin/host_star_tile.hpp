// One tile of a `StarPass` on a CPU. Each stage keeps its last three planes, which stay in cache.
#pragma once

#include "solvers/grid/multigrid/galerkin/star_pass.hpp"

namespace millrace::detail::grid {

template <int Rank, bool Down>
class HostStarTile {
 public:
  static constexpr int stages = star_stages(Down);
  /// It does not depend on the number of threads, so neither does the order of a sum.
  static constexpr BlockShape shape{stages, (Rank == 3 ? 320 : 2048) + (2 * stages),
                                    24 + (2 * stages), 64};

  /// A worker has two rings, which together hold three planes for each stage and for its input.
  static Rings rings_for(int workers) {
    Rings rings;
    rings.workers = workers;
    rings.planes = ((3 * (stages + 1)) + 1) / 2;
    rings.plane = Index{shape.width} * (Rank == 3 ? shape.height : 1);
    return rings;
  }

  HostStarTile(const StarPass& pass, int number, const Rings& rings, int worker)
      : pass_(pass),
        number_(number),
        own_(pass.tiling.own(number)),
        width_(own_.x.size() + (2 * stages)),
        plane_(width_ * own_.y.grown(stages * (Rank - 2)).size()),
        rings_(static_cast<double*>(rings.data) + (rings.plane * rings.planes * 2 * worker)) {
    // The ghost cells stay zero.
    std::fill_n(rings_, plane_ * 3 * (stages + 1), 0);
  }

  void run() {
    const IntInterval planes = pass_.last_stage_planes(own_.z);
    for (int z = planes.begin - stages; z < planes.end + stages; ++z) {
      for_rows(0, z, [&](const Row& row) { start(row); });
      for (int stage = 1; stage < stages; ++stage) {
        if (!planes.grown(stages - stage).contains(z - stage)) continue;
        for_rows(stage, z - stage, [&](const Row& row) { sweep(row); });
      }
      if (planes.contains(z - stages))
        for_rows(stages, z - stages, [&](const Row& row) { finish(row); });
    }
    if (!Down && pass_.direction != nullptr) pass_.products[number_] = products_;
  }

 private:
  /// Cells of one stage that are consecutive both in the grid and in the tile.
  struct Row {
    int stage;
    int z;
    /// The position of the first cell in a plane of the tile, and in the arrays of the grid.
    Index place;
    Index cell;
    Index count;
  };

  /// What the operator reads around a row.
  struct Input {
    LinkOperator matrix;
    const double* own;
    /// For each link, the values at its other end.
    Kokkos::Array<const double*, Rank> behind;
    Kokkos::Array<const double*, Rank> ahead;
    Index cell;

    [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION double product(Index i) const {
      return matrix.apply_to<Rank>(cell + i, own[i],
                                   [&](int k, int by) { return (by > 0 ? ahead : behind)[k][i]; });
    }
  };

  /// Visits those cells of plane `z` in a stage on which the tile's own cells depend.
  template <class Visit>
  void for_rows(int stage, int z, const Visit& visit) {
    const Domain& domain = pass_.domain;
    const int margin = stages - stage;
    const int count = domain.x.extent - 2;
    const IntInterval xs = domain.x.updated(own_.x, margin);
    const IntInterval ys = domain.y.updated(own_.y, margin * (Rank - 2));
    for (int y = ys.begin; y < ys.end; ++y) {
      const Index place = (y - own_.y.begin + (stages * (Rank - 2))) * width_;
      const Index cell =
          offset_at(pass_.matrix.strides, stored_index(domain.z, z), stored_index(domain.y, y), 0);
      for (int x = xs.begin; x < xs.end;) {
        const int first = stored_index(domain.x, x);
        const int length = std::min(xs.end - x, count + 1 - first);
        visit(Row{stage, z, place + x - own_.x.begin + stages, cell + first, length});
        x += length;
      }
    }
  }

  template <class Value>
  static void assign(double* out, const Row& row, const Value& value) {
    visit_row([=](int /*z*/, int /*y*/, Index i) { out[i] = value(i); }, 0, 0, {0, row.count});
  }

  [[nodiscard]] double* values(int stage, int z, const Row& row) {
    return rings_ + (((3 * stage) + ((z + (3 * stages)) % 3)) * plane_) + row.place;
  }

  [[nodiscard]] Input input(const Row& row) {
    const auto plane = [&](int by) { return values(row.stage - 1, row.z + by, row); };
    const double* const own = plane(0);
    Input found{pass_.matrix, own, {own - 1, own - width_}, {own + 1, own + width_}, row.cell};
    found.behind[Rank - 1] = plane(-1);
    found.ahead[Rank - 1] = plane(1);
    return found;
  }

  /// The place in the next grid of the row's first cell, if it were in the given plane.
  [[nodiscard]] Index coarse_place(const Row& row, int plane) const {
    return row.cell + ((plane - stored_index(pass_.domain.z, row.z)) * pass_.matrix.strides.z);
  }

  void start(const Row& row) {
    double* const out = values(0, row.z, row);
    const double* const own = (Down ? pass_.rhs : pass_.correction) + row.cell;
    if constexpr (Down) {
      assign(out, row, [own, omega = pass_.omegas[0], inverse = pass_.inverse + row.cell](Index i) {
        return omega * inverse[i] * own[i];
      });
    } else if (pass_.coarse == nullptr) {
      std::copy_n(own, row.count, out);
    } else {
      const int half_steps = pass_.halving.half_steps[stored_index(pass_.domain.z, row.z)];
      const Index place = coarse_place(row, half_steps / 2);
      const double* const coarse = pass_.coarse;
      if (half_steps % 2 == 0)
        return assign(out, row, [=](Index i) { return own[i] + coarse[place + i]; });
      assign(out, row, [=, halving = pass_.halving, step = pass_.matrix.strides.z](Index i) {
        return own[i] + halving.interpolated(coarse, place + i, step);
      });
    }
  }

  /// A ghost plane is zero in every stage. The operator must not read the plane beyond it.
  [[nodiscard]] bool clears_ghost_plane(const Row& row) {
    if (pass_.domain.z.unknowns().contains(stored_index(pass_.domain.z, row.z))) return false;
    std::fill_n(values(row.stage, row.z, row), row.count, 0);
    return true;
  }

  void sweep(const Row& row) {
    if (clears_ghost_plane(row)) return;
    assign(values(row.stage, row.z, row), row,
           [in = input(row), omega = pass_.omegas[Down ? row.stage : row.stage - 1],
            inverse = pass_.inverse + row.cell, rhs = pass_.rhs + row.cell](Index i) {
             return in.own[i] + (omega * inverse[i] * (rhs[i] - in.product(i)));
           });
  }

  void finish(const Row& row) {
    const Input in = input(row);
    const double* const rhs = pass_.rhs + row.cell;
    if (own_.z.contains(row.z))
      std::copy_n(in.own, row.count, (Down ? pass_.correction : pass_.spare) + row.cell);
    if constexpr (Down) {
      const bool restricts = pass_.coarse != nullptr;
      if (!clears_ghost_plane(row))
        assign(restricts ? values(stages, row.z, row) : pass_.spare + row.cell, row,
               [=](Index i) { return rhs[i] - in.product(i); });
      if (restricts && own_.z.contains(row.z - 1)) restrict_plane_before(row);
    } else if (pass_.direction != nullptr) {
      const auto terms = [=, direction = pass_.direction + row.cell](int, int, Index i) {
        return product_terms(in.own[i], direction[i], rhs[i], in.product(i));
      };
      products_ += reduce_row<Totals<4>>(terms, 0, 0, {0, row.count});
    }
  }

  void restrict_plane_before(const Row& row) {
    const int half_steps = pass_.halving.half_steps[row.z - 1];
    if (half_steps % 2 != 0) return;
    const Index place = coarse_place(row, half_steps / 2);
    assign(pass_.coarse + place, row,
           [place, halving = pass_.halving, step = pass_.matrix.strides.z,
            before = values(stages, row.z - 2, row), own = values(stages, row.z - 1, row),
            after = values(stages, row.z, row)](Index i) {
             return restricted(before[i], own[i], after[i], halving.around(place + i, step));
           });
  }

  const StarPass& pass_;  // NOLINT(*-avoid-const-or-ref-data-members)
  int number_;
  Box3D own_;
  /// The sizes of a row and a plane of the tile, with the cells that its own depend on.
  Index width_;
  Index plane_;
  double* rings_;
  Totals<4> products_;
};

}  // namespace millrace::detail::grid
