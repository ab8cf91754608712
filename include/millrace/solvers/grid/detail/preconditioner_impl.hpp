#pragma once

/// \file
/// The compiled part of `MultigridPreconditioner`.

#include <millrace/solvers/grid/detail/elliptic_setup.hpp>

namespace millrace::detail::grid {

class PreconditionerImpl {
 public:
  /// `left` says that the field's first index is its fastest.
  PreconditionerImpl(const ExecutorContext& context, const Storage& field, bool left,
                     ErasedProblem problem, const MultigridOptions& cycle,
                     const GridOptions& options);
  PreconditionerImpl(PreconditionerImpl&&) noexcept;
  PreconditionerImpl& operator=(PreconditionerImpl&&) noexcept;
  ~PreconditionerImpl();

  void update();
  /// Computes `out = alpha M in + beta out`.
  void apply(const Storage& in, const Storage& out, double alpha, double beta) const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace millrace::detail::grid
