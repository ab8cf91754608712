// Detects an update that reads its field by a way that no search can find, such as a global View.
//
// The result of such an update changes with the field's memory, although its Point is the same. So
// the check records some Points with their results before the solver writes the field, and
// evaluates them again afterwards. It uses only values that the field has had.
#pragma once

#include "solvers/device_copies.hpp"
#include "solvers/grid/slab_view.hpp"

namespace millrace::detail::grid {

struct GridSolverState;

/// A difference raises a flag, which `StencilWindows::throw_if_out_of_bounds` reports. The members
/// that run the update need the windows in place, and leave them bound for this rank's layers.
class PurityCheck {
 public:
  /// It does nothing unless `is_wanted`.
  PurityCheck(GridSolverState& state, bool is_wanted);

  /// The memory that `start` needs, which both kernels and the host must be able to access.
  [[nodiscard]] Index bytes() const;
  /// Decides whether to check a call. The first is checked, and later ones where that costs little.
  void start(void* records);

  /// Call it before each write to the field. The layers `valid` of `values` have those of a sweep,
  /// and so have their neighbours. The write that `is_last` in its call is always checked.
  void before_write(const SlabView& values, IntInterval valid, bool is_last);
  /// Compares, waits for that, and drops the records. Call it before a user's callback, which may
  /// rightly change what the update reads.
  void compare();
  /// Copies the results in `arrays` back to the host, and compares. Fence first.
  void finish(DeviceCopies& arrays);
  /// Notes that a call of `sweeps` sweeps has ended without an error.
  void note_success(Index sweeps);

 private:
  void launch(const FieldRef& values, IntInterval layers);

  GridSolverState* state_;
  /// The most cells that are sampled at a time.
  int count_ = 0;
  void* records_ = nullptr;
  bool is_active_ = false;
  bool has_records_ = false;
  /// The sweeps work on a copy that this call makes on the device.
  bool field_moves_ = false;
  /// The layers in which the recorded cells lie.
  IntInterval layers_ = {};
  /// The writes to the field in this call.
  Index writes_ = 0;
  /// The samples so far, each of which takes other cells.
  std::uint32_t samples_ = 0;
  /// The sweeps until a call is checked again.
  Index sweeps_left_ = 0;
};

}  // namespace millrace::detail::grid
