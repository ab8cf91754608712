#pragma once

/// \file
/// A time tile in the registers of a block of CUDA threads.
///
/// A block moves along z, one plane at a time. For every substep, each thread keeps its own cells
/// of the latest planes in registers. It gets its neighbours' cells by shuffles along x, and
/// through shared memory along y. With each substep, one more radius of cells at the block's edge
/// becomes invalid, and those cells are not stored.

#ifdef __CUDACC__
#include <cuda_pipeline_primitives.h>
#endif
#include <cuda_runtime.h>
#include <device_launch_parameters.h>

#include <millrace/solvers/grid/detail/cuda/tile_layout.hpp>
#include <millrace/solvers/grid/detail/stencil.hpp>

// NOLINTBEGIN(modernize-avoid-c-arrays): they are registers.
namespace millrace::detail::grid {

/// The special cases that a block must handle. Each value is compiled apart, as `none` is fastest.
enum class BorderHandling : std::uint8_t {
  none,
  /// Cells that keep their values, periodic indices, and substeps that a short pass skips.
  general,
  /// All of those, and reflecting borders.
  mirrors,
};

/// The `TileLayout` of a stencil as constants, and the layout of a block's shared memory.
template <class S>
struct CudaShape {
  using T = typename S::T;
  static constexpr int substeps = tile_layout_for<S>().substeps;
  static constexpr int columns = tile_layout_for<S>().columns;
  static constexpr int rows = tile_layout_for<S>().rows;
  static constexpr int warps = tile_layout_for<S>().warps;
  static constexpr int blocks = tile_layout_for<S>().blocks;
  static constexpr int stages = tile_layout_for<S>().stages;
  static constexpr int chains = tile_layout_for<S>().chains;
  static constexpr int width = 32 * columns;

  static_assert(columns >= S::radius_x && rows >= S::radius_y && substeps % chains == 0);
  static_assert(!S::has_colours ||
                (chains == 1 && columns % 2 == 0 && (warps == 1 || rows % 2 == 0)));

  /// The number of planes by which a substep's output lags behind the plane being loaded.
  __device__ static constexpr int lag(int substep) {
    return ((substep + 1) * S::radius_z) + (substep * chains / substeps);
  }

  struct alignas(columns * sizeof(T) % 16 == 0 ? 16 : sizeof(T)) Piece {
    T cell[columns];
  };

  /// The number of warps that this block was launched with.
  __device__ __forceinline__ static int launched() { return warps > 1 ? blockDim.y : 1; }

  /// One warp's part of a block's shared memory.
  struct Shared {
    /// Rows are loaded and stored through this buffer, so that global accesses are coalesced.
    Piece stage[stages][rows][32];
    /// The warp's first and last rows, for its neighbours. Even and odd steps alternate buffers.
    Piece edge[2][S::radius_y > 0 ? substeps : 1][S::radius_y > 0 ? 2 * S::radius_y : 1]
              [S::radius_y > 0 ? 32 : 1];
  };
};

template <class S, BorderHandling Handling>
class CudaTile {
  using T = typename S::T;
  using Form = CudaShape<S>;
  using Piece = typename Form::Piece;
  static constexpr int rz = S::radius_z;
  static constexpr int ry = S::radius_y;
  static constexpr int rx = S::radius_x;
  static constexpr int columns = Form::columns;
  static constexpr int rows = Form::rows;
  static constexpr int newest = 2 * rz;
  /// The loop over planes is unrolled by this factor. With colours it is 2, so that each cell's
  /// colour is a constant. Otherwise it is the number of planes that rotate through the registers.
  static constexpr int period = S::has_colours && rz > 0 ? 2 : newest + 1;

 public:
  /// The block stores the cells `own` and updates the cells `updated`. `corner` is the first that
  /// it loads.
  __device__ __forceinline__ CudaTile(const S& stencil, const KernelArgs& args,
                                      typename Form::Shared* shared, const Box3D& own,
                                      const Box3D& updated, const PerAxis<int>& corner)
      : stencil_(stencil),
        args_(args),
        shared_(shared),
        own_(own),
        updated_(updated),
        first_y_(corner.y + (warp() * rows)),
        first_x_(corner.x),
        first_z_(corner.z) {
    const Domain& domain = args.domain;
#pragma unroll
    for (int v = 0; v < columns; ++v) {
      read_x_[v] = inside(domain.x, first_x_ + (32 * v) + lane(), domain.x.all());
      index_x_[v] = inside(domain.x, x_of(v), domain.x.unknowns());
      updated_planes_[v] = updated.x.contains(x_of(v)) ? updated.z.size() : 0;
      // This hides the value, or the compiler would replace one comparison by predicates that it
      // must spill.
      if (Handling != BorderHandling::none) asm("" : "+r"(updated_planes_[v]));
    }
#pragma unroll
    for (int r = 0; r < rows; ++r) read_y_[r] = inside(domain.y, first_y_ + r, domain.y.all());
  }

  __device__ __forceinline__ void run() {
    // Until loaded planes have filled the registers, the update gets a value from the field.
    const T any = args_.in.row<T>(own_.z.begin, own_.y.begin)[own_.x.begin];
#pragma unroll
    for (int substep = 0; substep < Form::substeps; ++substep) {
#pragma unroll
      for (int p = 0; p <= newest; ++p) {
        for_plane([&](int r, int v) { planes_[substep][p][r][v] = any; });
      }
    }
#pragma unroll
    for (int cell = 0; cell < rows * columns; ++cell)
      cells_[0][cell / columns].cell[cell % columns] = any;
#pragma unroll
    for (int ahead = 0; ahead < Form::stages - 1; ++ahead) start_load(ahead);
    const int count = own_.z.end + Form::lag(Form::substeps - 1) - first_z_;

#pragma unroll 1
    for (int step = 0; step < count; step += period) {
#pragma unroll
      for (int phase = 0; phase < period; ++phase) advance(step + phase, phase);
    }
    __pipeline_wait_prior(0);
  }

 private:
  /// A thread's cells with their neighbours. Entries that the stencil never reads take no register.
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

  /// Maps `i` to a valid index: around a periodic axis, or else to the nearest one in `valid`.
  __device__ __forceinline__ static int inside(const Axis& axis, int i, IntInterval valid) {
    if (Handling == BorderHandling::none) return i;
    return axis.wraps() ? axis.source(i) : valid.nearest(i);
  }

  /// The same for z, without a loop. The planes that matter are at most one period away.
  __device__ __forceinline__ int inside_z(int z, IntInterval valid) const {
    if (rz == 0) return 0;
    if (Handling == BorderHandling::none) return z;
    const Axis& axis = args_.domain.z;
    const IntInterval unknowns = axis.unknowns();
    const int wrap = axis.wraps() ? unknowns.end - unknowns.begin : 0;
    return valid.nearest(z + (z < unknowns.begin ? wrap : 0) - (z >= unknowns.end ? wrap : 0));
  }

  __device__ __forceinline__ T* staged(int step, int r) const {
    return shared_[warp()].stage[static_cast<unsigned>(step) % Form::stages][r][0].cell;
  }

  /// Starts the asynchronous load of the plane for `step`, and prefetches the coefficient arrays.
  __device__ __forceinline__ void start_load(int step) const {
    if (rz > 0 || step == 0) {
      const int z = inside_z(min(first_z_ + step, updated_.z.end + rz - 1), args_.domain.z.all());
#pragma unroll
      for (int r = 0; r < rows; ++r) {
        const T* const row = args_.in.row<T>(z, ry > 0 ? read_y_[r] : 0);
#pragma unroll
        for (int v = 0; v < columns; ++v) {
          const T* const cell =
              Handling == BorderHandling::none ? row + read_x_[0] + (32 * v) : row + read_x_[v];
          __pipeline_memcpy_async(staged(step, r) + lane() + (32 * v), cell, sizeof(T));
        }
      }
#pragma unroll 1
      for (int c = 0; c < args_.prefetched_count; ++c) {
#pragma unroll
        for (int r = 0; r < rows; ++r) {
          asm volatile("prefetch.global.L2 [%0];" ::"l"(
              args_.prefetched[c].at(z, ry > 0 ? read_y_[r] : 0, index_x_[0])));
        }
      }
    }
    __pipeline_commit();
  }

  /// Writes the warp's first and last rows to shared memory.
  __device__ __forceinline__ void write_edges(int step, int substep, const Plane& plane) const {
#pragma unroll
    for (int e = 0; e < 2 * ry; ++e) {
      Piece piece;
#pragma unroll
      for (int v = 0; v < columns; ++v) {
        piece.cell[v] = plane[e < ry ? ry + e : rows - ry + e][rx + v];
      }
      shared_[warp()].edge[step & 1][substep][e][lane()] = piece;
    }
  }

  /// Fills the edges of `plane` with the cells that neighbouring threads hold.
  __device__ __forceinline__ void read_edges(int step, int substep, Plane& plane) const {
#pragma unroll
    for (int e = 0; e < 2 * ry; ++e) {
      const int other = e < ry ? max(warp() - 1, 0) : min(warp() + 1, Form::launched() - 1);
      const Piece piece = shared_[other].edge[step & 1][substep][e < ry ? ry + e : e - ry][lane()];
#pragma unroll
      for (int v = 0; v < columns; ++v) plane[e < ry ? e : rows + e][rx + v] = piece.cell[v];
    }
#pragma unroll
    for (int r = S::is_box ? 0 : ry; r < rows + (S::is_box ? 2 * ry : ry); ++r) {
#pragma unroll
      for (int d = 0; d < rx; ++d) {
        // With colours, a substep skips the cell at one end of the row, which needs no neighbour.
        if (is_updated(substep, step_phase_, r - ry, 0)) {
          plane[r][d] = __shfl_up_sync(~0U, plane[r][columns + d], 1);
        }
        if (is_updated(substep, step_phase_, r - ry, columns - 1)) {
          plane[r][rx + columns + d] = __shfl_down_sync(~0U, plane[r][rx + d], 1);
        }
      }
    }
  }

  /// Whether a substep updates a cell. This relies on the block's corner having even indices.
  __device__ __forceinline__ static constexpr bool is_updated(int substep, int phase, int r,
                                                              int v) {
    return !S::has_colours || (phase + Form::lag(substep) + r + v + substep) % 2 == 0;
  }

  /// The value at `offset` from index `i`, or its mirror image if that lies beyond a reflecting
  /// border.
  template <int Reach, class At>
  __device__ __forceinline__ static T mirrored(const Axis& axis, int i, int offset, const At& at) {
    T value = at(offset);
    if constexpr (Handling == BorderHandling::mirrors) {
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

  /// Applies one substep to the plane `z`, and writes the result to `cells`.
  __device__ __forceinline__ void update(int substep, int z, Piece (&cells)[rows]) const {
    const Domain& domain = args_.domain;
    const Plane(&planes)[newest + 1] = planes_[substep];
    const int index_z = inside_z(z, domain.z.unknowns());
#pragma unroll
    for (int r = 0; r < rows; ++r) {
      const int y = first_y_ + r;
      const int index_y =
          Handling == BorderHandling::none ? y : domain.y.unknowns().nearest(read_y_[r]);
      const bool is_idle = substep >= args_.substeps || (ry > 0 && !updated_.y.contains(y));
      const unsigned place = is_idle ? ~0U : z - updated_.z.begin;
#pragma unroll
      for (int v = 0; v < columns; ++v) {
        cells[r].cell[v] = planes[rz][ry + r][rx + v];
        if (!is_updated(substep, step_phase_, r, v)) continue;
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
        const bool is_kept = Handling == BorderHandling::none || place < updated_planes_[v];
        cells[r].cell[v] = is_kept ? value : cells[r].cell[v];
      }
    }
  }

  /// Loads one plane, runs every substep, and stores the plane that the last substep produces.
  __device__ __forceinline__ void advance(int step, int phase) {
    step_phase_ = phase;
    // A star reads other warps' rows only in the middle planes. All of those are known by now, so
    // one barrier serves all substeps.
    if constexpr (ry > 0 && !S::is_box) {
#pragma unroll
      for (int substep = 0; substep < Form::substeps; ++substep) {
        write_edges(step, substep, planes_[substep][rz + 1]);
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
    start_load(step + Form::stages - 1);
#pragma unroll
    for (int n = 0; n < Form::substeps; ++n) {
      const int chain = n % Form::chains;
      run_substep(step, (chain * Form::substeps / Form::chains) + (n / Form::chains),
                  cells_[chain]);
    }
    store(step, cells_[Form::chains - 1]);
  }

  /// Appends `cells` to a substep's input planes, and overwrites `cells` with its next output
  /// plane.
  __device__ __forceinline__ void run_substep(int step, int substep, Piece (&cells)[rows]) {
    Plane(&planes)[newest + 1] = planes_[substep];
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
      write_edges(step, substep, planes[newest]);
      __syncthreads();
    }
    read_edges(step, substep, planes[S::is_box ? newest : rz]);
    update(substep, first_z_ + step - Form::lag(substep), cells);
  }

  __device__ __forceinline__ void store(int step, const Piece (&cells)[rows]) const {
    const int z = first_z_ + step - Form::lag(Form::substeps - 1);
    if (!own_.z.contains(z)) return;
#pragma unroll
    for (int r = 0; r < rows; ++r) reinterpret_cast<Piece*>(staged(step, r))[lane()] = cells[r];
    __syncwarp();
#pragma unroll
    for (int r = 0; r < rows; ++r) {
      if (ry > 0 && !own_.y.contains(first_y_ + r)) continue;
      T* const row = args_.out.row<T>(z, ry > 0 ? first_y_ + r : 0) + first_x_ + lane();
#pragma unroll
      for (int v = 0; v < columns; ++v) {
        const T value = staged(step, r)[(32 * v) + lane()];
        if (own_.x.contains(first_x_ + (32 * v) + lane())) row[32 * v] = value;
      }
    }
  }

  const S& stencil_;
  const KernelArgs& args_;
  typename Form::Shared* const shared_;
  const Box3D own_;
  const Box3D updated_;
  const int first_y_;
  const int first_x_;
  const int first_z_;
  /// The step within `period`. After unrolling it is a constant wherever it is read.
  int step_phase_ = 0;
  /// The indices that the thread loads, and the x indices that it passes to the update.
  int read_x_[columns];
  int read_y_[rows];
  int index_x_[columns];
  /// For each column, the number of planes that are updated, counted from `updated_.z.begin`.
  unsigned updated_planes_[columns];
  /// For each substep, the planes that it reads, from the oldest to the newest.
  Plane planes_[Form::substeps][newest + 1];
  /// For each chain of dependent substeps, the plane that one substep hands to the next.
  Piece cells_[Form::chains][rows];
};

}  // namespace millrace::detail::grid
// NOLINTEND(modernize-avoid-c-arrays)
