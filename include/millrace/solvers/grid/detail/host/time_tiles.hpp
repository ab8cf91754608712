#pragma once

/// \file
/// Time tiles on a CPU.
///
/// A tile moves along z. Its planes pass through two ring buffers that fit in the cache, one for
/// the even substeps and one for the odd. Each substep lags behind the one before by the radius,
/// and overwrites the one before that. Only the first read and the last write go to main memory.
///
/// Red-black substeps work in place. The two rings then hold the even and the odd cells of each
/// row, so that cells of one colour are contiguous and can be vectorised.

#include <algorithm>
#include <millrace/solvers/grid/detail/host/prefetch.hpp>
#include <millrace/solvers/grid/detail/stencil.hpp>
#include <vector>

namespace millrace::detail::grid {

/// Runs tiles one after another on one thread, in that thread's rings.
template <class S>
class HostTiles {
  using T = typename S::T;
  static constexpr int line = 64 / sizeof(T);
  static constexpr int step = S::has_colours ? 2 : 1;

 public:
  HostTiles(const S& stencil, const KernelArgs& args, const Rings& rings, int worker)
      : stencil_(&stencil),
        args_(args),
        rings_(rings),
        ring_(static_cast<T*>(rings.data) + (Index{2} * worker * rings.planes * rings.plane)) {}

  void run(int number) {
    const Domain& domain = args_.domain;
    own_ = args_.tiling.own(number);
    if (is_empty(own_)) return;
    for (int a = 0; a < 3; ++a) {
      updated_[a] = domain[a].updated(own_[a], args_.tiling.overlap[a]);
      loaded_[a] = updated_[a].grown(domain[a].radius);
    }
    list_places(0, planes_, rings_.planes, 2 * rings_.plane);
    list_places(1, rows_, loaded_.y.size(), rings_.pitch);
    list_runs(updated_.x, updated_runs_);
    list_runs(loaded_.x, loaded_runs_);
    regular_ = updated_.y.grown(-S::radius_y).within(domain.y.unknowns());

    share_ = (loaded_.x.size() + (args_.substeps * line) - 1) / (args_.substeps * line) * line;

    const int last = own_.z.end + (args_.substeps * S::radius_z);
    for (int front = loaded_.z.begin; front < last; front += rings_.batch) {
      const IntInterval batch{front, front + rings_.batch};
      for (int z = front; z < std::min(batch.end, loaded_.z.end); ++z) load(z);
      for (int substep = 1; substep <= args_.substeps; ++substep)
        advance(*stencil_, substep, batch);
    }
  }

 private:
  /// Where a plane or a row lies in a ring.
  struct Place {
    Index offset;
    /// The distance from the even ring to the odd one. It is 0 for cells that keep their values.
    Index odd;
    /// The index in the field.
    int source;
  };

  /// A range of cells along x that is contiguous in the field too, where it starts at `source`.
  struct Run {
    IntInterval xs;
    int source;
  };

  /// The pointers for updating one row in one substep. The rows of `regular_` after it use the same
  /// pointers with an offset, or every second one does if there are colours.
  struct Strip {
    /// The rows that it reads, by their offsets along z and y.
    const T* around[(2 * S::radius_z) + 1][(2 * S::radius_y) + 1];  // NOLINT(*-avoid-c-arrays)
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
      return strip->around[S::radius_z + dz][S::radius_y + dy][x + dx];
    }
  };

  void list_places(int a, std::vector<Place>& places, int slots, Index stride) const {
    const Axis& axis = args_.domain[a];
    places.clear();
    for (int i = loaded_[a].begin; i < loaded_[a].end; ++i) {
      const int source = axis.source(i);
      const int local = axis.wraps() ? i : source;
      places.push_back({.offset = (local - loaded_[a].begin) % slots * stride,
                        .odd = updated_[a].contains(local) ? rings_.plane : 0,
                        .source = source});
    }
  }

  void list_runs(IntInterval xs, std::vector<Run>& runs) const {
    const Axis& axis = args_.domain.x;
    runs.clear();
    for (int x = xs.begin; x < xs.end; x = runs.back().xs.end) {
      const int source = axis.wraps() ? axis.source(x) : x;
      const int room = axis.wraps() ? axis.unknowns().end - source : xs.size();
      runs.push_back({{x, std::min(xs.end, x + room)}, source});
    }
  }

  /// The first updated cell of a row in a substep's ring. It starts a cache line.
  [[nodiscard]] T* row(int substep, const Place& plane, const Place& in_plane) const {
    const Index odd = !S::has_colours && substep % 2 != 0 ? (plane.odd & in_plane.odd) : 0;
    return ring_ + plane.offset + in_plane.offset + odd + ((S::radius_x + line - 1) / line * line);
  }

  /// The distance from the pointer that `row` returns to the cell `x`.
  [[nodiscard]] Index offset_of(int x) const {
    const int local = x - updated_.x.begin;
    // NOLINTNEXTLINE(*-signed-bitwise): it rounds down, as a division would not.
    return S::has_colours ? (local >> 1) + ((local & 1) * rings_.plane) : local;
  }

  void reflect(T* cells) const {
    const Axis& axis = args_.domain.x;
    for (int d = 1; d <= S::radius_x; ++d) {
      for (const int x : {updated_.x.begin - d, updated_.x.end - 1 + d}) {
        if (!axis.unknowns().contains(x)) cells[offset_of(x)] = cells[offset_of(axis.source(x))];
      }
    }
  }

  MILLRACE_ROW_LOOP void load(int z) const {
    const Place& plane = planes_[z - loaded_.z.begin];
    if (plane.source != z && !args_.domain.z.wraps()) return;  // Its mirror image is read instead.
    for (const Place& in_plane : rows_) {
      const T* const from = args_.in.row<T>(plane.source, in_plane.source);
      T* const cells = row(0, plane, in_plane);
      for (const Run& run : loaded_runs_) {
        T* const first = cells + offset_of(run.xs.begin);
        if constexpr (S::has_colours) {
          split(from + run.source, run.xs.size(), first, cells + offset_of(run.xs.begin + 1));
        } else {
          std::copy_n(from + run.source, run.xs.size(), first);
        }
      }
      if (args_.domain.x.reflects()) reflect(cells);
      T* const odd = row(1, plane, in_plane);
      for (int d = 1; d <= S::radius_x && !S::has_colours; ++d) {
        for (const Index x : {-d, updated_.x.size() - 1 + d}) odd[x] = cells[x];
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

  /// Applies one substep to the planes of `batch`, moved back by the substep's lag.
  MILLRACE_ROW_LOOP void advance(const S& __restrict__ stencil, int substep,
                                 IntInterval batch) const {
    const IndexingScope scope(Indexing::direct);
    const int lag = substep * S::radius_z;
    const int remaining = args_.substeps - substep;
    const IntInterval zs = IntInterval{batch.begin - lag, batch.end - lag}
                               .within(own_.z.grown(remaining * S::radius_z))
                               .within(updated_.z);
    const IntInterval ys =
        S::rank < 3 ? IntInterval{0, 1} : own_.y.grown(remaining * S::radius_y).within(updated_.y);
    const int start = loaded_.x.begin + ((substep - 1) * share_);
    const IntInterval ahead =
        IntInterval{start, start + share_}.within(loaded_.x).within(args_.domain.x.all());
    const Run all_own{own_.x, own_.x.begin};

    for (int y = ys.begin; y < ys.end;) {
      const int count =
          S::rank == 3 && regular_.contains(y) ? std::min(ys.end, regular_.end) - y : 1;
      for (const Run& run : remaining > 0 ? std::span(updated_runs_) : std::span(&all_own, 1)) {
        Strip strips[step][Rings::longest_batch];  // NOLINT(modernize-avoid-c-arrays)
        for (int n = 0; n < std::min(step, count); ++n) {
          for (int z = zs.begin; z < zs.end; ++z)
            strips[n][z - zs.begin] = strip_at(substep, z, y + n, run);
        }

        for (int n = 0; n < count; ++n) {
          for (const Strip& strip : std::span(strips[n % step], zs.size())) {
            prefetch(strip, n - (n % step), ahead);
            update(stencil, strip, n - (n % step));
          }
        }
      }
      for (int z = zs.begin; z < zs.end; ++z) finish(substep, z, {y, y + count});
      y += count;
    }
  }

  [[nodiscard]] Strip strip_at(int substep, int z, int y, const Run& run) const {
    const Place* const plane = &planes_[z - loaded_.z.begin];
    const Place* const in_plane = &rows_[y - loaded_.y.begin];
    const int skip = (substep - 1 + plane->source + in_plane->source + run.source) % step;
    const int x = run.xs.begin + skip;
    const bool leaves = substep == args_.substeps && !S::has_colours;
    Strip strip;
    for (int dz = -S::radius_z; dz <= S::radius_z; ++dz) {
      for (int dy = -S::radius_y; dy <= S::radius_y; ++dy) {
        if (!S::is_box && dz != 0 && dy != 0) continue;
        strip.around[S::radius_z + dz][S::radius_y + dy] =
            row(substep - 1, plane[dz], in_plane[dy]) + offset_of(x);
      }
    }
    strip.before = row(substep, *plane, *in_plane) + offset_of(x - 1);
    strip.out =
        leaves ? args_.out.row<T>(z, y) + x : row(substep, *plane, *in_plane) + offset_of(x);
    strip.out_pitch = leaves ? args_.out.strides.y : rings_.pitch;
    strip.first = {plane->source, in_plane->source, run.source + skip};
    strip.count = (run.xs.size() - skip + step - 1) / step;
    const int front = z + (substep * S::radius_z) + rings_.batch;
    strip.next_in = args_.domain.z.all().within(loaded_.z).nearest(front);
    strip.next_out = own_.z.nearest(front - (args_.substeps * S::radius_z));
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

  /// After a substep, refills reflecting borders along x. After the last red-black substep,
  /// interleaves the two colours into the output.
  void finish(int substep, int z, IntInterval ys) const {
    const bool is_last = substep == args_.substeps;
    if (is_last ? !S::has_colours : !args_.domain.x.reflects()) return;
    for (int y = ys.begin; y < ys.end; ++y) {
      T* const cells = row(substep, planes_[z - loaded_.z.begin], rows_[y - loaded_.y.begin]);
      if (is_last) {
        merge(cells + offset_of(own_.x.begin), cells + offset_of(own_.x.begin + 1), own_.x.size(),
              args_.out.row<T>(z, y) + own_.x.begin);
      } else {
        reflect(cells);
      }
    }
  }

  /// Each substep prefetches its share of the rows that the next batch reads and writes in main
  /// memory, so that they arrive during the computation.
  void prefetch(const Strip& strip, int n, IntInterval xs) const {
    const int y = static_cast<int>(strip.first.y) + n;
    prefetch_row<T>(args_, args_.in, strip.next_in, y, xs);
    prefetch_cells(args_.out.row<T>(strip.next_out, own_.y.nearest(y)), xs);
  }

  const S* stencil_;
  KernelArgs args_;
  Rings rings_;
  T* ring_;
  /// The cells that the tile stores, those that it updates, and those that it reads.
  Box3D own_ = {};
  Box3D updated_ = {};
  Box3D loaded_ = {};
  /// The rows whose neighbours along y lie exactly one pitch away in the ring.
  IntInterval regular_ = {};
  /// The number of cells in a row that each substep prefetches.
  int share_ = 0;
  std::vector<Place> planes_;
  std::vector<Place> rows_;
  std::vector<Run> updated_runs_;
  std::vector<Run> loaded_runs_;
};

}  // namespace millrace::detail::grid
