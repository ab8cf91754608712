// The interface of the three ways to sweep a grid (resident, distributed and streamed), and the
// choice between them.
#pragma once

#include <millrace/solvers/options.hpp>
#include <vector>

#include <millrace/solvers/detail/allocate.hpp>

#include "solvers/grid/solver_state.hpp"

namespace millrace::detail::grid {

/// What a call will ask of its strategy.
struct SolveRequirements {
  Schedule schedule = Schedule::tiled;
  bool saves = false;
  // NOLINTBEGIN(readability-redundant-member-init): g++ wants them.
  /// The diagnostics of every convergence check, and those that only the first needs. A streamed
  /// field computes them in one trip.
  std::vector<Diagnostic> each_check = {};
  std::vector<Diagnostic> first_check = {};
  // NOLINTEND(readability-redundant-member-init)
  /// A user's measure will need the whole field in the execution space's memory.
  bool whole_field = false;
  /// The caller changes the field in place, and takes no sweeps.
  bool in_place = false;

  /// The number of buffers that a field needs if it is not streamed.
  [[nodiscard]] int buffers(const TilingConfig& config) const {
    return (config.lexicographic || in_place ? 1 : 2) + (saves ? 1 : 0);
  }
};

inline bool is_tiled(Schedule schedule) {
  return schedule != Schedule::plain && schedule != Schedule::async;
}

/// Holds a field and sweeps over it during one call. A constructor only acquires memory: it neither
/// changes the field nor waits for another rank. All ranks must call the other members alike.
class SweepStrategy {
 public:
  /// These must be the same on all ranks.
  struct CostHints {
    /// Multiples of this many sweeps run fastest.
    Index sweeps_per_pass = 1;
    /// The time of a convergence check, in sweeps.
    double check_cost = 1;
  };

  virtual ~SweepStrategy() = default;

  /// Keeps the loans of the Views that the update holds until the call ends.
  void hold(Loans loans) { loans_ = std::move(loans); }

  virtual void open() {}
  /// Is called when the input has been checked, so it may change the field.
  virtual void begin() {}
  [[nodiscard]] virtual CostHints cost_hints(Schedule schedule) const = 0;
  /// The sweeps may be deferred until `wait`, or until their result is needed.
  virtual void advance(Index sweeps, Schedule schedule) = 0;
  virtual void wait() = 0;
  /// Reduces a diagnostic over this rank's unknowns. Each term is multiplied by `scale`.
  [[nodiscard]] virtual CellStats measure(Diagnostic diagnostic, double scale) = 0;
  virtual void save() = 0;
  virtual void restore() = 0;
  /// As in `Iterative`. `is_scaled` says that the residual divided by the diagonal gave the last
  /// measure.
  [[nodiscard]] virtual bool has_stalled(std::span<const Check> /*history*/, bool /*is_scaled*/) {
    return false;
  }
  /// This rank's values in the execution space's memory, with their ghost cells filled.
  [[nodiscard]] virtual StridedArray with_ghosts() = 0;
  /// The values of a resident grid, whose ghost cells it leaves as they are.
  [[nodiscard]] virtual FieldRef resident_values() const { return {}; }
  /// Writes the current values to the user's field.
  virtual void close() = 0;

 private:
  Loans loans_;
};

/// Tracks which of up to three buffers is current, and which holds the saved values. The saved
/// buffer is never written, so saving and restoring copy nothing.
class BufferRotation {
 public:
  [[nodiscard]] int current() const { return current_; }
  [[nodiscard]] bool is_saved() const { return current_ == saved_; }
  /// A buffer that is neither current nor saved.
  [[nodiscard]] int spare() const {
    int number = 0;
    while (number == current_ || number == saved_) ++number;
    return number;
  }
  /// Makes the spare buffer current.
  void rotate() { current_ = spare(); }
  void save() { saved_ = current_; }
  void restore() { current_ = saved_; }

 private:
  int current_ = 0;
  int saved_ = -1;
};

/// For a whole grid in the execution space's memory.
std::unique_ptr<SweepStrategy> make_resident_sweeps(GridSolverState& state,
                                                    const SolveRequirements& needs);
/// The memory that this strategy needs in addition to the user's arrays.
Index resident_bytes(const GridSolverState& state, const SolveRequirements& needs);

/// For one rank's subdomain in that memory, with `depth` sweeps between exchanges of halos.
std::unique_ptr<SweepStrategy> make_distributed_sweeps(GridSolverState& state,
                                                       const SolveRequirements& needs, int depth);
Index distributed_bytes(GridSolverState& state, const SolveRequirements& needs, int depth);

struct StreamingPlan;
/// For a field that stays on the host.
std::unique_ptr<SweepStrategy> make_streamed_sweeps(GridSolverState& state,
                                                    const SolveRequirements& needs,
                                                    const StreamingPlan& plan);

/// These choose the strategy for a call. All ranks must call them, and get the same choice.
/// \throws MemoryLimitError, and from `open_strategy` also AllocationError or ArgumentError.
GridPlan plan_call(GridSolverState& state, const SolveRequirements& needs);
std::unique_ptr<SweepStrategy> open_strategy(GridSolverState& state,
                                             const SolveRequirements& needs);

}  // namespace millrace::detail::grid
