#pragma once

/// \file
/// Time tiles on a CPU.
///
/// A tile streams along z. Its planes pass through two rings in the cache, which hold the even and
/// the odd levels: each level trails the one before by the radius, and overwrites the one before
/// that. Only the first read and the last write reach memory.
///
/// Red-black levels are in place. There the rings hold the even and the odd cells of each row, so
/// that those of one colour lie side by side and fill a vector.

#include <algorithm>
#include <millrace/solvers/grid/detail/host_prefetch.hpp>
#include <millrace/solvers/grid/detail/stencil.hpp>
#include <vector>

// clang takes MILLRACE_INDEPENDENT as a demand to vectorise, which not every stencil allows.
#ifdef __clang__
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wpass-failed"
#endif

namespace millrace::detail::grid {

/// One thread's run of tiles.
template <class S>
class HostTiles {
  using T = typename S::T;
  static constexpr int line = 64 / sizeof(T);
  static constexpr int step = S::has_colours ? 2 : 1;

 public:
  HostTiles(const S& stencil, const Pass& pass, const Rings& rings, int worker)
      : stencil_(&stencil),
        pass_(pass),
        rings_(rings),
        ring_(static_cast<T*>(rings.data) + (Index{2} * worker * rings.planes * rings.plane)) {}

  void run(int number) {
    const Domain& domain = pass_.domain;
    own_ = pass_.tiling.own(number);
    if (is_empty(own_)) return;
    for (int a = 0; a < 3; ++a) {
      live_[a] = domain[a].live(own_[a], pass_.tiling.overlap[a]);
      held_[a] = live_[a].grown(domain[a].reach);
    }
    list_places(0, planes_, rings_.planes, 2 * rings_.plane);
    list_places(1, rows_, held_.y.size(), rings_.pitch);
    list_runs(live_.x, live_runs_);
    list_runs(held_.x, held_runs_);
    regular_ = live_.y.grown(-S::reach_y).within(domain.y.unknowns());

    share_ = (held_.x.size() + (pass_.levels * line) - 1) / (pass_.levels * line) * line;

    const int last = own_.z.end + (pass_.levels * S::reach_z);
    for (int front = held_.z.begin; front < last; front += rings_.batch) {
      const IntInterval batch{front, front + rings_.batch};
      for (int z = front; z < std::min(batch.end, held_.z.end); ++z) load(z);
      for (int level = 1; level <= pass_.levels; ++level) advance(*stencil_, level, batch);
    }
  }

 private:
  /// Where a plane or a row lies in a ring.
  struct Place {
    Index offset;
    /// From the even ring to the odd one. It is 0 for cells that keep their values.
    Index odd;
    /// The index in the field.
    int source;
  };

  /// Cells along x that are side by side in the field too.
  struct Run {
    IntInterval xs;
    int source;
  };

  /// A row of a level to make. It also stands for the regular rows after it, of the same parity if
  /// there are colours.
  struct Strip {
    /// The rows that it reads, by their offsets along z and y.
    const T* around[(2 * S::reach_z) + 1][(2 * S::reach_y) + 1];  // NOLINT(*-avoid-c-arrays)
    /// With colours, the neighbours along x.
    const T* before;
    T* out;
    Index out_pitch;
    /// The indices of its first cell in the field.
    PerAxis<Index> first;
    Index count;
    /// The planes to prefetch.
    int next_in;
    int next_out;
  };

  struct Fetch {
    const Strip* strip;
    Index x;

    KOKKOS_FORCEINLINE_FUNCTION T operator()(int dz, int dy, int dx) const {
      if (S::has_colours && dx != 0) return strip->before[dx < 0 ? x : x + 1];
      return strip->around[S::reach_z + dz][S::reach_y + dy][x + dx];
    }
  };

  void list_places(int a, std::vector<Place>& places, int slots, Index stride) const {
    const Axis& axis = pass_.domain[a];
    places.clear();
    for (int i = held_[a].begin; i < held_[a].end; ++i) {
      const int source = axis.source(i);
      const int local = axis.wraps() ? i : source;
      places.push_back({.offset = (local - held_[a].begin) % slots * stride,
                        .odd = live_[a].contains(local) ? rings_.plane : 0,
                        .source = source});
    }
  }

  void list_runs(IntInterval xs, std::vector<Run>& runs) const {
    const Axis& axis = pass_.domain.x;
    runs.clear();
    for (int x = xs.begin; x < xs.end; x = runs.back().xs.end) {
      const int source = axis.wraps() ? axis.source(x) : x;
      const int room = axis.wraps() ? axis.unknowns().end - source : xs.size();
      runs.push_back({{x, std::min(xs.end, x + room)}, source});
    }
  }

  /// A level's first live cell in a row, which starts a cache line.
  [[nodiscard]] T* row(int level, const Place& plane, const Place& in_plane) const {
    const Index odd = !S::has_colours && level % 2 != 0 ? (plane.odd & in_plane.odd) : 0;
    return ring_ + plane.offset + in_plane.offset + odd + ((S::reach_x + line - 1) / line * line);
  }

  /// From there to cell `x`.
  [[nodiscard]] Index offset_of(int x) const {
    const int local = x - live_.x.begin;
    // NOLINTNEXTLINE(*-signed-bitwise): it rounds down, as a division would not.
    return S::has_colours ? (local >> 1) + ((local & 1) * rings_.plane) : local;
  }

  void reflect(T* cells) const {
    const Axis& axis = pass_.domain.x;
    for (int d = 1; d <= S::reach_x; ++d) {
      for (const int x : {live_.x.begin - d, live_.x.end - 1 + d}) {
        if (!axis.unknowns().contains(x)) cells[offset_of(x)] = cells[offset_of(axis.source(x))];
      }
    }
  }

  MILLRACE_ROW_LOOP void load(int z) const {
    const Place& plane = planes_[z - held_.z.begin];
    if (plane.source != z && !pass_.domain.z.wraps()) return;  // Its mirror image stands in.
    for (const Place& in_plane : rows_) {
      const T* const from = pass_.in.row<T>(plane.source, in_plane.source);
      T* const cells = row(0, plane, in_plane);
      for (const Run& run : held_runs_) {
        T* const first = cells + offset_of(run.xs.begin);
        if constexpr (S::has_colours) {
          split(from + run.source, run.xs.size(), first, cells + offset_of(run.xs.begin + 1));
        } else {
          std::copy_n(from + run.source, run.xs.size(), first);
        }
      }
      if (pass_.domain.x.reflects()) reflect(cells);
      T* const odd = row(1, plane, in_plane);
      for (int d = 1; d <= S::reach_x && !S::has_colours; ++d) {
        for (const Index x : {-d, live_.x.size() - 1 + d}) odd[x] = cells[x];
      }
    }
  }

  static void split(const T* from, Index count, T* __restrict__ first, T* __restrict__ second) {
    for (Index pair = 0; pair < count / 2; ++pair) {
      first[pair] = from[2 * pair];
      second[pair] = from[(2 * pair) + 1];
    }
    if (count % 2 != 0) first[count / 2] = from[count - 1];
  }

  static void merge(const T* first, const T* second, Index count, T* __restrict__ to) {
    for (Index pair = 0; pair < count / 2; ++pair) {
      to[2 * pair] = first[pair];
      to[(2 * pair) + 1] = second[pair];
    }
    if (count % 2 != 0) to[count - 1] = first[count / 2];
  }

  /// Takes a level through the planes that trail `batch`.
  MILLRACE_ROW_LOOP void advance(const S& __restrict__ stencil, int level,
                                 IntInterval batch) const {
    const IndexingScope scope(Indexing::direct);
    const int trail = level * S::reach_z;
    const int to_come = pass_.levels - level;
    const IntInterval zs = IntInterval{batch.begin - trail, batch.end - trail}
                               .within(own_.z.grown(to_come * S::reach_z))
                               .within(live_.z);
    const IntInterval ys =
        S::rank < 3 ? IntInterval{0, 1} : own_.y.grown(to_come * S::reach_y).within(live_.y);
    const int start = held_.x.begin + ((level - 1) * share_);
    const IntInterval ahead =
        IntInterval{start, start + share_}.within(held_.x).within(pass_.domain.x.all());
    const Run all_own{own_.x, own_.x.begin};

    for (int y = ys.begin; y < ys.end;) {
      const int count =
          S::rank == 3 && regular_.contains(y) ? std::min(ys.end, regular_.end) - y : 1;
      for (const Run& run : to_come > 0 ? std::span(live_runs_) : std::span(&all_own, 1)) {
        Strip strips[step][Rings::longest_batch];  // NOLINT(modernize-avoid-c-arrays)
        for (int n = 0; n < std::min(step, count); ++n) {
          for (int z = zs.begin; z < zs.end; ++z)
            strips[n][z - zs.begin] = strip_at(level, z, y + n, run);
        }

        for (int n = 0; n < count; ++n) {
          for (const Strip& strip : std::span(strips[n % step], zs.size())) {
            prefetch(strip, n - (n % step), ahead);
            update(stencil, strip, n - (n % step));
          }
        }
      }
      for (int z = zs.begin; z < zs.end; ++z) finish(level, z, {y, y + count});
      y += count;
    }
  }

  [[nodiscard]] Strip strip_at(int level, int z, int y, const Run& run) const {
    const Place* const plane = &planes_[z - held_.z.begin];
    const Place* const in_plane = &rows_[y - held_.y.begin];
    const int skip = (level - 1 + plane->source + in_plane->source + run.source) % step;
    const int x = run.xs.begin + skip;
    const bool leaves = level == pass_.levels && !S::has_colours;
    Strip strip;
    for (int dz = -S::reach_z; dz <= S::reach_z; ++dz) {
      for (int dy = -S::reach_y; dy <= S::reach_y; ++dy) {
        if (!S::is_box && dz != 0 && dy != 0) continue;
        strip.around[S::reach_z + dz][S::reach_y + dy] =
            row(level - 1, plane[dz], in_plane[dy]) + offset_of(x);
      }
    }
    strip.before = row(level, *plane, *in_plane) + offset_of(x - 1);
    strip.out = leaves ? pass_.out.row<T>(z, y) + x : row(level, *plane, *in_plane) + offset_of(x);
    strip.out_pitch = leaves ? pass_.out.strides.y : rings_.pitch;
    strip.first = {plane->source, in_plane->source, run.source + skip};
    strip.count = (run.xs.size() - skip + step - 1) / step;
    const int front = z + (level * S::reach_z) + rings_.batch;
    strip.next_in = pass_.domain.z.all().within(held_.z).nearest(front);
    strip.next_out = own_.z.nearest(front - (pass_.levels * S::reach_z));
    return strip;
  }

  void update(const S& stencil, const Strip& strip, int n) const {
    const Index shift = Index{n} * rings_.pitch;
    T* const out = strip.out + (n * strip.out_pitch);
    const PerAxis<Index> first = strip.first;
    const Index count = strip.count;
    MILLRACE_INDEPENDENT
    for (Index x = 0; x < count; ++x) {
      out[x] = stencil.next(
          stencil.gather(first.z, first.y + n, first.x + (step * x), Fetch{&strip, shift + x}));
    }
  }

  /// What rows need once their level is made.
  void finish(int level, int z, IntInterval ys) const {
    const bool is_last = level == pass_.levels;
    if (is_last ? !S::has_colours : !pass_.domain.x.reflects()) return;
    for (int y = ys.begin; y < ys.end; ++y) {
      T* const cells = row(level, planes_[z - held_.z.begin], rows_[y - held_.y.begin]);
      if (is_last) {
        merge(cells + offset_of(own_.x.begin), cells + offset_of(own_.x.begin + 1), own_.x.size(),
              pass_.out.row<T>(z, y) + own_.x.begin);
      } else {
        reflect(cells);
      }
    }
  }

  /// Each level asks for its share of the rows that the next batch reads and writes in memory, so
  /// that they arrive while it computes.
  void prefetch(const Strip& strip, int n, IntInterval xs) const {
    const int y = static_cast<int>(strip.first.y) + n;
    prefetch_row<T>(pass_, pass_.in, strip.next_in, y, xs);
    prefetch_cells(pass_.out.row<T>(strip.next_out, own_.y.nearest(y)), xs);
  }

  const S* stencil_;
  Pass pass_;
  Rings rings_;
  T* ring_;
  /// The cells that the tile delivers, those that it updates, and those that it reads.
  Cells own_ = {};
  Cells live_ = {};
  Cells held_ = {};
  /// The rows whose neighbours lie a pitch away.
  IntInterval regular_ = {};
  /// The cells of a row that each level prefetches.
  int share_ = 0;
  std::vector<Place> planes_;
  std::vector<Place> rows_;
  std::vector<Run> live_runs_;
  std::vector<Run> held_runs_;
};

}  // namespace millrace::detail::grid

#ifdef __clang__
#pragma clang diagnostic pop
#endif
