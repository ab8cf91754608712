#pragma once

/// \file
/// A time tile in the registers of a block of CUDA threads.
///
/// A block streams along z. Each thread keeps its patch of the latest planes of every level, and
/// gets its neighbours' cells by shuffles along x, and through shared memory along y. The cells at
/// the rim of a block go wrong, by the radius with each level, and are not stored.

#ifdef __CUDACC__
#include <cuda_pipeline_primitives.h>
#endif
#include <cuda_runtime.h>
#include <device_launch_parameters.h>

#include <millrace/solvers/grid/detail/cuda_patch.hpp>
#include <millrace/solvers/grid/detail/stencil.hpp>

// NOLINTBEGIN(modernize-avoid-c-arrays): they are registers.
namespace millrace::detail::grid {

/// What a block must look out for. Each kind has its own code, as the first is the fastest.
enum class Rim : std::uint8_t {
  none,
  /// Cells that keep their values, indices that wrap, and levels that a short pass leaves idle.
  walls,
  /// Reflecting borders too.
  mirrors,
};

template <class S>
struct CudaShape {
  using T = typename S::T;
  static constexpr int levels = patch_for<S>().levels;
  static constexpr int columns = patch_for<S>().columns;
  static constexpr int rows = patch_for<S>().rows;
  static constexpr int warps = patch_for<S>().warps;
  static constexpr int blocks = patch_for<S>().blocks;
  static constexpr int stages = patch_for<S>().stages;
  static constexpr int chains = patch_for<S>().chains;
  static constexpr int width = 32 * columns;

  static_assert(columns >= S::reach_x && rows >= S::reach_y && levels % chains == 0);
  static_assert(!S::has_colours ||
                (chains == 1 && columns % 2 == 0 && (warps == 1 || rows % 2 == 0)));

  /// By how many planes a level's output trails the loads.
  __device__ static constexpr int lag(int level) {
    return ((level + 1) * S::reach_z) + (level * chains / levels);
  }

  struct alignas(columns * sizeof(T) % 16 == 0 ? 16 : sizeof(T)) Piece {
    T cell[columns];
  };

  /// The warps that this block was launched with.
  __device__ __forceinline__ static int launched() { return warps > 1 ? blockDim.y : 1; }

  /// One warp's part of a block's shared memory.
  struct Shared {
    /// Rows arrive and leave here, so that the warp's loads and stores are contiguous.
    Piece stage[stages][rows][32];
    /// Its first and last rows, for even and odd planes.
    Piece edge[2][S::reach_y > 0 ? levels : 1][S::reach_y > 0 ? 2 * S::reach_y : 1]
              [S::reach_y > 0 ? 32 : 1];
  };
};

template <class S, Rim Kind>
class CudaTile {
  using T = typename S::T;
  using Form = CudaShape<S>;
  using Piece = typename Form::Piece;
  static constexpr int rz = S::reach_z;
  static constexpr int ry = S::reach_y;
  static constexpr int rx = S::reach_x;
  static constexpr int columns = Form::columns;
  static constexpr int rows = Form::rows;
  static constexpr int newest = 2 * rz;
  /// After so many planes, all registers are back in their roles, and so are the colours.
  static constexpr int period = S::has_colours && rz > 0 ? 2 : newest + 1;

 public:
  /// `corner` is the first cell that the block holds.
  __device__ __forceinline__ CudaTile(const S& stencil, const Pass& pass,
                                      typename Form::Shared* shared, const Cells& own,
                                      const Cells& live, const PerAxis<int>& corner)
      : stencil_(stencil),
        pass_(pass),
        shared_(shared),
        own_(own),
        live_(live),
        first_y_(corner.y + (warp() * rows)),
        first_x_(corner.x),
        first_z_(corner.z) {
    const Domain& domain = pass.domain;
#pragma unroll
    for (int v = 0; v < columns; ++v) {
      read_x_[v] = inside(domain.x, first_x_ + (32 * v) + lane(), domain.x.all());
      index_x_[v] = inside(domain.x, x_of(v), domain.x.unknowns());
      live_planes_[v] = live.x.contains(x_of(v)) ? live.z.size() : 0;
      // Opaque, or the compiler would trade the one comparison for predicates that it must spill.
      if (Kind != Rim::none) asm("" : "+r"(live_planes_[v]));
    }
#pragma unroll
    for (int r = 0; r < rows; ++r) read_y_[r] = inside(domain.y, first_y_ + r, domain.y.all());
  }

  __device__ __forceinline__ void run() {
    // Until real planes have filled the registers, the update at least gets a real value.
    const T any = pass_.in.row<T>(own_.z.begin, own_.y.begin)[own_.x.begin];
#pragma unroll
    for (int level = 0; level < Form::levels; ++level) {
#pragma unroll
      for (int p = 0; p <= newest; ++p) {
        for_plane([&](int r, int v) { planes_[level][p][r][v] = any; });
      }
    }
#pragma unroll
    for (int cell = 0; cell < rows * columns; ++cell)
      cells_[0][cell / columns].cell[cell % columns] = any;
#pragma unroll
    for (int ahead = 0; ahead < Form::stages - 1; ++ahead) request(ahead);
    const int count = own_.z.end + Form::lag(Form::levels - 1) - first_z_;

#pragma unroll 1
    for (int step = 0; step < count; step += period) {
#pragma unroll
      for (int phase = 0; phase < period; ++phase) advance(step + phase, phase);
    }
    __pipeline_wait_prior(0);
  }

 private:
  /// A thread's cells with their neighbours. What a shape does not read takes no register.
  using Plane = T[rows + (2 * ry)][columns + (2 * rx)];

  __device__ __forceinline__ static int lane() { return threadIdx.x; }
  __device__ __forceinline__ static int warp() { return Form::warps > 1 ? threadIdx.y : 0; }
  __device__ __forceinline__ int x_of(int v) const { return first_x_ + (columns * lane()) + v; }

  template <class Visit>
  __device__ __forceinline__ static void for_plane(const Visit& visit) {
#pragma unroll
    for (int r = 0; r < rows + (2 * ry); ++r) {
#pragma unroll
      for (int v = 0; v < columns + (2 * rx); ++v) visit(r, v);
    }
  }

  /// The index in `valid` that stands for `i`.
  __device__ __forceinline__ static int inside(const Axis& axis, int i, IntInterval valid) {
    if (Kind == Rim::none) return i;
    return axis.wraps() ? axis.source(i) : valid.nearest(i);
  }

  /// The same without a loop. Planes that matter are at most once around.
  __device__ __forceinline__ int inside_z(int z, IntInterval valid) const {
    if (rz == 0) return 0;
    if (Kind == Rim::none) return z;
    const Axis& axis = pass_.domain.z;
    const IntInterval unknowns = axis.unknowns();
    const int turn = axis.wraps() ? unknowns.end - unknowns.begin : 0;
    return valid.nearest(z + (z < unknowns.begin ? turn : 0) - (z >= unknowns.end ? turn : 0));
  }

  __device__ __forceinline__ T* staged(int step, int r) const {
    return shared_[warp()].stage[static_cast<unsigned>(step) % Form::stages][r][0].cell;
  }

  __device__ __forceinline__ void request(int step) const {
    if (rz > 0 || step == 0) {
      const int z = inside_z(min(first_z_ + step, live_.z.end + rz - 1), pass_.domain.z.all());
#pragma unroll
      for (int r = 0; r < rows; ++r) {
        const T* const row = pass_.in.row<T>(z, ry > 0 ? read_y_[r] : 0);
#pragma unroll
        for (int v = 0; v < columns; ++v) {
          const T* const cell = Kind == Rim::none ? row + read_x_[0] + (32 * v) : row + read_x_[v];
          __pipeline_memcpy_async(staged(step, r) + lane() + (32 * v), cell, sizeof(T));
        }
      }
#pragma unroll 1
      for (int c = 0; c < pass_.companions; ++c) {
#pragma unroll
        for (int r = 0; r < rows; ++r) {
          asm volatile("prefetch.global.L2 [%0];" ::"l"(
              pass_.companion[c].at(z, ry > 0 ? read_y_[r] : 0, index_x_[0])));
        }
      }
    }
    __pipeline_commit();
  }

  __device__ __forceinline__ void publish(int step, int level, const Plane& plane) const {
#pragma unroll
    for (int e = 0; e < 2 * ry; ++e) {
      Piece piece;
#pragma unroll
      for (int v = 0; v < columns; ++v) {
        piece.cell[v] = plane[e < ry ? ry + e : rows - ry + e][rx + v];
      }
      shared_[warp()].edge[step & 1][level][e][lane()] = piece;
    }
  }

  /// Adds the cells that other threads hold.
  __device__ __forceinline__ void surround(int step, int level, Plane& plane) const {
#pragma unroll
    for (int e = 0; e < 2 * ry; ++e) {
      const int other = e < ry ? max(warp() - 1, 0) : min(warp() + 1, Form::launched() - 1);
      const Piece piece = shared_[other].edge[step & 1][level][e < ry ? ry + e : e - ry][lane()];
#pragma unroll
      for (int v = 0; v < columns; ++v) plane[e < ry ? e : rows + e][rx + v] = piece.cell[v];
    }
#pragma unroll
    for (int r = S::is_box ? 0 : ry; r < rows + (S::is_box ? 2 * ry : ry); ++r) {
#pragma unroll
      for (int d = 0; d < rx; ++d) {
        // With colours, the cell at one end of a row rests.

        if (is_due(level, step_phase_, r - ry, 0)) {
          plane[r][d] = __shfl_up_sync(~0U, plane[r][columns + d], 1);
        }
        if (is_due(level, step_phase_, r - ry, columns - 1)) {
          plane[r][rx + columns + d] = __shfl_down_sync(~0U, plane[r][rx + d], 1);
        }
      }
    }
  }

  /// Whether a level updates a cell. The block's corner has even indices.
  __device__ __forceinline__ static constexpr bool is_due(int level, int phase, int r, int v) {
    return !S::has_colours || (phase + Form::lag(level) + r + v + level) % 2 == 0;
  }

  /// The value at `offset` from index `i`, or its mirror image.
  template <int Reach, class At>
  __device__ __forceinline__ static T mirrored(const Axis& axis, int i, int offset, const At& at) {
    T value = at(offset);
    if constexpr (Kind == Rim::mirrors) {
      const IntInterval unknowns = axis.unknowns();
      const int below = axis.low == Border::reflecting ? i - unknowns.begin : Reach;
      const int above = axis.high == Border::reflecting ? unknowns.end - 1 - i : Reach;
#pragma unroll
      for (int d = 0; d < Reach; ++d) {
        if (offset < -d) value = below == d ? at(-1 - (2 * d) - offset) : value;
        if (offset > d) value = above == d ? at(1 + (2 * d) - offset) : value;
      }
    }
    return value;
  }

  /// Makes the next level of plane `z`.
  __device__ __forceinline__ void update(int level, int z, Piece (&cells)[rows]) const {
    const Domain& domain = pass_.domain;
    const Plane(&planes)[newest + 1] = planes_[level];
    const int index_z = inside_z(z, domain.z.unknowns());
#pragma unroll
    for (int r = 0; r < rows; ++r) {
      const int y = first_y_ + r;
      const int index_y = Kind == Rim::none ? y : domain.y.unknowns().nearest(read_y_[r]);
      const bool rests = level >= pass_.levels || (ry > 0 && !live_.y.contains(y));
      const unsigned place = rests ? ~0U : z - live_.z.begin;
#pragma unroll
      for (int v = 0; v < columns; ++v) {
        cells[r].cell[v] = planes[rz][ry + r][rx + v];
        if (!is_due(level, step_phase_, r, v)) continue;
        const auto fetch = [&](int dz, int dy, int dx) {
          return mirrored<rz>(domain.z, z, dz, [&](int oz) {
            return mirrored<ry>(domain.y, y, dy, [&](int oy) {
              return mirrored<rx>(domain.x, x_of(v), dx, [&](int ox) {
                return planes[rz + oz][ry + r + oy][rx + v + ox];
              });
            });
          });
        };
        const T value = stencil_.next(stencil_.gather(index_z, index_y, index_x_[v], fetch));
        const bool is_live = Kind == Rim::none || place < live_planes_[v];
        cells[r].cell[v] = is_live ? value : cells[r].cell[v];
      }
    }
  }

  /// Takes in one plane, and stores the one that leaves the last level.
  __device__ __forceinline__ void advance(int step, int phase) {
    step_phase_ = phase;
    // A star needs only the middle planes surrounded, and these are all known by now.
    if constexpr (ry > 0 && !S::is_box) {
#pragma unroll
      for (int level = 0; level < Form::levels; ++level) {
        publish(step, level, planes_[level][rz + 1]);
      }
      __syncthreads();
    }
    __pipeline_wait_prior(Form::stages - 2);
    __syncwarp();
#pragma unroll
    for (int r = 0; r < rows; ++r) {
      cells_[Form::chains - 1][r] = cells_[0][r];
      cells_[0][r] = reinterpret_cast<Piece*>(staged(step, r))[lane()];
    }
    request(step + Form::stages - 1);
#pragma unroll
    for (int turn = 0; turn < Form::levels; ++turn) {
      const int chain = turn % Form::chains;
      take_level(step, (chain * Form::levels / Form::chains) + (turn / Form::chains),
                 cells_[chain]);
    }
    store(step, cells_[Form::chains - 1]);
  }

  /// Gives a level the plane `cells`, and puts there the one that it can then make.
  __device__ __forceinline__ void take_level(int step, int level, Piece (&cells)[rows]) {
    Plane(&planes)[newest + 1] = planes_[level];
#pragma unroll
    for (int p = 0; p < newest; ++p) {
      for_plane([&](int r, int v) { planes[p][r][v] = planes[p + 1][r][v]; });
    }
#pragma unroll
    for (int r = 0; r < rows; ++r) {
#pragma unroll
      for (int v = 0; v < columns; ++v) planes[newest][ry + r][rx + v] = cells[r].cell[v];
    }
    if constexpr (ry > 0 && S::is_box) {
      publish(step, level, planes[newest]);
      __syncthreads();
    }
    surround(step, level, planes[S::is_box ? newest : rz]);
    update(level, first_z_ + step - Form::lag(level), cells);
  }

  __device__ __forceinline__ void store(int step, const Piece (&cells)[rows]) const {
    const int z = first_z_ + step - Form::lag(Form::levels - 1);
    if (!own_.z.contains(z)) return;
#pragma unroll
    for (int r = 0; r < rows; ++r) reinterpret_cast<Piece*>(staged(step, r))[lane()] = cells[r];
    __syncwarp();
#pragma unroll
    for (int r = 0; r < rows; ++r) {
      if (ry > 0 && !own_.y.contains(first_y_ + r)) continue;
      T* const row = pass_.out.row<T>(z, ry > 0 ? first_y_ + r : 0) + first_x_ + lane();
#pragma unroll
      for (int v = 0; v < columns; ++v) {
        const T value = staged(step, r)[(32 * v) + lane()];
        if (own_.x.contains(first_x_ + (32 * v) + lane())) row[32 * v] = value;
      }
    }
  }

  const S& stencil_;
  const Pass& pass_;
  typename Form::Shared* const shared_;
  const Cells own_;
  const Cells live_;
  const int first_y_;
  const int first_x_;
  const int first_z_;
  /// The step within the period. It is a constant wherever it is read.
  int step_phase_ = 0;
  /// What the thread loads, and the indices that its updates see.
  int read_x_[columns];
  int read_y_[rows];
  int index_x_[columns];
  /// In each column, how many planes from the first live one are updated.
  unsigned live_planes_[columns];
  /// For each level, the planes that it reads, from the oldest to the newest.
  Plane planes_[Form::levels][newest + 1];
  /// The plane that goes through each chain of levels.
  Piece cells_[Form::chains][rows];
};

}  // namespace millrace::detail::grid
// NOLINTEND(modernize-avoid-c-arrays)
