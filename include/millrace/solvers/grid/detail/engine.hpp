#pragma once

/// \file
/// The interface between the `GridSolver` template and the compiled library.

#include <functional>
#include <millrace/core/detail/storage.hpp>
#include <millrace/runtime/detail/context.hpp>
#include <millrace/solvers/bookmark.hpp>
#include <millrace/solvers/grid/detail/kernels.hpp>
#include <millrace/solvers/grid/plan.hpp>
#include <millrace/solvers/options.hpp>
#include <optional>

namespace millrace::detail::grid {

/// What the compiled library knows about the types of a field and its update.
struct Kind {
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
  /// The address of the user's View of the field, to which an update may refer.
  const void* view = nullptr;
};

/// A user's measure. It receives the field in the execution space's memory, with its borders
/// filled.
using OwnMeasure = std::function<double(const StridedArray&)>;

struct Rig;

/// Implements the members of `GridSolver` that have the same names.
class Engine {
 public:
  Engine(Context context, Storage field, const Kind& info, const GridOptions& options,
         std::unique_ptr<Kernels> kernels, std::unique_ptr<Chores> field_ops);
  Engine(Engine&&) noexcept;
  Engine& operator=(Engine&&) noexcept;
  ~Engine();

  void advance(Index sweeps);
  [[nodiscard]] SolveReport solve(const SolveOptions& options, const OwnMeasure& measure,
                                  Bookmark* bookmark = nullptr);
  [[nodiscard]] GridPlan plan(std::optional<Schedule> schedule);

 private:
  std::unique_ptr<Rig> state_;
};

}  // namespace millrace::detail::grid
