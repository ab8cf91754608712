#pragma once

/// \file
/// Checks an elliptic problem against its field, and chooses omega.

#include <array>
#include <millrace/solvers/grid/detail/solver_impl.hpp>
#include <optional>
#include <variant>

namespace millrace::detail::grid {

struct ErasedProblem {
  using Term = std::variant<double, Storage>;
  Term f;
  Term c;
  Term a;
  std::array<double, 3> spacing;
};

/// The numbers that a built-in update needs. The arrays are indexed by the field's dimensions.
struct EllipticParameters {
  double omega = 1;
  /// One over the square of the spacing.
  std::array<double, 3> scale = {};
  /// The number of unknowns if the dimension is periodic, and else 0.
  std::array<int, 3> period = {};
  /// The indices of the cells that are their own neighbour below and above, or -1.
  std::array<int, 3> mirrored_below = {-1, -1, -1};
  std::array<int, 3> mirrored_above = {-1, -1, -1};
};

MultigridSpec spec_of(const ErasedProblem& problem, const MultigridOptions& options);

/// All ranks must call this. `left` says that the field's first index is its fastest. If `omega` is
/// empty, it is chosen from the coefficients, as kernels in `context` would see them.
/// \throws ArgumentError if the problem does not suit the field.
EllipticParameters make_parameters(const ExecutorContext& context, const ErasedProblem& problem,
                                   Ordering ordering, std::optional<double> omega,
                                   const Storage& field, bool left, const GridOptions& options);

}  // namespace millrace::detail::grid
