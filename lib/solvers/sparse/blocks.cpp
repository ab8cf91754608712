#include "solvers/sparse/blocks.hpp"

#include "runtime/host/cores.hpp"

namespace millrace::sparse::detail {
namespace {

constexpr int tile_warps = 8;
/// The most positions that `PackedEntries` can name.
constexpr int most_tile_rows = PackedEntries::column_bits + 1;

/// Shares the slices of `span` among the team, and waits for all.
template <class Team, class Body>
KOKKOS_FORCEINLINE_FUNCTION void share_slices(const Team& team, const Span& span,
                                              const Body& body) {
  if (span.empty()) return;
  if constexpr (std::same_as<Team, Alone>) {
    for (int slice = span.first_slice(); slice < span.end_slice(); ++slice) body(slice);
  } else {
    Kokkos::parallel_for(Kokkos::TeamThreadRange(team, span.first_slice(), span.end_slice()), body);
    team.team_barrier();
  }
}

template <class Team, class Body>
KOKKOS_FORCEINLINE_FUNCTION void share_indices(const Team& team, int begin, int end,
                                               const Body& body) {
  if constexpr (std::same_as<Team, Alone>) {
    for (int i = begin; i < end; ++i) body(i);
  } else {
    Kokkos::parallel_for(Kokkos::TeamVectorRange(team, begin, end), body);
  }
}

template <class T>
struct SweepInPlace : BlockKernels<T> {
  Index first;
  Index count;

  [[nodiscard]] KOKKOS_FUNCTION Span segments(int block, int colour, int colours = 1) const {
    const int* start = this->starts + (Index{block} * this->course.colours) + colour;
    return {start[0], start[colours]};
  }

  template <class Team>
  KOKKOS_FUNCTION void run(const Team& team, int block, void* /*scratch*/ = nullptr) const {
    T* shared = this->x;
    Index stage = first;
    for (Index left = count; left > 0; --left) {
      const Span span = segments(block, this->course.colour(stage));
      share_slices(team, span, [&](int slice) {
        this->system.relax(
            team, slice, span, [=](int at) { return load_shared(shared + at); },
            [=](int at, T value) { store_shared(shared + at, value); });
      });
      if (++stage == this->course.stages()) stage = 0;
    }
  }
};

template <class T>
struct SweepTile : SweepInPlace<T> {
  using SweepInPlace<T>::system;

  const std::uint32_t* packed;
  bool is_jacobi;
  T unit;
  int scratch_words;

  /// A tile's arrays, indexed from its first slice. With D as the divisor, an update is
  /// e = keep e + omega r / D - (packed entries) e.
  struct Local {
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

  template <class Team>
  KOKKOS_FUNCTION void run(const Team& team, int block, void* scratch) const {
    const Span span = this->segments(block, 0, this->course.colours);
    if (span.empty()) return;
    const int size = span.slices() * lanes;
    const int vectors = 2 + (is_jacobi ? 1 : 0) + (system.divisor != nullptr ? 1 : 0);
    if (size > most_tile_rows || size * vectors > scratch_words) {
      return SweepInPlace<T>::run(team, block);
    }
    auto* words = static_cast<float*>(scratch);
    Local local{.span = span,
                .base = span.first_slice() * lanes,
                .e = words,
                .next_e = words + (is_jacobi ? 2 * size : 0),
                .r = words + size,
                .keep = system.divisor != nullptr ? words + ((vectors - 1) * size) : nullptr,
                .cache = static_cast<std::uint32_t*>(scratch) + (vectors * size),
                .first_slot = Slice::slot_of(system.offsets[span.first_slice()]),
                .cached = 0};
    if constexpr (!std::same_as<Team, Alone>) {
      const Index slots = Slice::slot_of(system.offsets[span.end_slice()]) - local.first_slot;
      local.cached = Kokkos::min<Index>(slots, scratch_words - (vectors * size));
      const std::uint32_t* from = packed + local.first_slot;
      share_indices(team, 0, local.cached, [&](int slot) { local.cache[slot] = from[slot]; });
    }
    share_indices(team, 0, size, [&](int at) { local.e[at] = local.next_e[at] = 0; });
    take_residual(team, local);
    for (int left = this->count, stage = 0; left > 0; --left) {
      take_stage(team, local, this->segments(block, this->course.colour(stage)));
      Kokkos::kokkos_swap(local.e, local.next_e);
      if (++stage == this->course.stages()) stage = 0;
    }
    share_indices(team, span.begin, span.end, [&](int at) {
      store_shared(this->x + at, load_shared(this->x + at) + (unit * local.e[at - local.base]));
    });
  }

  template <class Team>
  KOKKOS_FORCEINLINE_FUNCTION void take_residual(const Team& team, const Local& local) const {
    T* shared = this->x;
    const T scale = system.omega / unit;
    const auto read = [=](int at) { return load_shared(shared + at); };
    share_slices(team, local.span, [&](int number) {
      const Slice slice(system.offsets, number);
      sum_rows<T>(team, slice, local.span.low(number), local.span.high(number),
                  system.entries.from(slice.first_slot), read, [&](int lane, T sum) {
                    const int at = (number * lanes) + lane;
                    const T diagonal = system.diagonal[at];
                    const T by = local.keep != nullptr ? system.divisor[at] : diagonal;
                    const T residual = system.b[at] - sum - (diagonal * read(at));
                    local.r[at - local.base] = static_cast<float>(residual / by * scale);
                    if (local.keep == nullptr) return;
                    local.keep[at - local.base] =
                        static_cast<float>(1 - (system.omega * diagonal / by));
                  });
    });
  }

  template <class Team>
  KOKKOS_FORCEINLINE_FUNCTION void take_stage(const Team& team, const Local& local,
                                              const Span& span) const {
    const auto usual_keep = static_cast<float>(1 - system.omega);
    const float* e = local.e;
    share_slices(team, span, [&](int number) {
      const Slice slice(system.offsets, number);
      const Index slot = slice.first_slot - local.first_slot;
      const bool is_cached = slot + (slice.width * lanes) <= local.cached;
      const PackedEntries entries{is_cached ? local.cache + slot : packed + slice.first_slot};
      sum_rows<float>(
          team, slice, span.low(number), span.high(number), entries, [=](int at) { return e[at]; },
          [&](int lane, float sum) {
            const int at = (number * lanes) + lane - local.base;
            const float keep = local.keep != nullptr ? local.keep[at] : usual_keep;
            local.next_e[at] = (keep * e[at]) + (local.r[at] - sum);
          });
    });
  }
};

template <class Kernel, class Space>
struct OverBlocks {
  Kernel kernel;

  KOKKOS_FUNCTION void operator()(
      const typename Kokkos::TeamPolicy<Space>::member_type& team) const {
    void* scratch = team.team_shmem().get_shmem(0);
    if constexpr (std::same_as<Space, Host>) {
      KOKKOS_IF_ON_HOST(
          (kernel.run(Alone{}, team.league_rank(), team.team_scratch(1).get_shmem(0));))
    } else {
      kernel.run(team, team.league_rank(), scratch);
    }
  }
};

template <class Kernel>
void over_blocks(const Site& site, const char* label, const Kernel& kernel, int warps,
                 int scratch_words) {
  site.visit([&]<class Space>(const Space& space) {
    const auto scratch = Kokkos::PerTeam(sizeof(float) * scratch_words);
    const OverBlocks<Kernel, Space> body{kernel};
    if constexpr (std::same_as<Space, Host>) {
      Kokkos::TeamPolicy<Space, Kokkos::Schedule<Kokkos::Dynamic>> policy(space, kernel.blocks, 1);
      Kokkos::parallel_for(label, policy.set_chunk_size(1).set_scratch_size(1, scratch), body);
    } else {
      Kokkos::TeamPolicy<Space, Kokkos::LaunchBounds<tile_warps * lanes, 5>> policy(
          space, kernel.blocks, warps, lanes);
      Kokkos::parallel_for(label, policy.set_scratch_size(0, scratch), body);
    }
  });
}

}  // namespace

Index tile_bytes(const Site& site) {
  return site.on_host() ? millrace::detail::own_cache_bytes() / 4
                        : Kokkos::TeamPolicy<Device>::scratch_size_max(0);
}

template <class T>
void BlockKernels<T>::in_place(const Site& site, Index first, Index count) const {
  over_blocks(site, "millrace::sweep_blocks", SweepInPlace<T>{*this, first, count}, tile_warps, 0);
}

template <class T>
void BlockKernels<T>::in_tiles(const Site& site, const std::uint32_t* packed, bool is_jacobi,
                               T unit, int sweeps) const {
  const int words = site.on_host() ? 4 * most_tile_rows : tile_bytes(site) / sizeof(float);
  const SweepTile<T> kernel{{*this, 0, sweeps * course.stages()}, packed, is_jacobi, unit, words};
  over_blocks(site, "millrace::sweep_tiles", kernel, tile_warps, words);
}

template struct BlockKernels<float>;
template struct BlockKernels<double>;

}  // namespace millrace::sparse::detail
