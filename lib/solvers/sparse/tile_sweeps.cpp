#include "solvers/sparse/tile_sweeps.hpp"

#include <algorithm>
#include <thread>

namespace millrace::sparse::detail {
namespace {

/// The most positions that `PackedEntries` can name.
constexpr int most_tile_rows = PackedEntries::column_bits + 1;
constexpr Index most_tile_slots = Index{1} << 30U;

/// A tile's arrays in fast memory. Positions, slices and slots count from its first slice. With D
/// as the divisor, an update is e = keep e + omega r / D - (packed entries) e.
struct Tile {
  Span span;
  int first_slice;
  Index first_slot;
  /// Those of the layout.
  int* offsets;
  int* starts;
  float* e;
  float* next_e;
  float* r;
  /// Only with l1 scaling. Otherwise it is 1 - omega.
  float* keep;
  /// A copy of the first `cached` slots.
  std::uint32_t* cache;
  int cached;
};

template <class T>
struct VisitTile {
  TileSweeps<T> job;
  int scratch_words;

  template <class Who>
  KOKKOS_FORCEINLINE_FUNCTION void run(const Who& who, int block, void* scratch) const {
    const System<T>& system = job.blocks.system;
    const int colours = job.blocks.course.colours;
    const Span span = job.blocks.segments(block, 0, colours);
    if (span.empty()) return;
    const int size = span.slices() * lanes;
    const int base = span.first_slice() * lanes;
    const int tables = slices_up_to(span.slices() + colours + 2) * lanes;
    const int vectors = 2 + (job.is_jacobi ? 1 : 0) + (system.divisor != nullptr ? 1 : 0);
    const Index first_slot = slot_of(system.offsets[span.first_slice()]);
    const Index slots = slot_of(system.offsets[span.end_slice()]) - first_slot;
    if (size > most_tile_rows || slots > most_tile_slots ||
        tables + (size * vectors) > scratch_words) {
      return job.blocks.run(who, block);
    }
    float* words = static_cast<float*>(scratch) + tables;
    Tile tile{.span = {span.begin - base, span.end - base},
              .first_slice = span.first_slice(),
              .first_slot = first_slot,
              .offsets = static_cast<int*>(scratch),
              .starts = static_cast<int*>(scratch) + span.slices() + 1,
              .e = words,
              .next_e = words + (job.is_jacobi ? 2 * size : 0),
              .r = words + size,
              .keep = words + ((vectors - 1) * size),
              .cache = static_cast<std::uint32_t*>(scratch) + tables + (vectors * size),
              .cached = 0};
    if constexpr (!std::same_as<Who, Alone>) {
      tile.cached = Kokkos::min<Index>(slots, slot_of(scratch_words - tables - (vectors * size)));
      fill_cache(who, tile);
    }
    share_indices(who, 0, Kokkos::max(size, colours + 1), [&](int i) {
      if (i <= span.slices()) tile.offsets[i] = system.offsets[tile.first_slice + i] - first_slot;
      if (i <= colours) tile.starts[i] = job.blocks.starts[(Index{block} * colours) + i] - base;
      if (i < size) tile.e[i] = tile.next_e[i] = 0;
    });
    take_residual(who, tile);
    job.blocks.each_stage([&](int colour) {
      take_stage(who, tile, {tile.starts[colour], tile.starts[colour + 1]});
      Kokkos::kokkos_swap(tile.e, tile.next_e);
    });
    add_correction(who, tile);
  }

  template <class Who>
  KOKKOS_FORCEINLINE_FUNCTION void add_correction(const Who& who, const Tile& tile) const {
    const T factor = job.boost * job.unit;
    T* x = job.blocks.x + (tile.first_slice * lanes);
    share_in_batches(
        who, tile.span, [&](int at) { return x[at]; },
        [&](int at, T old) { x[at] = old + (factor * tile.e[at]); });
    if constexpr (!std::same_as<Who, Alone>) who.team.team_barrier();
  }

  template <class Who>
  KOKKOS_FORCEINLINE_FUNCTION void fill_cache(const Who& who, const Tile& tile) const {
    struct alignas(scratch_alignment) Wide {
      Kokkos::Array<std::uint32_t, scratch_alignment / 4> words;
    };
    const auto* from = reinterpret_cast<const Wide*>(job.packed + tile.first_slot);
    auto* to = reinterpret_cast<Wide*>(tile.cache);
    share_in_batches(
        who, {0, tile.cached / (scratch_alignment / 4)}, [=](int i) { return from[i]; },
        [=](int i, const Wide& wide) { to[i] = wide; });
  }

  template <class Who>
  KOKKOS_FORCEINLINE_FUNCTION void take_residual(const Who& who, const Tile& tile) const {
    const System<T>& system = job.blocks.system;
    const T* x = job.blocks.x;
    const auto read = [=](int at) { return x[at]; };
    const T scale = system.omega / job.unit;
    share_slices(who, tile.span, [&](int number) {
      const Slice slice(tile.offsets, number);
      const auto start = [&](int lane) {
        return system.row(((tile.first_slice + number) * lanes) + lane, read);
      };
      const auto finish = [&](int lane, const typename System<T>::Row& own, T sum) {
        const int at = (number * lanes) + lane;
        tile.r[at] =
            static_cast<float>((own.b - sum - (own.diagonal * own.x)) / own.divisor * scale);
        if (system.divisor == nullptr) return;
        tile.keep[at] = static_cast<float>(1 - (system.omega * own.diagonal / own.divisor));
      };
      sum_rows<T>(who, slice, tile.span.low(number), tile.span.high(number),
                  system.entries.from(tile.first_slot + slice.first_slot), read, start, finish);
    });
  }

  template <class Who>
  KOKKOS_FORCEINLINE_FUNCTION void take_stage(const Who& who, const Tile& tile,
                                              const Span& span) const {
    const auto usual_keep = static_cast<float>(1 - job.blocks.system.omega);
    const bool has_keep = job.blocks.system.divisor != nullptr;
    const float* e = tile.e;
    share_slices(who, span, [&](int number) {
      const Slice slice(tile.offsets, number);
      const int first = number * lanes;
      const auto take = [&](const std::uint32_t* words) {
        sum_rows<float>(
            who, slice, span.low(number), span.high(number),
            PackedEntries{words + slice.first_slot}, [=](int at) { return e[at]; },
            [&](int lane) {
              return ((has_keep ? tile.keep[first + lane] : usual_keep) * e[first + lane]) +
                     tile.r[first + lane];
            },
            [&](int lane, float rest, float sum) { tile.next_e[first + lane] = rest - sum; });
      };
      // As two calls, each knows which memory it reads.
      if (!std::same_as<Who, Alone> && slice.first_slot + (slice.width * lanes) <= tile.cached) {
        take(tile.cache);
      } else {
        take(job.packed + tile.first_slot);
      }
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

  template <class Who>
  KOKKOS_FUNCTION void run(const Who& who, int /*number*/, void* scratch) const {
    const int tiles = visit.job.blocks.blocks;
    int turn = 0;
    const auto draw = [&](int& own) { own = Kokkos::atomic_fetch_inc(progress + tiles); };
    if constexpr (std::same_as<Who, Alone>) {
      draw(turn);
    } else {
      Kokkos::single(Kokkos::PerTeam(who.team), draw, turn);
    }
    const int tile = order[turn % tiles];
    const int pass = turn / tiles;
    share_indices(who, 0, Turns::most_neighbours + 1, [&](int place) {
      const bool is_own = place == Turns::most_neighbours;
      const int other = is_own ? tile : neighbours[(Index{tile} * Turns::most_neighbours) + place];
      if (other == tile && !is_own) return;
      const int needed = pass + (colours[other] < colours[tile] ? 1 : 0);
      while (load_shared(progress + other) < needed) {
        KOKKOS_IF_ON_HOST((std::this_thread::yield();))
      }
      Kokkos::memory_fence();
    });
    visit.run(who, tile, scratch);
    share_indices(who, 0, 1, [&](int /*first*/) {
      Kokkos::memory_fence();
      store_shared(progress + tile, pass + 1);
    });
  }
};

}  // namespace

Index device_tile_bytes() {
  // Four teams must share a multiprocessor. From Kokkos 5.2 on, one team may ask for all its
  // memory.
  constexpr Index most = 40'936;
  return std::min<Index>(Kokkos::TeamPolicy<Device>::scratch_size_max(0), most) - scratch_alignment;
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
