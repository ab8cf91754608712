// Finds islands as the connected components of the strong links, and applies their correction.
#include "solvers/grid/multigrid/galerkin/islands.hpp"

#include <algorithm>

namespace millrace::detail::grid {
namespace {

/// A link is strong if its conductivity is at least this share of the largest at either cell.
constexpr double strong_share = 0.1;
/// Rows are divided into segments of this many cells, each for one thread.
constexpr int segment_cells = 128;

/// A relaxed load that a GPU may serve from its nearest cache, and so with an older value. All
/// cells of a component read its root, and would otherwise queue for that one address.
template <class T>
KOKKOS_FORCEINLINE_FUNCTION T load_cached(T* place) {
  KOKKOS_IF_ON_HOST((return load_relaxed(place);))
  KOKKOS_IF_ON_DEVICE((return *place;))
}

/// A run of any component, as the host gets it.
struct ComponentRun {
  Index first;
  Index length;
  /// The component's first cell.
  Index root;
  /// The sums of the sinks and the links to other components, and of the diagonal.
  double leak;
  double diagonal;
};
constexpr Index bytes_per_run = sizeof(Islands::Run) + sizeof(Islands::Island);
static_assert(sizeof(ComponentRun) <= bytes_per_run);

/// The finest grid, whose links each lie along one axis.
struct Components {
  Domain domain;
  LinkOperator matrix;
  /// For each link, its axis, and the factor that turns it into a conductivity.
  PerAxis<int> axis;
  PerAxis<double> factor;
  /// For each cell, the largest conductivity on its faces, and its parent for union-find.
  double* strongest;
  Index* parent;
  /// For each root, how much more its component may leak and still be an island.
  double* allowance;

  /// The cell at the other end of link `k`, ahead or behind. Without one, it is `cell` itself.
  [[nodiscard]] KOKKOS_FUNCTION Index neighbour(const PerAxis<Index>& at, Index cell, int k,
                                                int side) const {
    const Axis& along = domain[axis[k]];
    const Index count = along.unknowns().size();
    if (at[axis[k]] != (side > 0 ? count : 1)) return cell + (side * matrix.distances[k]);
    return along.wraps() ? cell - (side * (count - 1) * matrix.distances[k]) : cell;
  }
  [[nodiscard]] KOKKOS_FUNCTION double link(Index cell, int k, int side) const {
    return matrix.links[k][side > 0 ? cell : cell - matrix.distances[k]];
  }

  [[nodiscard]] KOKKOS_FUNCTION bool is_strong(Index cell, int k, Index behind) const {
    const double bound = strong_share * Kokkos::max(strongest[cell], strongest[behind]);
    return factor[k] * Kokkos::abs(link(cell, k, -1)) > bound;
  }

  [[nodiscard]] KOKKOS_FUNCTION double diagonal(Index cell) const {
    double sum = matrix.sink[cell];
    for (int k = 0; k < matrix.count; ++k) sum += link(cell, k, -1) + link(cell, k, 1);
    return sum;
  }
  /// The sum of a cell's sink and its links to other components. `strongest` must hold the labels.
  [[nodiscard]] KOKKOS_FUNCTION double leak(const PerAxis<Index>& at, Index cell) const {
    double sum = matrix.sink[cell];
    for (int k = 0; k < matrix.count; ++k) {
      for (int side = -1; side <= 1; side += 2) {
        if (strongest[neighbour(at, cell, k, side)] != strongest[cell]) sum += link(cell, k, side);
      }
    }
    return sum;
  }

  /// A parent never follows its child, so a root is its component's first cell in any schedule.
  /// Once all are joined, an old parent serves too, so the loads may be `Cached`.
  template <bool Cached = false>
  [[nodiscard]] KOKKOS_FUNCTION Index root_of(Index cell) const {
    const auto load = [](Index* place) {
      return Cached ? load_cached(place) : load_relaxed(place);
    };
    for (Index above = load(parent + cell); above != cell;) {
      const Index next = load(parent + above);
      if (next != above) store_relaxed(parent + cell, next);
      cell = above;
      above = next;
    }
    return cell;
  }
};

struct StartComponents : Components {
  KOKKOS_FUNCTION void operator()(int z, int y, Index x) const {
    const Index cell = offset_at(matrix.strides, z, y, x);
    double most = 0;
    for (int k = 0; k < matrix.count; ++k) {
      most = Kokkos::max(most, factor[k] * Kokkos::max(Kokkos::abs(link(cell, k, 1)),
                                                       Kokkos::abs(link(cell, k, -1))));
    }
    strongest[cell] = most;
    parent[cell] = cell;
    allowance[cell] = 0;
  }
};

struct JoinComponents : Components {
  KOKKOS_FUNCTION void operator()(int z, int y, Index x) const {
    const Index cell = offset_at(matrix.strides, z, y, x);
    for (int k = 0; k < matrix.count; ++k) {
      const Index other = neighbour({z, y, x}, cell, k, -1);
      if (!is_strong(cell, k, other)) continue;
      // If strong links run around a square, three of them join its cells. The first link is along
      // x.
      if (k > 0 && axis[0] == 2 && x > 1 && is_strong(cell, 0, cell - 1) &&
          is_strong(other, 0, other - 1) && is_strong(cell - 1, k, other - 1))
        continue;
      for (Index a = root_of(cell), b = root_of(other); a != b; a = root_of(a), b = root_of(b)) {
        const Index later = Kokkos::max(a, b);
        if (Kokkos::atomic_compare_exchange(parent + later, later, Kokkos::min(a, b)) == later)
          break;
      }
    }
  }
};

/// Stores each cell's root in place of `strongest`. Stored in `parent`, it could be overwritten by
/// another thread that shortens a path.
struct LabelComponents : Components {
  KOKKOS_FUNCTION void operator()(int z, int y, Index x) const {
    const Index cell = offset_at(matrix.strides, z, y, x);
    const Index root = root_of<true>(cell);
    strongest[cell] = static_cast<double>(root);
    // An island leaks less than its mean diagonal. The factor leaves room for any order of a sum.
    const double allowed = 2 * Kokkos::abs(diagonal(cell));
    if (load_cached(allowance + root) < allowed && load_relaxed(allowance + root) < allowed)
      Kokkos::atomic_max(allowance + root, allowed);
  }
};

/// Rules out most components that are no islands, so that the host need not look at their runs.
/// Negative sinks could make up for what leaks, so it needs an operator without any.
struct SpendAllowance : Components {
  KOKKOS_FUNCTION void operator()(int z, int y, Index x) const {
    const Index cell = offset_at(matrix.strides, z, y, x);
    double* const left = allowance + static_cast<Index>(strongest[cell]);
    const double lost = leak({z, y, x}, cell);
    if (lost > 0 && load_relaxed(left) >= 0) Kokkos::atomic_sub(left, lost);
  }
};

KOKKOS_FUNCTION Box3D segments_of(const Domain& domain) {
  const Box3D box = domain.unknowns();
  return {box.z, box.y, {0, (box.x.size() + segment_cells - 1) / segment_cells}};
}

/// Counts the runs in each segment, or lists them if `runs` is set.
struct ListRuns : Components {
  Index* starts;
  ComponentRun* runs;

  KOKKOS_FUNCTION void operator()(Index number) const {
    const PerAxis<int> segment = cell_in(segments_of(domain), number);
    const int first = 1 + (segment.x * segment_cells);
    const IntInterval xs = IntInterval{first, first + segment_cells}.within(domain.x.unknowns());
    const Index row = offset_at(matrix.strides, segment.z, segment.y, 0);
    const double* const labels = strongest;
    Index count = 0;
    for (int x = xs.begin; x < xs.end;) {
      const double label = labels[row + x];
      ComponentRun run{row + x, 0, static_cast<Index>(label), 0, 0};
      const bool may_be_island = allowance[run.root] >= 0;
      const bool lists = may_be_island && runs != nullptr;
      for (; x < xs.end && labels[row + x] == label; ++x, ++run.length) {
        if (!lists) continue;
        run.leak += leak({segment.z, segment.y, x}, row + x);
        run.diagonal += diagonal(row + x);
      }
      if (lists) runs[starts[number] + count] = run;
      count += may_be_island ? 1 : 0;
    }
    if (runs == nullptr) starts[number] = count;
  }
};

struct SumRuns {
  LinkOperator matrix;
  const double* rhs;
  const double* correction;
  Islands::Run* runs;

  KOKKOS_FUNCTION void operator()(Index number) const {
    Islands::Run& run = runs[number];
    double sum = 0;
    for (Index cell = run.first; cell < run.first + run.length; ++cell)
      sum += rhs[cell] - matrix.apply(correction, cell);
    run.residual = sum;
  }
};

/// Each team takes one island.
struct SolveIslands {
  const Islands::Run* runs;
  Islands::Island* islands;

  template <class Team>
  KOKKOS_FUNCTION void operator()(const Team& team) const {
    Islands::Island& island = islands[team.league_rank()];
    const Islands::Run* const own = runs + island.runs.begin;
    double residual = 0;
    Kokkos::parallel_reduce(
        Kokkos::TeamThreadRange(team, island.runs.size()),
        [own](Index number, double& sum) { sum += own[number].residual; }, residual);
    if (team.team_rank() == 0) island.correction = island.inverse * residual;
  }
};

struct AddToRuns {
  const Islands::Run* runs;
  const Islands::Island* islands;
  double* correction;

  KOKKOS_FUNCTION void operator()(Index number) const {
    const Islands::Run& run = runs[number];
    const double constant = islands[run.island].correction;
    for (Index cell = run.first; cell < run.first + run.length; ++cell)
      correction[cell] += constant;
  }
};

}  // namespace

std::span<std::byte> Islands::take_memory(Arena& arena, const FineGrid& fine) {
  // One island may cover all segments.
  const Index runs = fine.spec.a ? 0
                                 : cells_in(segments_of(fine.domain)) +
                                       std::max<Index>(fine.domain.unknown_count() / 8, 1024);
  auto* const start = arena.take<std::byte>(runs * bytes_per_run);
  return {start, start != nullptr ? static_cast<std::size_t>(runs * bytes_per_run) : 0};
}

Islands::Islands(HostOrDevice where, const FineGrid& fine, std::span<std::byte> memory,
                 std::function<void(Index)> check_bytes)
    : where_(std::move(where)),
      scale_(fine.scale),
      check_bytes_(std::move(check_bytes)),
      memory_(memory) {}

void Islands::reserve(Index runs) {
  if (runs * bytes_per_run <= std::ssize(memory_)) return;
  const Index bytes = (runs + (runs / 2)) * bytes_per_run;
  check_bytes_(bytes);
  memory_ = {};
  grown_.reset();
  grown_ = where_.array<std::byte>(bytes);
  memory_ = {grown_.get(), static_cast<std::size_t>(bytes)};
}

void Islands::find(const GalerkinGrid& grid, const OperatorSurvey& survey) {
  runs_ = {};
  islands_ = {};
  if (!(survey.contrast * strong_share > 1)) return;
  Components components{grid.domain, grid.matrix,     {},
                        {},          grid.correction, reinterpret_cast<Index*>(grid.spare),
                        grid.rhs};
  for (int k = 0; k < grid.matrix.count; ++k) {
    components.axis[k] = grid.neighbours[k].y + (2 * grid.neighbours[k].x);
    components.factor[k] = 1 / scale_[components.axis[k]];
  }
  const Box3D cells = grid.domain.unknowns();
  for_cells(where_, "millrace::islands", cells, StartComponents{components});
  for_cells(where_, "millrace::islands", cells, JoinComponents{components});
  for_cells(where_, "millrace::islands", cells, LabelComponents{components});
  if (!survey.has_negative_sink)
    for_cells(where_, "millrace::islands", cells, SpendAllowance{components});

  // The parents have served, so their array takes the starts of the segments.
  ListRuns list{components, components.parent, nullptr};
  const Index segments = cells_in(segments_of(grid.domain));
  where_.each("millrace::islands", segments, list, 16);
  const Index count = where_.exclusive_scan(list.starts, segments);
  if (count == 0) return;
  reserve(count);
  list.runs = reinterpret_cast<ComponentRun*>(memory_.data());
  where_.each("millrace::islands", segments, list, 16);
  std::vector<ComponentRun> found = where_.download(list.runs, count);
  std::sort(found.begin(), found.end(), [](const ComponentRun& a, const ComponentRun& b) {
    return std::pair(a.root, a.first) < std::pair(b.root, b.first);
  });

  std::vector<Run> runs;
  std::vector<Island> islands;
  for (auto begin = found.begin(), end = begin; begin != found.end(); begin = end) {
    ComponentRun whole{};
    for (; end != found.end() && end->root == begin->root; ++end) {
      whole.length += end->length;
      whole.leak += end->leak;
      whole.diagonal += end->diagonal;
    }
    // The smoother copes with a component that leaks as much as one of its cells conducts.
    if (whole.leak == 0 ||
        std::abs(whole.leak) * static_cast<double>(whole.length) >= std::abs(whole.diagonal))
      continue;
    const Index first = std::ssize(runs);
    for (const ComponentRun& run : std::span(begin, end))
      runs.push_back(
          {run.first, static_cast<int>(run.length), static_cast<int>(islands.size()), 0});
    islands.push_back({{first, std::ssize(runs)}, 1 / whole.leak, 0});
  }
  runs_ = {reinterpret_cast<Run*>(memory_.data()), runs.size()};
  islands_ = {reinterpret_cast<Island*>(runs_.data() + runs.size()), islands.size()};
  where_.copy_bytes(runs_.data(), runs.data(), runs_.size_bytes(), HostOrDevice::Copy::from_host);
  where_.copy_bytes(islands_.data(), islands.data(), islands_.size_bytes(),
                    HostOrDevice::Copy::from_host);
}

void Islands::correct(const GalerkinGrid& grid) const {
  constexpr const char* label = "millrace::correct_islands";
  grid.wrap(where_, grid.correction);
  where_.each(label, std::ssize(runs_),
              SumRuns{grid.matrix, grid.rhs, grid.correction, runs_.data()}, 64);
  for_teams(where_, label, static_cast<int>(islands_.size()),
            SolveIslands{runs_.data(), islands_.data()});
  where_.each(label, std::ssize(runs_), AddToRuns{runs_.data(), islands_.data(), grid.correction},
              64);
}

}  // namespace millrace::detail::grid
