#pragma once

#include <millrace/core/error.hpp>
#include <millrace/runtime/executor.hpp>
#include <optional>

#include "solvers/sparse/exact.hpp"

namespace millrace::sparse::detail {

struct Pass;

/// Sweeps on a system in host memory, whose slices go through the device in windows.
///
/// A pass takes several sweeps. In an exact one, each is behind the one before by the reach of the
/// entries. Where that would not fit, an asynchronous one takes them all on each chunk as it comes.
/// Where there is room, the residual follows the last exact sweep as one more would.
template <class T>
class Stream {
 public:
  /// `layout` must outlast it. `system`, `x` and `squares` give only which arrays there are.
  /// \throws MemoryLimitError
  Stream(Executor exec, const Layout& perm, const System<T>& system, const Iterates<T>& x,
         const Squares& squares, Sweep sweep, Index sweeps_per_pass);

  [[nodiscard]] Index sweeps_per_pass(bool exact) const { return exact ? depth_ : async_depth_; }

  /// The result is in `x.after(sweeps).from`. True if it has also filled `squares`, which may be
  /// null, for that.
  [[nodiscard]] bool advance(const System<T>& system, const Iterates<T>& x, Index sweeps,
                             bool exact, const Squares& squares) const;

 private:
  [[nodiscard]] Pass pass_of(Sweep direction, Index sweeps, bool exact,
                             const Squares& squares) const;
  /// What the deepest pass would throw, if it does not fit.
  [[nodiscard]] std::optional<MemoryLimitError> memory_error(const System<T>& system,
                                                             const Iterates<T>& x,
                                                             const Squares& squares) const;

  Executor exec_;
  /// Where the chunks run.
  Site where_;
  const Layout* perm_;
  Sweep sweep_;
  /// In slices.
  Index reach_;
  Index grain_;
  Index depth_;
  Index async_depth_;
  bool fuses_residual_ = true;
};

}  // namespace millrace::sparse::detail
