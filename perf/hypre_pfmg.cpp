// Assembles a Poisson problem for hypre's structured interface, and tries PFMG's settings on it.
#include "hypre_pfmg.hpp"

#include <HYPRE_struct_ls.h>

#include <cmath>
#include <memory>
#include <vector>

#include "space.hpp"

namespace millrace::perf {
namespace {

#ifdef HYPRE_USING_GPU
using HypreValues = Kokkos::View<double*>;
#else
using HypreValues = Kokkos::View<double*, Kokkos::HostSpace>;
#endif

struct SumSquares {
  HypreValues values;
  KOKKOS_FUNCTION void operator()(Index i, double& sum) const { sum += values(i) * values(i); }
};

struct PfmgSetting {
  const char* name;
  bool under_cg;
  /// 1 is weighted Jacobi, 2 symmetric red-black, and 3 red-black in one order.
  int relaxation;
  /// 0 gives Galerkin operators, and 1 stars.
  int coarse_operator;
  /// Whether it skips the smoother on the grids between two isotropic ones.
  int skips;
  bool has_constant_stencil = false;
};

constexpr std::array pfmg_settings{
    PfmgSetting{"CG, red-black, skipping", true, 2, 1, 1},
    PfmgSetting{"CG, red-black", true, 2, 1, 0},
    PfmgSetting{"CG, Jacobi, Galerkin, skipping", true, 1, 0, 1},
    PfmgSetting{"CG, Jacobi, Galerkin", true, 1, 0, 0},
    PfmgSetting{"red-black, skipping", false, 3, 1, 1},
    PfmgSetting{"red-black", false, 3, 1, 0},
    PfmgSetting{"CG, red-black, skipping, constant stencil", true, 2, 1, 1, true},
    PfmgSetting{"red-black, skipping, constant stencil", false, 3, 1, 1, true}};

/// Each rank has a slab. hypre's first index is the fastest, so it is the problem's last.
class HypreSystem {
 public:
  HypreSystem(const PoissonCase& problem, bool has_constant_stencil) : problem_(problem) {
    int rank = 0;
    int ranks = 1;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    const int slowest = problem.rank - 1;
    for (int d = 0; d < problem.rank; ++d) {
      low_.at(d) = d == slowest ? 1 + (rank * problem.n / ranks) : 1;
      high_.at(d) = d == slowest ? (rank + 1) * problem.n / ranks : problem.n;
      cells_ *= high_.at(d) - low_.at(d) + 1;
    }
    HYPRE_StructGridCreate(MPI_COMM_WORLD, problem.rank, &grid_);
    HYPRE_StructGridSetExtents(grid_, low_.data(), high_.data());
    HYPRE_StructGridAssemble(grid_);
    assemble_matrix(has_constant_stencil);
    for (HYPRE_StructVector* vector : {&b_, &x_}) {
      HYPRE_StructVectorCreate(MPI_COMM_WORLD, grid_, vector);
      HYPRE_StructVectorInitialize(*vector);
      HYPRE_StructVectorAssemble(*vector);
    }
  }
  HypreSystem(const HypreSystem&) = delete;
  HypreSystem& operator=(const HypreSystem&) = delete;
  ~HypreSystem() {
    HYPRE_StructVectorDestroy(x_);
    HYPRE_StructVectorDestroy(b_);
    HYPRE_StructMatrixDestroy(matrix_);
    HYPRE_StructStencilDestroy(stencil_);
    HYPRE_StructGridDestroy(grid_);
  }

  /// Returns the number of iterations.
  int solve(const PfmgSetting& setting, double tolerance) {
    constexpr int most_iterations = 100;
    HYPRE_StructVectorSetConstantValues(b_, 1);
    HYPRE_StructVectorSetConstantValues(x_, 0);
    HYPRE_StructSolver cycle = nullptr;
    HYPRE_StructPFMGCreate(MPI_COMM_WORLD, &cycle);
    HYPRE_StructPFMGSetMaxIter(cycle, setting.under_cg ? 1 : most_iterations);
    HYPRE_StructPFMGSetTol(cycle, setting.under_cg ? 0 : tolerance);
    HYPRE_StructPFMGSetZeroGuess(cycle);
    HYPRE_StructPFMGSetRelaxType(cycle, setting.relaxation);
    HYPRE_StructPFMGSetRAPType(cycle, setting.coarse_operator);
    HYPRE_StructPFMGSetSkipRelax(cycle, setting.skips);
    HYPRE_Int iterations = 0;
    if (setting.under_cg) {
      HYPRE_StructSolver cg = nullptr;
      HYPRE_StructPCGCreate(MPI_COMM_WORLD, &cg);
      HYPRE_StructPCGSetMaxIter(cg, most_iterations);
      HYPRE_StructPCGSetTol(cg, tolerance);
      HYPRE_StructPCGSetTwoNorm(cg, 1);
      HYPRE_StructPCGSetPrecond(cg, HYPRE_StructPFMGSolve, HYPRE_StructPFMGSetup, cycle);
      HYPRE_StructPCGSetup(cg, matrix_, b_, x_);
      HYPRE_StructPCGSolve(cg, matrix_, b_, x_);
      HYPRE_StructPCGGetNumIterations(cg, &iterations);
      HYPRE_StructPCGDestroy(cg);
    } else {
      HYPRE_StructPFMGSetup(cycle, matrix_, b_, x_);
      HYPRE_StructPFMGSolve(cycle, matrix_, b_, x_);
      HYPRE_StructPFMGGetNumIterations(cycle, &iterations);
    }
    HYPRE_StructPFMGDestroy(cycle);
    HYPRE_ClearAllErrors();
    return iterations;
  }

  /// It overwrites b.
  double relative_residual() {
    HYPRE_StructMatrixMatvec(-1, matrix_, x_, 1, b_);
    const HypreValues residual("residual", cells_);
    HYPRE_StructVectorGetBoxValues(b_, low_.data(), high_.data(), residual.data());
    double squares = 0;
    Kokkos::parallel_reduce(Kokkos::RangePolicy<HypreValues::execution_space>(0, cells_),
                            SumSquares{residual}, squares);
    MPI_Allreduce(MPI_IN_PLACE, &squares, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return std::sqrt(squares / std::pow(problem_.n, problem_.rank));
  }

 private:
  /// The matrix is symmetric, so hypre takes the diagonal and the neighbour before in each
  /// dimension.
  void assemble_matrix(bool is_constant) {
    const int count = problem_.rank + 1;
    std::array<HYPRE_Int, 4> entries{0, 1, 2, 3};
    HYPRE_StructStencilCreate(problem_.rank, count, &stencil_);
    for (int entry = 0; entry < count; ++entry) {
      std::array<HYPRE_Int, 4> offset{};
      offset.at(entry) = entry < problem_.rank ? -1 : 0;
      HYPRE_StructStencilSetElement(stencil_, entry, offset.data());
    }
    HYPRE_StructMatrixCreate(MPI_COMM_WORLD, grid_, stencil_, &matrix_);
    if (is_constant) HYPRE_StructMatrixSetConstantEntries(matrix_, count, entries.data());
    HYPRE_StructMatrixSetSymmetric(matrix_, 1);
    HYPRE_StructMatrixInitialize(matrix_);

    const HypreValues values("values", count * (is_constant ? 1 : cells_));
    const auto on_host = Kokkos::create_mirror_view(values);
    const Kokkos::RangePolicy<Kokkos::DefaultHostExecutionSpace> rows(0, is_constant ? 1 : cells_);
    Kokkos::parallel_for(rows, [&](Index number) {
      std::array<Index, 3> cell{};
      Index rest = number;
      for (int d = 0; d < problem_.rank; rest /= problem_.n, ++d)
        cell.at(d) = low_.at(d) + (rest % problem_.n);
      for (int d = 0; d < problem_.rank; ++d) {
        on_host((count * number) + d) = cell.at(d) > 1 || is_constant ? -face(cell, d, -1) : 0;
        on_host((count * number) + problem_.rank) += face(cell, d, -1) + face(cell, d, 1);
      }
    });
    Kokkos::deep_copy(values, on_host);
    is_constant ? HYPRE_StructMatrixSetConstantValues(matrix_, count, entries.data(), values.data())
                : HYPRE_StructMatrixSetBoxValues(matrix_, low_.data(), high_.data(), count,
                                                 entries.data(), values.data());
    HYPRE_StructMatrixAssemble(matrix_);
  }

  [[nodiscard]] double face(const std::array<Index, 3>& cell, int d, int side) const {
    std::array<Index, 3> other = cell;
    other.at(d) += side;
    const double h = d == problem_.rank - 1 ? problem_.first_spacing : 1;
    return (problem_.conductivity(cell) + problem_.conductivity(other)) / (2 * h * h);
  }

  PoissonCase problem_;
  std::array<HYPRE_Int, 3> low_{};
  std::array<HYPRE_Int, 3> high_{};
  Index cells_ = 1;
  HYPRE_StructGrid grid_ = nullptr;
  HYPRE_StructStencil stencil_ = nullptr;
  HYPRE_StructMatrix matrix_ = nullptr;
  HYPRE_StructVector b_ = nullptr;
  HYPRE_StructVector x_ = nullptr;
};

}  // namespace

TunedHypre tune_hypre(const PoissonCase& problem, double tolerance) {
  [[maybe_unused]] static const HYPRE_Int started = HYPRE_Init();
  TunedHypre best;
  double least = HUGE_VAL;
  std::array<std::shared_ptr<HypreSystem>, 2> systems;
  for (const PfmgSetting& setting : pfmg_settings) {
    if (setting.has_constant_stencil && problem.has_jumps) continue;
    std::shared_ptr<HypreSystem>& system = systems.at(setting.has_constant_stencil ? 1 : 0);
    if (!system) {
      system = std::make_shared<HypreSystem>(problem, setting.has_constant_stencil);
      std::ignore = system->solve(setting, 0.5);  // The first solve also pays for starting up.
    }
    const double start = MPI_Wtime();
    const int iterations = system->solve(setting, tolerance);
    double seconds = MPI_Wtime() - start;
    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    if (!(system->relative_residual() <= tolerance) || seconds >= least) continue;
    least = seconds;
    best = {[system, setting, tolerance] { std::ignore = system->solve(setting, tolerance); },
            setting.name, iterations};
  }
  return best;
}

}  // namespace millrace::perf
