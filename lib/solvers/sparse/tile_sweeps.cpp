#include "solvers/sparse/tile_sweeps.hpp"

#include <thread>

namespace millrace::sparse::detail {
namespace {

/// The most positions that `PackedEntries` can name.
constexpr int most_tile_rows = PackedEntries::column_bits + 1;

/// A tile's arrays, indexed from its first slice. With D as the divisor, an update is
/// e = keep e + omega r / D - (packed entries) e.
struct Tile {
  Span span;
  int base;
  float* e;
  float* next_e;
  float* r;
  /// Null if it is 1 - omega everywhere.
  float* keep;
  /// A copy of the first `cached` slots.
  std::uint32_t* cache;
  Index first_slot;
  int cached;
};

template <class T>
struct VisitTile {
  TileSweeps<T> job;
  int scratch_words;

  template <class Team>
  KOKKOS_FUNCTION void run(const Team& team, int block, void* scratch) const {
    const System<T>& system = job.blocks.system;
    const Span span = job.blocks.segments(block, 0, job.blocks.course.colours);
    if (span.empty()) return;
    const int size = span.slices() * lanes;
    const int vectors = 2 + (job.is_jacobi ? 1 : 0) + (system.divisor != nullptr ? 1 : 0);
    if (size > most_tile_rows || size * vectors > scratch_words) return job.blocks.run(team, block);
    auto* words = static_cast<float*>(scratch);
    Tile tile{.span = span,
              .base = span.first_slice() * lanes,
              .e = words,
              .next_e = words + (job.is_jacobi ? 2 * size : 0),
              .r = words + size,
              .keep = system.divisor != nullptr ? words + ((vectors - 1) * size) : nullptr,
              .cache = static_cast<std::uint32_t*>(scratch) + (vectors * size),
              .first_slot = Slice::slot_of(system.offsets[span.first_slice()]),
              .cached = 0};
    if constexpr (!std::same_as<Team, Alone>) {
      const Index slots = Slice::slot_of(system.offsets[span.end_slice()]) - tile.first_slot;
      tile.cached = Kokkos::min<Index>(slots, (scratch_words - (vectors * size)) / lanes * lanes);
      fill_cache(team, tile);
    }
    share_indices(team, 0, size, [&](int at) { tile.e[at] = tile.next_e[at] = 0; });
    take_residual(team, tile);
    job.blocks.each_stage(block, [&](const Span& segment) {
      take_stage(team, tile, segment);
      Kokkos::kokkos_swap(tile.e, tile.next_e);
    });
    const T factor = job.boost * job.unit;
    share_indices(team, span.begin, span.end,
                  [&](int at) { job.blocks.x[at] += factor * tile.e[at - tile.base]; });
  }

  /// Each lane has several wide loads under way at once.
  template <class Team>
  KOKKOS_FORCEINLINE_FUNCTION void fill_cache(const Team& team, const Tile& tile) const {
    struct alignas(scratch_alignment) Wide {
      Kokkos::Array<std::uint32_t, scratch_alignment / 4> words;
    };
    constexpr int at_once = 4;
    constexpr int threads = team_warps * lanes;
    const auto* from = reinterpret_cast<const Wide*>(job.packed + tile.first_slot);
    auto* to = reinterpret_cast<Wide*>(tile.cache);
    const int count = tile.cached / (scratch_alignment / 4);
    Kokkos::parallel_for(Kokkos::TeamVectorRange(team, threads), [&](int thread) {
      for (int first = thread; first < count; first += at_once * threads) {
        Kokkos::Array<Wide, at_once> wide;
        for (int k = 0; k < at_once; ++k)
          wide[k] = from[Kokkos::min(first + (k * threads), count - 1)];
        for (int k = 0; k < at_once; ++k) {
          if (first + (k * threads) < count) to[first + (k * threads)] = wide[k];
        }
      }
    });
  }

  template <class Team>
  KOKKOS_FORCEINLINE_FUNCTION void take_residual(const Team& team, const Tile& tile) const {
    const System<T>& system = job.blocks.system;
    const T* x = job.blocks.x;
    const T scale = system.omega / job.unit;
    share_slices(team, tile.span, [&](int number) {
      const Slice slice(system.offsets, number);
      const auto finish = [&](int lane, T sum) {
        const int at = (number * lanes) + lane;
        const T diagonal = system.diagonal[at];
        const T by = tile.keep != nullptr ? system.divisor[at] : diagonal;
        const T residual = system.b[at] - sum - (diagonal * x[at]);
        tile.r[at - tile.base] = static_cast<float>(residual / by * scale);
        if (tile.keep == nullptr) return;
        tile.keep[at - tile.base] = static_cast<float>(1 - (system.omega * diagonal / by));
      };
      sum_rows<T>(
          team, slice, tile.span.low(number), tile.span.high(number),
          system.entries.from(slice.first_slot), [=](int at) { return x[at]; }, finish);
    });
  }

  template <class Team>
  KOKKOS_FORCEINLINE_FUNCTION void take_stage(const Team& team, const Tile& tile,
                                              const Span& span) const {
    const auto usual_keep = static_cast<float>(1 - job.blocks.system.omega);
    const float* e = tile.e;
    share_slices(team, span, [&](int number) {
      const Slice slice(job.blocks.system.offsets, number);
      const Index slot = slice.first_slot - tile.first_slot;
      const bool is_cached = slot + (slice.width * lanes) <= tile.cached;
      const PackedEntries entries{is_cached ? tile.cache + slot : job.packed + slice.first_slot};
      sum_rows<float>(
          team, slice, span.low(number), span.high(number), entries, [=](int at) { return e[at]; },
          [&](int lane, float sum) {
            const int at = (number * lanes) + lane - tile.base;
            const float keep = tile.keep != nullptr ? tile.keep[at] : usual_keep;
            tile.next_e[at] = (keep * e[at]) + (tile.r[at] - sum);
          });
    });
  }
};

/// A team draws its turn when it starts. So each turn that it waits for has started too, whichever
/// teams the machine runs first.
template <class T>
struct TakeTurn {
  VisitTile<T> visit;
  const int* order;
  const int* colours;
  const int* neighbours;
  int* progress;

  template <class Team>
  KOKKOS_FUNCTION void run(const Team& team, int /*number*/, void* scratch) const {
    const int tiles = visit.job.blocks.blocks;
    int turn = 0;
    const auto draw = [&](int& own) { own = Kokkos::atomic_fetch_inc(progress + tiles); };
    if constexpr (std::same_as<Team, Alone>) {
      draw(turn);
    } else {
      Kokkos::single(Kokkos::PerTeam(team), draw, turn);
    }
    const int tile = order[turn % tiles];
    const int pass = turn / tiles;
    share_indices(team, 0, Turns::most_neighbours + 1, [&](int place) {
      const bool is_own = place == Turns::most_neighbours;
      const int other = is_own ? tile : neighbours[(Index{tile} * Turns::most_neighbours) + place];
      if (other == tile && !is_own) return;
      const int needed = pass + (colours[other] < colours[tile] ? 1 : 0);
      while (load_shared(progress + other) < needed) {
        KOKKOS_IF_ON_HOST((std::this_thread::yield();))
      }
      Kokkos::memory_fence();
    });
    visit.run(team, tile, scratch);
    share_indices(team, 0, 1, [&](int /*first*/) {
      Kokkos::memory_fence();
      store_shared(progress + tile, pass + 1);
    });
  }
};

}  // namespace

Index device_tile_bytes() {
  return Kokkos::TeamPolicy<Device>::scratch_size_max(0) - scratch_alignment;
}

template <class T>
void TileSweeps<T>::launch(const Site& site, const Turns& turns, Index passes) const {
  int words = site.on_host() ? 4 * most_tile_rows : device_tile_bytes() / sizeof(float);
  int* progress = turns.progress.get();
  const TakeTurn<T> kernel{
      {*this, words}, turns.order.get(), turns.colours.get(), turns.neighbours.get(), progress};
  const Index most_passes = std::max(1, (1 << 24) / blocks.blocks);
  for (Index left = passes; left > 0; left -= most_passes) {
    site.each(
        "millrace::no_progress", blocks.blocks + 1,
        KOKKOS_LAMBDA(Index tile) { progress[tile] = 0; });
    over_teams(site, "millrace::sweep_tiles", std::min(left, most_passes) * blocks.blocks, kernel,
               words * sizeof(float));
  }
}

template struct TileSweeps<float>;
template struct TileSweeps<double>;

}  // namespace millrace::sparse::detail
