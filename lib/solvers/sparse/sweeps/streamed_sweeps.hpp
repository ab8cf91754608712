// Out-of-core sweeps on a matrix in host memory, which is streamed through the device in chunks.
#pragma once

#include <millrace/core/error.hpp>
#include <millrace/runtime/executor.hpp>
#include <optional>

#include "solvers/sparse/sweeps/multicolour_sweeps.hpp"

namespace millrace::sparse::detail {

struct SkewedPass;

/// Each traversal of the matrix runs several sweeps. Exact sweeps lag behind each other by the
/// bandwidth. If that does not fit in memory, asynchronous sweeps all run on each chunk as it
/// arrives. If there is room, the residual lags behind the last exact sweep as another sweep would.
template <class T>
class StreamedSweeps {
 public:
  /// `perm` must outlive this object. `system`, `x` and `squares` only tell which arrays exist.
  /// \throws MemoryLimitError if even one sweep does not fit in the executor's limit.
  StreamedSweeps(Executor exec, const RowPermutation& perm, const PermutedSystem<T>& system,
                 const Iterates<T>& x, const ResidualPartials& squares, Sweep sweep,
                 Index sweeps_per_pass);

  [[nodiscard]] Index sweeps_per_pass(bool exact) const { return exact ? depth_ : async_depth_; }

  /// Runs `sweeps` sweeps, whose result is in `x.after(sweeps).from`. Returns true if it has also
  /// filled `squares` for that result. The pointers in `squares` may be null.
  [[nodiscard]] bool advance(const PermutedSystem<T>& system, const Iterates<T>& x, Index sweeps,
                             bool exact, const ResidualPartials& squares) const;

 private:
  [[nodiscard]] SkewedPass pass_of(Sweep direction, Index sweeps, bool exact,
                                   const ResidualPartials& squares) const;
  /// Returns the error that a traversal of `depth_` sweeps would throw, if it does not fit.
  [[nodiscard]] std::optional<MemoryLimitError> memory_error(const PermutedSystem<T>& system,
                                                             const Iterates<T>& x,
                                                             const ResidualPartials& squares) const;

  Executor exec_;
  /// The execution space on which the chunks run.
  HostOrDevice where_;
  const RowPermutation* perm_;
  Sweep sweep_;
  /// The bandwidth and the length of a loop iteration, in slices; then the sweeps per traversal.
  Index reach_;
  Index grain_;
  Index depth_;
  Index async_depth_;
  bool fuses_residual_ = true;
};

}  // namespace millrace::sparse::detail
