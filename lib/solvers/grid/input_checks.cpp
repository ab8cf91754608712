// Finds input that is not finite, and singular problems that have no solution.
#include "solvers/grid/input_checks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <millrace/core/detail/text.hpp>
#include <millrace/core/error.hpp>

#include "solvers/grid/iteration.hpp"

namespace millrace::detail::grid {

void check_input_values(GridSolverState& state, SweepStrategy& strategy) {
  const StencilWindows::Checks checks = state.windows().checks();
  const bool inspects =
      checks == StencilWindows::Checks::once || checks == StencilWindows::Checks::once_by_layer;
  if (!state.check_input && !inspects) return;
  const Index found = global_stats(state, strategy, Diagnostic::input_errors).input_error;
  state.group.run_collective([&] { state.windows().throw_if_out_of_bounds(); });
  if (found == CellStats::no_error || !state.check_input) return;
  const Subdomain& subdomain = state.subdomain;
  const Domain& domain = subdomain.grid;
  const Index number = found / CellStats::error_kinds;
  const PerAxis<Index> cell{number / domain.x.extent / domain.y.extent,
                            number / domain.x.extent % domain.y.extent, number % domain.x.extent};
  std::vector<Index> indices(subdomain.rank);
  for (int d = 0; d < subdomain.rank; ++d)
    indices[d] = cell[axis_of(d, subdomain.rank, subdomain.left)];
  constexpr std::array messages{
      "the value is not finite",
      "the value of a neighbour is not finite",
      "the right-hand side or a coefficient is not finite",
      "the conductivity's border differs from its other end, though the field is periodic",
      "the diagonal is zero",
      "the update gives a value that is not finite"};
  throw ArgumentError(fmt::format("at ({}) of {}, {}", fmt::join(indices, ", "),
                                  named("field", state.field.label),
                                  messages.at(found % CellStats::error_kinds)));
}

bool may_lack_solution(GridSolverState& state) {
  if (has_fixed_border(state.subdomain.grid)) return false;
  // A number for f may differ from rank to rank.
  return state.info.built_in && state.group.any(state.info.may_lack_solution);
}

// The flux out of one cell enters another, so the residuals of any field add up to the sum of f.
// Their norm is least when they all equal the mean of f.
void check_solvable(GridSolverState& state, SweepStrategy& strategy, const Goal& goal) {
  const CellStats balance = global_stats(state, strategy, Diagnostic::balance);
  if (balance.largest != 0 || balance.sum == 0 || !std::isfinite(balance.sum)) return;
  const auto count = static_cast<double>(state.subdomain.grid.unknown_count());
  const double least_residual = std::abs(balance.sum) / std::sqrt(count);
  if (goal.measure == Measure::residual && least_residual <= goal.tolerance) return;

  // A small change does not show that there is a solution, so other measures use the default
  // tolerance.
  double share = SolveOptions{}.tolerance;
  if (goal.measure == Measure::relative_residual) share = goal.tolerance;
  if (goal.measure == Measure::residual) share = 0;
  const double rounding = state.config.element_bytes == sizeof(float) ? 2e-6 : 1e-12;
  if (least_residual <=
      std::max(share, rounding) * global_norm(state, strategy, Diagnostic::right_hand_side))
    return;
  throw ArgumentError(fmt::format(
      "the problem on {} has no solution: with c = 0 and no fixed border, the mean of f over the "
      "unknowns must be 0, but it is {:.6g}; subtract it from f, or make a border fixed",
      named("field", state.field.label), balance.sum / count));
}

}  // namespace millrace::detail::grid
