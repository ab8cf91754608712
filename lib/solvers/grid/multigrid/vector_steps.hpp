// The vector operations on the finest grid, between the field and the arrays of a hierarchy.
#pragma once

#include "solvers/grid/multigrid/hierarchy.hpp"

namespace millrace::detail::grid {

/// Adds `length` times a step to the field, and then `shift`. The step is the hierarchy's
/// `correction`, plus `beta` times its `direction` if it has one, which the step then replaces.
struct FieldStep {
  double length = 0;
  double beta = 0;
  double shift = 0;
};

/// All operations take only the unknowns. Those with a result wait for it.
class VectorSteps {
 public:
  struct FieldStats {
    double sum = 0;
    double largest = 0;
  };

  /// `hierarchy` must outlive it.
  VectorSteps(const ExecutorContext& context, const Domain& domain, const Hierarchy& hierarchy);
  VectorSteps(const VectorSteps&) = delete;
  VectorSteps& operator=(const VectorSteps&) = delete;
  ~VectorSteps();

  [[nodiscard]] double rhs_sum() const;
  void shift_rhs(double by) const;

  /// These take a field of floats or doubles, whose stride along x is 1.
  void take_step(const AnyCells& field, const FieldStep& step) const;
  /// The same, with the magnitudes of the changes.
  [[nodiscard]] FieldStats take_measured_step(const AnyCells& field, const FieldStep& step) const;
  /// The sum of the values that the field would have after the step.
  [[nodiscard]] double sum_after(const AnyCells& field, const FieldStep& step) const;

  /// These take any array. The sum is that of the values, and the largest that of the magnitudes.
  [[nodiscard]] FieldStats stats_of(const AnyCells& array) const;
  /// to = factor from + kept to + shift. With `kept` 0, the old values do not matter.
  void combine(const AnyCells& to, double kept, const AnyCells& from, double factor,
               double shift) const;
  /// One of the hierarchy's arrays on the finest grid.
  [[nodiscard]] AnyCells cells(void* array) const;

 private:
  struct Impl;
  std::unique_ptr<const Impl> impl_;
};

}  // namespace millrace::detail::grid
