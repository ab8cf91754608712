#pragma once

/// \file
/// Checks an elliptic problem against its field, and chooses omega.

#include <array>
#include <millrace/solvers/grid/detail/engine.hpp>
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

/// By the field's dimensions.
struct Weights {
  double omega = 1;
  /// One over the square of the spacing.
  std::array<double, 3> scale = {};
  /// The number of unknowns if the dimension is periodic, and else 0.
  std::array<int, 3> period = {};
};

/// With `left`, the field's first index is its fastest. All ranks call it. Without `omega`, it
/// reads the coefficients where kernels in `context` would.
/// \throws ArgumentError
Weights settle(const Context& context, const ErasedProblem& problem, Ordering ordering,
               std::optional<double> omega, const Storage& field, bool left,
               const GridOptions& options);

}  // namespace millrace::detail::grid
