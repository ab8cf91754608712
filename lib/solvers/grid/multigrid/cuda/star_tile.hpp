// One tile of a `StarPass` as a CUDA block, whose planes are in registers.
//
// A warp takes 32 columns of a few rows. The operator's terms are *flows* through faces, and each
// is computed once: the flow through a cell's back face is that of its neighbour's front face.
#pragma once

#include "solvers/grid/multigrid/cuda/launch_blocks.hpp"
#include "solvers/grid/multigrid/galerkin/star_pass.hpp"

// NOLINTBEGIN(modernize-avoid-c-arrays): they are registers.
namespace millrace::detail::grid {

template <int Rank, bool Down>
class CudaStarTile {
 public:
  static constexpr int stages = star_stages(Down);
  static constexpr int rows = Rank == 3 ? 2 : 1;
  static constexpr int warps = Rank == 3 ? 12 : 1;
  static constexpr int threads = 32 * warps;
  static constexpr int blocks = Rank == 3 ? 1 : 24;

  struct Shared {
    /// The first and the last row of each thread. Even and odd steps alternate between two copies.
    double edges[2][stages][2][Rank == 3 ? threads : 1];
  };

  template <class Cuda>
  static BlockShape shape(const Cuda& space) {
    return {stages, 32, warps * rows, blocks * space.cuda_device_prop().multiProcessorCount};
  }

  __device__ __forceinline__ CudaStarTile(const StarPass& pass, Shared& shared)
      : pass_(pass), shared_(shared) {
    const Box3D own = pass.tiling.own(static_cast<int>(blockIdx.x));
    own_z_ = own.z;
    const int x = own.x.begin - stages + (thread() % 32);
    const int y = Rank == 3 ? own.y.begin - stages + (thread() / 32 * rows) : 0;
    // The threads far beyond a short tile repeat a nearer cell.
    const auto offset = [&](int row) {
      return (stored_index(pass.domain.y, min(row, own.y.end + stages)) * pass.domain.x.extent) +
             stored_index(pass.domain.x, min(x, own.x.end + stages));
    };
    row_before_ = offset(y - 1);
#pragma unroll
    for (int r = 0; r < rows; ++r) {
      offsets_[r] = offset(y + r);
      is_own_[r] = own.x.contains(x) && own.y.contains(y + r);
    }
  }

  __device__ __forceinline__ void run() {
    const IntInterval planes = pass_.last_stage_planes(own_z_);
    read_table(planes.begin - stages);
    start_loads(planes.begin - stages);
#pragma unroll 1
    for (int z = planes.begin - stages; z < planes.end + stages; ++z) advance(z);
    if (!Down && pass_.direction != nullptr) store_products();
  }

 private:
  /// The equations of the thread's cells in one plane.
  struct Equations {
    HalfDouble links[rows][Rank];
    /// The link from the row before the first.
    HalfDouble link_before;
    HalfDouble sink[rows];
    HalfDouble inverse[rows];
    double rhs[rows];
  };
  /// What one step takes from memory.
  struct Loads {
    /// Going down, they are those of the newest plane. Going up, they are one plane older.
    Equations equations;
    WeightPair weights[rows];
    /// Going down: the coarse plane that the step completes, or 0.
    int coarse_plane;
    /// Going up: the newest plane, the coarse planes around it, and the direction in the oldest.
    double values[rows];
    double parents[rows][2];
    bool is_fine;
    double direction[rows];
  };

  __device__ __forceinline__ static int thread() { return static_cast<int>(threadIdx.x); }
  __device__ __forceinline__ Index start_of(int plane) const {
    return plane * pass_.matrix.strides.z;
  }

  /// Loads what the step for plane `z` needs. The step before it hides their latency.
  __device__ __forceinline__ void start_loads(int z) {
    const LinkOperator& matrix = pass_.matrix;
    const int plane = stored_index(pass_.domain.z, z);
    const Index start = start_of(Down ? plane : stored_index(pass_.domain.z, z - 1));
    if (Rank == 3) next_.equations.link_before = matrix.links[1][start + row_before_];
#pragma unroll
    for (int r = 0; r < rows; ++r) {
      const Index cell = start + offsets_[r];
#pragma unroll
      for (int k = 0; k < Rank; ++k) next_.equations.links[r][k] = matrix.links[k][cell];
      next_.equations.sink[r] = matrix.sink[cell];
      next_.equations.inverse[r] = pass_.inverse[cell];
      next_.equations.rhs[r] = pass_.rhs[cell];
      if (!Down) next_.values[r] = pass_.correction[start_of(plane) + offsets_[r]];
    }
    const int half_steps = next_half_steps_;
    read_table(z + 1);
    Down ? start_restriction(half_steps) : start_interpolation(half_steps);
    if (Down || pass_.direction == nullptr) return;
    const Index last = start_of(stored_index(pass_.domain.z, z - stages));
#pragma unroll
    for (int r = 0; r < rows; ++r) {
      if (is_own_[r]) next_.direction[r] = pass_.direction[last + offsets_[r]];
    }
  }

  /// Finds the place of the plane that the step for plane `z` interpolates or restricts.
  __device__ __forceinline__ void read_table(int z) {
    const int plane = Down ? z - stages - 1 : stored_index(pass_.domain.z, z);
    const bool transfers = pass_.coarse != nullptr && (!Down || own_z_.contains(plane));
    next_half_steps_ = transfers ? pass_.halving.half_steps[plane] : 0;
  }

  __device__ __forceinline__ void start_restriction(int half_steps) {
    next_.coarse_plane = half_steps % 2 == 0 ? half_steps / 2 : 0;
#pragma unroll
    for (int r = 0; r < rows; ++r) {
      if (is_own_[r] && next_.coarse_plane != 0)
        next_.weights[r] =
            pass_.halving.around(start_of(half_steps / 2) + offsets_[r], start_of(1));
    }
  }

  __device__ __forceinline__ void start_interpolation(int half_steps) {
    next_.is_fine = half_steps % 2 != 0;
#pragma unroll
    for (int r = 0; r < rows; ++r) {
      const Index place = start_of(half_steps / 2) + offsets_[r];
      if (pass_.coarse != nullptr) next_.parents[r][0] = pass_.coarse[place];
      if (!next_.is_fine) continue;
      next_.parents[r][1] = pass_.coarse[place + start_of(1)];
      next_.weights[r] = {pass_.halving.low[place], pass_.halving.high[place]};
    }
  }

  /// A value of the newest plane before the first stage.
  __device__ __forceinline__ double first_value(int r) const {
    if (Down) return pass_.omegas[0] * next_.equations.inverse[r] * next_.equations.rhs[r];
    return next_.values[r] +
           (next_.is_fine ? interpolated(next_.parents[r][0], next_.parents[r][1], next_.weights[r])
                          : next_.parents[r][0]);
  }

  /// Applies the operator to `values_[stage]`, whose next plane is `ahead`.
  __device__ __forceinline__ void apply(int stage, int phase, const double (&ahead)[rows],
                                        double (&products)[rows]) {
    const Equations& equations = equations_[stage];
    const double(&own)[rows] = values_[stage];
    double flow_before = 0;
    double row_after = 0;
    if constexpr (Rank == 3) {
      const auto& edges = shared_.edges[phase][stage];
      flow_before = equations.link_before * (edges[1][max(thread() - 32, 0)] - own[0]);
      row_after = edges[0][min(thread() + 32, threads - 1)];
    }
#pragma unroll
    for (int r = 0; r < rows; ++r) {
      const auto flow = [&](int k, double other) {
        return equations.links[r][k] * (own[r] - other);
      };
      const double along_x = flow(0, __shfl_down_sync(~0U, own[r], 1));
      products[r] = (equations.sink[r] * own[r]) + (along_x - __shfl_up_sync(~0U, along_x, 1));
      if constexpr (Rank == 3) {
        const double along_y = flow(1, r + 1 < rows ? own[(r + 1) % rows] : row_after);
        products[r] += along_y - flow_before;
        flow_before = along_y;
      }
      const double along_z = flow(Rank - 1, ahead[r]);
      products[r] += along_z - flows_[stage][r];
      flows_[stage][r] = along_z;
    }
  }

  /// Takes in the plane `z`, and runs every stage on the plane that it has reached.
  __device__ __forceinline__ void advance(int z) {
    const int phase = z & 1;
    double ahead[rows];
#pragma unroll
    for (int r = 0; r < rows; ++r) ahead[r] = first_value(r);
#pragma unroll
    for (int stage = stages - 1; stage > 0; --stage) equations_[stage] = equations_[stage - 1];
    equations_[0] = (Down ? loaded_ : next_).equations;
    loaded_ = next_;
    start_loads(z + 1);
    if (Rank == 3) __syncthreads();

#pragma unroll
    for (int stage = 0; stage < stages; ++stage) {
      const Equations& equations = equations_[stage];
      double products[rows];
      apply(stage, phase, ahead, products);
      if constexpr (Rank == 3) {
        shared_.edges[1 - phase][stage][0][thread()] = ahead[0];
        shared_.edges[1 - phase][stage][1][thread()] = ahead[rows - 1];
      }
#pragma unroll
      for (int r = 0; r < rows; ++r) {
        const double own = values_[stage][r];
        values_[stage][r] = ahead[r];
        if (stage + 1 == stages) {
          finish(z - stages, r, own, equations.rhs[r], products[r]);
        } else {
          const double omega = pass_.omegas[stage + (Down ? 1 : 0)];
          ahead[r] = own + (omega * equations.inverse[r] * (equations.rhs[r] - products[r]));
        }
      }
    }
  }

  __device__ __forceinline__ void finish(int z, int r, double own, double rhs, double product) {
    const Index cell = start_of(z) + offsets_[r];
    const bool is_own = is_own_[r] && own_z_.contains(z);
    if (is_own) (Down ? pass_.correction : pass_.spare)[cell] = own;
    if constexpr (Down) {
      const double residual = rhs - product;
      if (is_own && pass_.coarse == nullptr) pass_.spare[cell] = residual;
      if (is_own_[r] && loaded_.coarse_plane != 0) {
        pass_.coarse[start_of(loaded_.coarse_plane) + offsets_[r]] =
            restricted(residuals_[r][0], residuals_[r][1], residual, loaded_.weights[r]);
      }
      residuals_[r][0] = residuals_[r][1];
      residuals_[r][1] = residual;
    } else if (is_own) {
      products_ += product_terms(own, loaded_.direction[r], rhs, product);
    }
  }

  __device__ __forceinline__ void store_products() {
#pragma unroll
    for (double& sum : products_.values) {
      for (int by = 16; by > 0; by /= 2) sum += __shfl_down_sync(~0U, sum, by);
    }
    __shared__ double of_warps[warps][4];
    if (thread() % 32 == 0) memcpy(of_warps[thread() / 32], &products_, sizeof(products_));
    __syncthreads();
    if (thread() >= 4) return;
    double sum = 0;
    for (const auto& of_warp : of_warps) sum += of_warp[thread()];
    pass_.products[blockIdx.x].values[thread()] = sum;
  }

  const StarPass& pass_;
  Shared& shared_;
  IntInterval own_z_;
  /// Where a plane has the thread's cells, and the cell before the first of them along y.
  int offsets_[rows];
  int row_before_;
  bool is_own_[rows];
  /// For each stage, the plane that it has reached, and the flows from the plane before.
  Equations equations_[stages] = {};
  double values_[stages][rows] = {};
  double flows_[stages][rows] = {};
  Loads loaded_ = {};
  Loads next_ = {};
  int next_half_steps_ = 0;
  Totals<4> products_;
  /// Going down: the residuals of the last two planes.
  double residuals_[rows][2] = {};
};

template <int Rank, bool Down>
__global__ void __launch_bounds__(CudaStarTile<Rank, Down>::threads,
                                  CudaStarTile<Rank, Down>::blocks)
    star_tiles(const __grid_constant__ StarPass pass) {
  extern __shared__ __align__(16) char star_memory[];
  using Tile = CudaStarTile<Rank, Down>;
  Tile(pass, *reinterpret_cast<typename Tile::Shared*>(star_memory)).run();
}

template <int Rank, bool Down, class Cuda>
void launch_star_tiles(const Cuda& space, const StarPass& pass) {
  using Tile = CudaStarTile<Rank, Down>;
  launch_blocks(space, "millrace::star_pass", star_tiles<Rank, Down>, pass.tiling.size(),
                Tile::threads, sizeof(typename Tile::Shared), pass);
}

}  // namespace millrace::detail::grid
// NOLINTEND(modernize-avoid-c-arrays)
