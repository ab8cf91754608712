#pragma once

/// \file
/// The interface between the `GridSolver` template and the compiled library.

#include <atomic>
#include <functional>
#include <millrace/core/detail/storage.hpp>
#include <millrace/runtime/detail/executor_context.hpp>
#include <millrace/solvers/bookmark.hpp>
#include <millrace/solvers/grid/detail/kernels.hpp>
#include <millrace/solvers/grid/multigrid_options.hpp>
#include <millrace/solvers/grid/plan.hpp>
#include <millrace/solvers/options.hpp>
#include <optional>

namespace millrace::detail::grid {

/// The operator of a multigrid method, apart from its arrays.
struct MultigridSpec {
  MultigridOptions options;
  /// Each of these is empty if it is an array.
  std::optional<double> c;
  std::optional<double> a;
  /// For each of the field's dimensions.
  std::array<double, 3> spacing = {};
};

/// What the compiled library knows about the types of a field and its update.
struct StencilInfo {
  int radius = 1;
  bool is_box = false;
  Ordering ordering = Ordering::simultaneous;
  /// The field's first index is its fastest.
  bool left = false;
  /// The kernels are those for a CPU.
  bool host_kernels = false;
  /// The update is one of the library's own.
  bool built_in = false;
  /// A built-in update has an array for c or a, so some equations may outweigh the others.
  bool diagonal_varies = false;
  /// A built-in problem may have no solution unless a border is fixed.
  bool may_lack_solution = false;
  /// The whole allocation of a field that is a millrace View, or null.
  const ViewMemory* paged_field = nullptr;
  /// The size of a `SampledCell`, and the most that any solver has checked for this type of update.
  Index sampled_cell_bytes = 0;
  std::atomic<int>* largest_sample = nullptr;
  /// If it is set, each sweep is a multigrid cycle, and the update gives only the residual.
  std::optional<MultigridSpec> multigrid = std::nullopt;
};

/// A user's measure. It receives the field in the execution space's memory, with its borders
/// filled.
using UserMeasure = std::function<double(const StridedArray&)>;

struct GridSolverState;

/// Implements the members of `GridSolver` that have the same names.
class GridSolverImpl {
 public:
  GridSolverImpl(ExecutorContext context, Storage field, const StencilInfo& info,
                 const GridOptions& options, std::unique_ptr<Kernels> kernels,
                 std::unique_ptr<FieldOps> field_ops);
  GridSolverImpl(GridSolverImpl&&) noexcept;
  GridSolverImpl& operator=(GridSolverImpl&&) noexcept;
  ~GridSolverImpl();

  /// Becomes `next`, which must have the same executor, and keeps what memory it can use.
  void replace_by(GridSolverImpl next);
  void advance(Index sweeps);
  [[nodiscard]] SolveReport solve(const SolveOptions& options, const UserMeasure& measure,
                                  Bookmark* bookmark = nullptr);
  [[nodiscard]] GridPlan plan(std::optional<Schedule> schedule);

 private:
  std::unique_ptr<GridSolverState> state_;
};

}  // namespace millrace::detail::grid
