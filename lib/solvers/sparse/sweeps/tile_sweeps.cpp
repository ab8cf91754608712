// The kernel of asynchronous tiled sweeps, which relaxes each tile in scratch memory.
#include "solvers/sparse/sweeps/tile_sweeps.hpp"

#include <algorithm>
#include <thread>

namespace millrace::sparse::detail {
namespace {

/// The number of columns that `PackedEntries` can address.
constexpr int max_tile_rows = PackedEntries::column_bits + 1;
constexpr Index max_tile_slots = Index{1} << 30U;

/// A tile's arrays in scratch memory, indexed from its first slice of 32 rows. With D as the
/// divisor, an update of the correction e is e = keep e + omega r / D - (packed entries) e.
struct Tile {
  IntInterval range;
  int first_slice;
  Index first_slot;
  /// The tile's part of the slice offsets and colour starts of the `RowPermutation`.
  int* offsets;
  int* starts;
  float* e;
  float* next_e;
  float* r;
  /// It is used only with l1 scaling. Otherwise the factor is 1 - omega for all rows.
  float* keep;
  /// A copy of the tile's first `cached` packed entries.
  std::uint32_t* cache;
  int cached;
};

template <class T>
struct VisitTile {
  TileSweeps<T> sweeps;
  int scratch_words;

  template <class Member>
  KOKKOS_FORCEINLINE_FUNCTION void run(const Member& member, int block, void* scratch) const {
    const PermutedSystem<T>& system = sweeps.blocks.system;
    const int colours = sweeps.blocks.sequence.colours;
    const IntInterval range = sweeps.blocks.segments(block, 0, colours);
    if (range.empty()) return;
    const int size = slice_count(range) * lanes;
    const int base = first_slice(range) * lanes;
    const int tables = slices_up_to(slice_count(range) + colours + 2) * lanes;
    const int vectors = 2 + (sweeps.is_jacobi ? 1 : 0) + (system.divisor != nullptr ? 1 : 0);
    const Index first_slot = slot_of(system.offsets[first_slice(range)]);
    const Index slots = slot_of(system.offsets[end_slice(range)]) - first_slot;
    if (size > max_tile_rows || slots > max_tile_slots ||
        tables + (size * vectors) > scratch_words) {
      return sweeps.blocks.run(member, block);
    }
    float* words = static_cast<float*>(scratch) + tables;
    Tile tile{.range = {range.begin - base, range.end - base},
              .first_slice = first_slice(range),
              .first_slot = first_slot,
              .offsets = static_cast<int*>(scratch),
              .starts = static_cast<int*>(scratch) + slice_count(range) + 1,
              .e = words,
              .next_e = words + (sweeps.is_jacobi ? 2 * size : 0),
              .r = words + size,
              .keep = words + ((vectors - 1) * size),
              .cache = static_cast<std::uint32_t*>(scratch) + tables + (vectors * size),
              .cached = 0};
    if constexpr (!std::same_as<Member, SerialMember>) {
      tile.cached = Kokkos::min<Index>(slots, slot_of(scratch_words - tables - (vectors * size)));
      fill_cache(member, tile);
    }
    for_each_index(member, 0, Kokkos::max(size, colours + 1), [&](int i) {
      if (i <= slice_count(range))
        tile.offsets[i] = system.offsets[tile.first_slice + i] - first_slot;
      if (i <= colours) tile.starts[i] = sweeps.blocks.starts[(Index{block} * colours) + i] - base;
      if (i < size) tile.e[i] = tile.next_e[i] = 0;
    });
    compute_residual(member, tile);
    sweeps.blocks.each_phase([&](int colour) {
      relax_phase(member, tile, {tile.starts[colour], tile.starts[colour + 1]});
      Kokkos::kokkos_swap(tile.e, tile.next_e);
    });
    add_correction(member, tile);
  }

  template <class Member>
  KOKKOS_FORCEINLINE_FUNCTION void add_correction(const Member& member, const Tile& tile) const {
    const T factor = sweeps.boost * sweeps.unit;
    T* x = sweeps.blocks.x + (tile.first_slice * lanes);
    copy_in_batches(
        member, tile.range, [&](int at) { return x[at]; },
        [&](int at, T old) { x[at] = old + (factor * tile.e[at]); });
    if constexpr (!std::same_as<Member, SerialMember>) member.team.team_barrier();
  }

  template <class Member>
  KOKKOS_FORCEINLINE_FUNCTION void fill_cache(const Member& member, const Tile& tile) const {
    struct alignas(scratch_alignment) Wide {
      Kokkos::Array<std::uint32_t, scratch_alignment / 4> words;
    };
    const auto* from = reinterpret_cast<const Wide*>(sweeps.packed + tile.first_slot);
    auto* to = reinterpret_cast<Wide*>(tile.cache);
    copy_in_batches(
        member, {0, tile.cached / (scratch_alignment / 4)}, [=](int i) { return from[i]; },
        [=](int i, const Wide& wide) { to[i] = wide; });
  }

  template <class Member>
  KOKKOS_FORCEINLINE_FUNCTION void compute_residual(const Member& member, const Tile& tile) const {
    const PermutedSystem<T>& system = sweeps.blocks.system;
    const T* x = sweeps.blocks.x;
    const auto read = [=](int at) { return x[at]; };
    const T scale = system.omega / sweeps.unit;
    for_each_slice(member, tile.range, [&](int number) {
      const Slice slice(tile.offsets, number);
      const auto start = [&](int lane) {
        return system.row(((tile.first_slice + number) * lanes) + lane, read);
      };
      const auto finish = [&](int lane, const typename PermutedSystem<T>::Row& own, T sum) {
        const int at = (number * lanes) + lane;
        tile.r[at] =
            static_cast<float>((own.b - sum - (own.diagonal * own.x)) / own.divisor * scale);
        if (system.divisor == nullptr) return;
        tile.keep[at] = static_cast<float>(1 - (system.omega * own.diagonal / own.divisor));
      };
      sum_rows<T>(member, slice, first_lane(tile.range, number), end_lane(tile.range, number),
                  system.entries.from(tile.first_slot + slice.first_slot), read, start, finish);
    });
  }

  template <class Member>
  KOKKOS_FORCEINLINE_FUNCTION void relax_phase(const Member& member, const Tile& tile,
                                               const IntInterval& range) const {
    const auto usual_keep = static_cast<float>(1 - sweeps.blocks.system.omega);
    const bool has_keep = sweeps.blocks.system.divisor != nullptr;
    const float* e = tile.e;
    for_each_slice(member, range, [&](int number) {
      const Slice slice(tile.offsets, number);
      const int first = number * lanes;
      const auto take = [&](const std::uint32_t* words) {
        sum_rows<float>(
            member, slice, first_lane(range, number), end_lane(range, number),
            PackedEntries{words + slice.first_slot}, [=](int at) { return e[at]; },
            [&](int lane) {
              return ((has_keep ? tile.keep[first + lane] : usual_keep) * e[first + lane]) +
                     tile.r[first + lane];
            },
            [&](int lane, float rest, float sum) { tile.next_e[first + lane] = rest - sum; });
      };
      // With two calls, the compiler knows in each whether it reads shared or global memory.
      if (!std::same_as<Member, SerialMember> &&
          slice.first_slot + (slice.width * lanes) <= tile.cached) {
        take(tile.cache);
      } else {
        take(sweeps.packed + tile.first_slot);
      }
    });
  }
};

/// A team draws a ticket for its tile when it starts, and waits only for lower tickets. Their teams
/// have already started, so there is no deadlock in whatever order the teams are scheduled.
template <class T>
struct VisitInOrder {
  VisitTile<T> visit;
  const int* order;
  const int* colours;
  const int* neighbours;
  int* progress;

  template <class Member>
  KOKKOS_FUNCTION void run(const Member& member, int /*number*/, void* scratch) const {
    const int tiles = visit.sweeps.blocks.blocks;
    int ticket = 0;
    const auto draw = [&](int& own) { own = Kokkos::atomic_fetch_inc(progress + tiles); };
    if constexpr (std::same_as<Member, SerialMember>) {
      draw(ticket);
    } else {
      Kokkos::single(Kokkos::PerTeam(member.team), draw, ticket);
    }
    const int tile = order[ticket % tiles];
    const int pass = ticket / tiles;
    for_each_index(member, 0, TileDependencies::max_neighbours + 1, [&](int place) {
      const bool is_own = place == TileDependencies::max_neighbours;
      const int other =
          is_own ? tile : neighbours[(Index{tile} * TileDependencies::max_neighbours) + place];
      if (other == tile && !is_own) return;
      const int needed = pass + (colours[other] < colours[tile] ? 1 : 0);
      while (load_relaxed(progress + other) < needed) {
        KOKKOS_IF_ON_HOST((std::this_thread::yield();))
      }
      Kokkos::memory_fence();
    });
    visit.run(member, tile, scratch);
    for_each_index(member, 0, 1, [&](int /*first*/) {
      Kokkos::memory_fence();
      store_relaxed(progress + tile, pass + 1);
    });
  }
};

}  // namespace

Index device_tile_bytes() {
  // Four teams must fit on a multiprocessor, but from Kokkos 5.2 on one may ask for all its memory.
  constexpr Index most = 40'936;
  return std::min<Index>(Kokkos::TeamPolicy<DeviceExec>::scratch_size_max(0), most) -
         scratch_alignment;
}

template <class T>
void TileSweeps<T>::launch(const HostOrDevice& where, const TileDependencies& dependencies,
                           Index passes) const {
  int words = where.on_host() ? 4 * max_tile_rows : device_tile_bytes() / sizeof(float);
  int* progress = dependencies.progress.get();
  const VisitInOrder<T> kernel{{*this, words},
                               dependencies.order.get(),
                               dependencies.colours.get(),
                               dependencies.neighbours.get(),
                               progress};
  const Index max_passes = std::max(1, (1 << 24) / blocks.blocks);
  for (Index left = passes; left > 0; left -= max_passes) {
    where.each(
        "millrace::no_progress", blocks.blocks + 1,
        KOKKOS_LAMBDA(Index tile) { progress[tile] = 0; });
    launch_teams(where, "millrace::sweep_tiles", std::min(left, max_passes) * blocks.blocks, kernel,
                 words * sizeof(float));
  }
}

template struct TileSweeps<float>;
template struct TileSweeps<double>;

}  // namespace millrace::sparse::detail
