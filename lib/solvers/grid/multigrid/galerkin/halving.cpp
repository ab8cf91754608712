// Finds the weak planes of a grid, and lists the planes that a coarser grid keeps.
#include "solvers/grid/multigrid/galerkin/halving.hpp"

#include <algorithm>
#include <utility>

namespace millrace::detail::grid {
namespace {

/// A cell is weak if less than this share of its links lies along the axis.
constexpr double weak_cell_share = 0.1;
/// A plane is weak if its weak cells have more than this share of its links.
constexpr double weak_plane_share = 0.15;

template <int Count>
struct ScoreCells {
  LinksByAxis rows;
  int axis;
  double* scores;

  KOKKOS_FUNCTION void operator()(int z, int y, Index x) const {
    const Index cell = offset_at(rows.matrix.strides, z, y, x);
    const PerAxis<double> along = rows.sums<Count>(cell).along;
    const double all = along.z + along.y + along.x;
    scores[cell] = all * ((along[axis] < weak_cell_share * all ? 1 : 0) - weak_plane_share);
  }
};

/// Each team takes one plane.
struct SumPlanes {
  Box3D first_plane;
  PerAxis<Index> strides;
  int axis;
  const double* scores;
  double* sums;

  template <class Team>
  KOKKOS_FUNCTION void operator()(const Team& team) const {
    const double* const plane = scores + (team.league_rank() * strides[axis]);
    double total = 0;
    Kokkos::parallel_reduce(
        Kokkos::TeamThreadRange(team, cells_in(first_plane)),
        [&](Index number, double& sum) {
          const PerAxis<int> at = cell_in(first_plane, number);
          sum += plane[offset_at(strides, at.z, at.y, at.x)];
        },
        total);
    if (team.team_rank() == 0) sums[team.league_rank()] = total;
  }
};

}  // namespace

int halved_count(const Axis& axis) { return (axis.unknowns().size() + (axis.wraps() ? 1 : 0)) / 2; }

std::vector<double> weakness_of_planes(const HostOrDevice& where, const GalerkinGrid& grid,
                                       int axis, Arena scratch) {
  constexpr const char* label = "millrace::weak_planes";
  Box3D cells = grid.domain.unknowns();
  with_link_count(grid.matrix.count, [&](auto count) {
    for_cells(where, label, cells,
              ScoreCells<decltype(count)::value>{links_by_axis(grid), axis, grid.spare});
  });
  const int planes = std::exchange(cells[axis], {1, 2}).size();
  auto* const sums = scratch.take<double>(planes);
  for_teams(where, label, planes, SumPlanes{cells, grid.matrix.strides, axis, grid.spare, sums});
  return where.download(sums, planes);
}

std::vector<int> planes_to_keep(const Axis& axis, std::span<const double> weakness) {
  const int count = axis.unknowns().size();
  std::vector<int> kept;
  for (int i = 1; i <= count; ++i) {
    const bool follows_kept = i == 1 || (!kept.empty() && kept.back() == i - 1);
    const bool is_weak = !weakness.empty() && weakness[i - 1] > 0;
    // Around a period, the last plane is also the one before the first.
    if (!follows_kept || is_weak || (axis.wraps() && i == count)) kept.push_back(i);
  }
  return kept;
}

void store_planes(const HostOrDevice& where, const Axis& fine, std::span<const int> kept,
                  const Halving& halving) {
  const int count = fine.unknowns().size();
  std::vector<int> fine_index{0};
  fine_index.insert(fine_index.end(), kept.begin(), kept.end());
  fine_index.push_back(count + (fine.wraps() ? kept.front() : 1));
  std::vector<int> half_steps(count + 1);
  for (int i = 1, coarse = 0; i <= count; ++i) {
    const bool is_kept = fine_index[coarse + 1] == i;
    if (is_kept) ++coarse;
    half_steps[i] = (2 * coarse) + (is_kept ? 0 : 1);
  }
  const auto store = [&](int* table, std::span<const int> values) {
    where.copy_bytes(table, values.data(), values.size_bytes(), HostOrDevice::Copy::from_host);
  };
  store(halving.fine_index, fine_index);
  store(halving.half_steps, half_steps);
}

}  // namespace millrace::detail::grid
