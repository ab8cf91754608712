// One pass of CUDA blocks over a large level with constant coefficients. On the way down it smooths
// from zero, takes the residual and restricts it along z. On the way up it interpolates along z,
// corrects and smooths.
//
// As in the solvers' time tiles, a block moves along z with its planes in registers, and each
// substep lags one plane behind the last. Here a substep works in place, as it reads only the other
// colour. The rows of a level are aligned, so each thread loads its own cells as one vector.
#pragma once

#include "solvers/grid/multigrid/constant_kernels.hpp"
#include "solvers/grid/multigrid/cuda/launch_blocks.hpp"

// NOLINTBEGIN(modernize-avoid-c-arrays): they are registers.
namespace millrace::detail::grid {

template <class T, int Rank>
struct PassShape {
  static constexpr int substeps = pass_substeps;
  /// The cells of one thread, and the threads along x.
  static constexpr int columns = vector_bytes / sizeof(T);
  static constexpr int rows = Rank == 3 ? 2 : 1;
  static constexpr int lanes = Rank == 3 ? 64 / columns : 32;
  static constexpr int threads = Rank == 3 ? 384 : 32;
  static constexpr int blocks = Rank == 3 ? 1 : 16;
  static constexpr int width = lanes * columns;
  static constexpr int height = threads / lanes * rows;

  /// The cells of one colour in a thread's row.
  struct alignas(vector_bytes / 2) Half {
    T cell[columns / 2];
  };
  /// The first and the last row of each thread. Even and odd steps alternate between two copies.
  /// Substep s uses slot s. On the way down, substep 0 reads only zeros, so the residual uses slots
  /// 0 and 4, one for each colour.
  using Edges = Half[2][substeps + 1][2][Rank == 3 ? threads : 1];
  struct Shared {
    /// The cells that the threads of a row exchange on their way to the field.
    alignas(vector_bytes) T row_cells[rows][threads * columns];
    Edges edges;
  };
};

template <class T>
MILLRACE_HOST_DEVICE bool has_unaligned_period(const Axis& axis) {
  return axis.wraps() && axis.unknowns().size() % (vector_bytes / sizeof(T)) != 0;
}

/// Only with `AnyBorder` can it reflect, and wrap around a period that is no multiple of a vector.
template <class T, int Rank, bool Down, bool AnyBorder>
class LevelPass {
  using Shape = PassShape<T, Rank>;
  using Half = typename Shape::Half;
  static constexpr int columns = Shape::columns;
  static constexpr int rows = Shape::rows;
  static constexpr int substeps = Shape::substeps;
  /// The number of planes by which the last stage lags behind the newest plane.
  static constexpr int lag = substeps + (Down ? 1 : 0);

  struct alignas(vector_bytes) Row {
    T cell[columns];
  };
  struct Plane {
    Row row[rows];
  };

 public:
  __device__ __forceinline__ LevelPass(const PassArgs<T, Rank>& args,
                                       typename Shape::Shared& shared)
      : args_(args), shared_(shared), own_(own_cells(args.tiling)) {
    const Domain& domain = args.domain;
    x_ = own_.x.begin - substeps + (thread() % Shape::lanes * columns);
    y_ = Rank == 3 ? own_.y.begin - substeps + (thread() / Shape::lanes * rows) : 0;
    has_seam_ = AnyBorder && has_unaligned_period<T>(domain.x) &&
                !domain.x.unknowns().contains(own_.x.grown(substeps));
    existing_planes_ = domain.z.unknowns().grown(domain.z.wraps() ? 4 * lag : 0);
    read_x_ = readable(domain.x, x_);
    if (!has_seam_) read_x_ -= (read_x_ - 1) % columns;
#pragma unroll
    for (int r = 0; r < rows; ++r) {
      offsets_[r] = (readable(domain.y, y_ + r) * args.row) + read_x_;
#pragma unroll
      for (int v = 0; v < columns; ++v) {
        if (exists(domain.y, y_ + r) && exists(domain.x, x_ + v)) existing_ |= bit(r, v);
        if (own_.y.contains(y_ + r) && own_.x.contains(x_ + v)) stored_ |= bit(r, v);
      }
    }
  }

  __device__ __forceinline__ void run() {
    // A coarse plane belongs to the block that has the last of its up to four fine planes.
    restricted_ = {max(own_.z.begin - 3, 1),
                   own_.z.end + (own_.z.end == args_.domain.z.extent - 1 ? 1 : 0)};
    const IntInterval planes = Down ? restricted_ : own_.z;
    int z = planes.begin - substeps + (Down ? 1 : 0);
    // This makes the colour of each cell a constant in the unrolled loop.
    z -= (z + own_.y.begin + own_.x.begin + args_.colour + 1) & 1;
    last_z_ = readable(args_.domain.z, z - 1);
    next_z_ = readable(args_.domain.z, z);
    read_table();
    start_loads(z);
#pragma unroll 1
    for (; z < planes.end + lag; z += 2) {
      advance(z, 0);
      advance(z + 1, 1);
    }
  }

 private:
  /// Without a division, the compiler sees that all threads have the same result.
  __device__ __forceinline__ static Box3D own_cells(const Tiling& tiling) {
    const auto side = [&](int axis, unsigned number) {
      const int first = tiling.origin[axis] + (static_cast<int>(number) * tiling.tile[axis]);
      return IntInterval{first, min(first + tiling.tile[axis], tiling.region[axis].end)};
    };
    return {side(0, blockIdx.z), side(1, blockIdx.y), side(2, blockIdx.x)};
  }
  __device__ __forceinline__ static int thread() { return static_cast<int>(threadIdx.x); }
  __device__ __forceinline__ static unsigned bit(int r, int v) {
    return 1U << static_cast<unsigned>((r * columns) + v);
  }
  __device__ __forceinline__ bool has_plane(int z) const {
    return static_cast<unsigned>(z - existing_planes_.begin) <
           static_cast<unsigned>(existing_planes_.end - existing_planes_.begin);
  }
  __device__ __forceinline__ static bool exists(const Axis& axis, int i) {
    return axis.wraps() || axis.unknowns().contains(i);
  }
  /// An unknown that holds the value of cell `i`, if it exists and is at most one period away.
  __device__ __forceinline__ static int readable(const Axis& axis, int i) {
    const IntInterval unknowns = axis.unknowns();
    const int period = axis.wraps() ? unknowns.end - unknowns.begin : 0;
    return unknowns.nearest(i + (i < unknowns.begin ? period : 0) -
                            (i >= unknowns.end ? period : 0));
  }

  __device__ __forceinline__ Plane load(const T* array, int z) const {
    const T* const start = array + (Index{z} * args_.plane);
    Plane plane;
    if (!AnyBorder || !has_seam_) {
#pragma unroll
      for (int r = 0; r < rows; ++r)
        plane.row[r] = *reinterpret_cast<const Row*>(start + offsets_[r]);
      return plane;
    }
    const int period = args_.domain.x.extent - 2;
#pragma unroll
    for (int cell = 0; cell < rows * columns; ++cell) {
      const int v = cell % columns;
      plane.row[cell / columns].cell[v] =
          start[offsets_[cell / columns] + v - (read_x_ + v > period ? period : 0)];
    }
    return plane;
  }

  /// A vector may end in ghost cells and padding. Beside a fixed border, `values_` has zeros there.
  /// A restricted residual may have any values there, as no unknown depends on its ghost cells.
  __device__ __forceinline__ void store(T* array, int z, const Plane& plane) const {
    T* const start = array + (Index{z} * args_.plane);
#pragma unroll
    for (int r = 0; r < rows; ++r) {
      if ((stored_ & bit(r, 0)) != 0) *reinterpret_cast<Row*>(start + offsets_[r]) = plane.row[r];
    }
  }

  /// The field's rows are not aligned, so neighbouring threads take neighbouring cells. Only one
  /// thread adds to each cell. It does so atomically, as it then need not wait for the old value.
  __device__ __forceinline__ void add_to_field(int z, const Plane& plane) const {
    const Hierarchy::Addition& to = args_.addition;
    const int lane = thread() % Shape::lanes;
    const int x = x_ - (lane * columns) + lane;
    __syncwarp();
#pragma unroll
    for (int r = 0; r < rows; ++r)
      reinterpret_cast<Row*>(shared_.row_cells[r])[thread()] = plane.row[r];
    __syncwarp();
#pragma unroll
    for (int r = 0; r < rows; ++r) {
      const T* const from = shared_.row_cells[r] + ((thread() - lane) * columns) + lane;
      double* const cells = to.field + offset_at(to.strides, z, y_ + r, x);
      if ((stored_ & bit(r, 0)) != 0 && z + 2 < own_.z.end)
        asm volatile("prefetch.global.L2 [%0];" ::"l"(cells + (2 * to.strides.z) + (x_ - x)));
#pragma unroll
      for (int v = 0; v < Shape::width; v += Shape::lanes) {
        if (own_.y.contains(y_ + r) && own_.x.contains(x + v))
          atomicAdd(cells + v, to.length * from[v]);
      }
    }
  }

  __device__ __forceinline__ void read_table() {
    if (!Down && args_.coarse != nullptr) next_parents_ = args_.interpolation[next_z_];
  }

  /// Loads what the step for plane `z` needs. The step before it hides their latency.
  __device__ __forceinline__ void start_loads(int z) {
    next_rhs_ = load(args_.stencil.update.f.data, last_z_);
    if (!Down && args_.in != nullptr) next_values_ = load(args_.in, next_z_);
    if (!Down && args_.coarse != nullptr) {
      parents_ = next_parents_;
#pragma unroll
      for (int n = 0; n < 2; ++n) coarse_[n] = load(args_.coarse, parents_.index[n]);
    }
    last_z_ = next_z_;
    next_z_ = readable(args_.domain.z, z + 1);
    read_table();
  }

  /// The plane `z` before the first substep, from the loads that have arrived.
  __device__ __forceinline__ Plane corrected(int z) const {
    Plane plane = {};
    if constexpr (!Down) {
      const unsigned existing = has_plane(z) ? existing_ : 0;
#pragma unroll
      for (int cell = 0; cell < rows * columns; ++cell) {
        const int r = cell / columns;
        const int v = cell % columns;
        const T sum = multiply_add(parents_.weight[1], coarse_[1].row[r].cell[v],
                                   parents_.weight[0] * coarse_[0].row[r].cell[v]);
        if ((existing & bit(r, v)) != 0) plane.row[r].cell[v] = next_values_.row[r].cell[v] + sum;
      }
    }
    return plane;
  }

  /// Shares the cells of `values_[age]` that other threads read at the cells of one `parity`.
  __device__ __forceinline__ void write_edges(Half (&slot)[2][Shape::threads], int age,
                                              int parity) const {
    Half first;
    Half last;
#pragma unroll
    for (int n = 0; n < columns / 2; ++n) {
      first.cell[n] = values_[age].row[0].cell[(2 * n) + 1 - parity];
      last.cell[n] = values_[age].row[rows - 1].cell[(2 * n) + parity];
    }
    slot[0][thread()] = first;
    slot[1][thread()] = last;
  }

  __device__ __forceinline__ static bool is_mirrored(const Axis& axis, int i, int by) {
    if (!AnyBorder || by == 0) return false;
    return by < 0 ? axis.low == Border::reflecting && i == 1
                  : axis.high == Border::reflecting && i == axis.extent - 2;
  }

  /// Calls `use(r, v, point)` for those cells of `values_[age]` where r + v has the given `parity`.
  template <class Use>
  __device__ __forceinline__ void for_points(int phase, int slot, int age, int z, int parity,
                                             const Use& use) {
    const Domain& domain = args_.domain;
    const bool is_zero = Down && age == 1;
    Half before = {};
    Half after = {};
    if (Rank == 3 && !is_zero) {
      before = shared_.edges[phase][slot][1][max(thread() - Shape::lanes, 0)];
      after = shared_.edges[phase][slot][0][min(thread() + Shape::lanes, Shape::threads - 1)];
    }
    const Plane& plane = values_[age];
#pragma unroll
    for (int r = 0; r < rows; ++r) {
      const T* const row = plane.row[r].cell;
      const int first = (parity + r) % 2;
      T beside = 0;
      if (!is_zero)
        beside = first == 0 ? __shfl_up_sync(~0U, row[columns - 1], 1)
                            : __shfl_down_sync(~0U, row[0], 1);
#pragma unroll
      for (int n = 0; n < columns / 2; ++n) {
        const int v = (2 * n) + first;
        const auto neighbour = [&](int dz, int dy, int dx) {
          if (dz != 0) return values_[age - dz].row[r].cell[v];
          if (r + dy < 0) return before.cell[n];
          if (r + dy == rows) return after.cell[n];
          return v + dx < 0 || v + dx == columns ? beside : plane.row[r + dy].cell[v + dx];
        };
        use(r, v, args_.stencil.gather(0, 0, 0, [&](int dz, int dy, int dx) {
          const bool is_own = is_mirrored(domain.z, z, dz) || is_mirrored(domain.y, y_ + r, dy) ||
                              is_mirrored(domain.x, x_ + v, dx);
          const T other = neighbour(dz, dy, dx);
          return is_zero ? T{0} : (is_own ? row[v] : other);  // NOLINT(*-nested-conditional-*)
        }));
      }
    }
  }

  /// Takes in the plane `z`, and runs every stage on the plane that it has reached.
  __device__ __forceinline__ void advance(int z, int phase) {
#pragma unroll
    for (int age = lag + 1; age > 0; --age) values_[age] = values_[age - 1];
#pragma unroll
    for (int age = lag; age > 1; --age) rhs_[age] = rhs_[age - 1];
    if constexpr (Rank == 3) {
#pragma unroll
      for (int s = Down ? 1 : 0; s < substeps; ++s)
        write_edges(shared_.edges[phase][s], s + 1, phase);
      if constexpr (Down) {
        write_edges(shared_.edges[phase][0], lag, 0);
        write_edges(shared_.edges[phase][substeps], lag, 1);
      }
      __syncthreads();
    }
    values_[0] = corrected(z);
    rhs_[1] = next_rhs_;
    start_loads(z + 1);
    PlaneShares<T> shares;
    if (Down && restricted_.contains(z - lag)) shares = args_.shares[z - lag];

#pragma unroll
    for (int s = 0; s < substeps; ++s) {
      const int age = s + 1;
      const unsigned updated = s < args_.substeps && has_plane(z - age) ? existing_ : 0;
      for_points(phase, s, age, z - age, phase, [&](int r, int v, const Point<T, Rank>& point) {
        const T next = args_.stencil.update.relaxed(point, rhs_[age].row[r].cell[v]);
        if ((updated & bit(r, v)) != 0) values_[age].row[r].cell[v] = next;
      });
    }
    if (own_.z.contains(z - substeps)) {
      if (Down || args_.addition.field == nullptr) {
        store(args_.out, z - substeps, values_[substeps]);
      } else {
        add_to_field(z - substeps, values_[substeps]);
      }
    }
    if (Down && restricted_.contains(z - lag)) restrict_residual(z - lag, phase, shares);
  }

  __device__ __forceinline__ void restrict_residual(int z, int phase,
                                                    const PlaneShares<T>& shares) {
#pragma unroll
    for (int parity = 0; parity < 2; ++parity) {
      const auto add = [&](int r, int v, const Point<T, Rank>& point) {
        const T residual = args_.stencil.update.residual_with(point, rhs_[lag].row[r].cell[v]);
#pragma unroll
        for (int n = 0; n < 2; ++n) {
          T& sum = coarse_[n].row[r].cell[v];
          sum = multiply_add(shares.weight[n], residual, sum);
        }
      };
      for_points(phase, parity * substeps, lag, z, parity, add);
    }
#pragma unroll
    for (int n = 0; n < 2; ++n) {
      if (shares.completes[n] == 0) continue;
      if (z >= own_.z.begin) store(args_.coarse, shares.completes[n], coarse_[n]);
      coarse_[n] = {};
    }
  }

  const PassArgs<T, Rank>& args_;
  typename Shape::Shared& shared_;
  const Box3D own_;
  IntInterval existing_planes_;
  /// The planes whose residual the block computes.
  IntInterval restricted_;
  /// Where the planes of the latest and the next loads are stored.
  int last_z_;
  int next_z_;
  /// The thread's first cell, and where it finds its rows in a plane.
  int x_;
  int y_;
  int read_x_;
  int offsets_[rows];
  /// Whether a period makes some of the block's vectors unaligned.
  bool has_seam_;
  /// One bit for each of the thread's cells in a plane.
  unsigned existing_ = 0;
  unsigned stored_ = 0;
  /// The planes by their age, which is 0 for the newest.
  Plane values_[lag + 2] = {};
  Plane rhs_[lag + 1] = {};
  Plane next_values_ = {};
  Plane next_rhs_ = {};
  /// Two coarse planes: the sums so far on the way down, and the next plane's parents on the way
  /// up.
  Plane coarse_[2] = {};
  Interpolation<T> parents_;
  Interpolation<T> next_parents_;
};

template <class T, int Rank, bool Down, bool AnyBorder>
__global__ void __launch_bounds__(PassShape<T, Rank>::threads, PassShape<T, Rank>::blocks)
    level_pass(const __grid_constant__ PassArgs<T, Rank> args) {
  extern __shared__ __align__(16) char pass_memory[];
  auto* const shared = reinterpret_cast<typename PassShape<T, Rank>::Shared*>(pass_memory);
  LevelPass<T, Rank, Down, AnyBorder>(args, *shared).run();
}

/// The shape by which `block_tiles` divides a level.
template <class T, int Rank, class Cuda>
BlockShape pass_shape(const Cuda& space) {
  using Shape = PassShape<T, Rank>;
  return {Shape::substeps, Shape::width, Shape::height,
          Shape::blocks * space.cuda_device_prop().multiProcessorCount};
}

template <class T, int Rank, class Cuda>
void launch_pass(const Cuda& space, const PassArgs<T, Rank>& args) {
  using Shape = PassShape<T, Rank>;
  const Domain& domain = args.domain;
  const bool needs_any_border = has_unaligned_period<T>(domain.x) || domain.reflects();
  const std::array kernels{level_pass<T, Rank, false, false>, level_pass<T, Rank, false, true>,
                           level_pass<T, Rank, true, false>, level_pass<T, Rank, true, true>};
  const auto kernel = kernels.at((args.shares != nullptr ? 2 : 0) + (needs_any_border ? 1 : 0));
  const PerAxis<int>& count = args.tiling.count;
  launch_blocks(space, "millrace::level_pass", kernel, dim3(count.x, count.y, count.z),
                Shape::threads, sizeof(typename Shape::Shared), args);
}

}  // namespace millrace::detail::grid
// NOLINTEND(modernize-avoid-c-arrays)
