#include "solvers/grid/input_checks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <millrace/core/detail/text.hpp>
#include <millrace/core/error.hpp>

#include "solvers/grid/iteration.hpp"

namespace millrace::detail::grid {

void refuse_flaws(Rig& rig, Sweeper& sweeper) {
  const Windows::Checks checks = rig.windows().checks();
  const bool inspects = checks == Windows::Checks::once || checks == Windows::Checks::once_by_layer;
  if (!rig.check_input && !inspects) return;
  const Index found = tally_of(rig, sweeper, Probe::flaws).flaw;
  rig.team.together([&] { rig.windows().refuse_strays(); });
  if (found == Tally::flawless || !rig.check_input) return;
  const Part& part = rig.part;
  const Domain& domain = part.grid;
  const Index number = found / Tally::flaw_kinds;
  const PerAxis<Index> cell{number / domain.x.extent / domain.y.extent,
                            number / domain.x.extent % domain.y.extent, number % domain.x.extent};
  std::vector<Index> indices(part.rank);
  for (int d = 0; d < part.rank; ++d) indices[d] = cell[axis_of(d, part.rank, part.left)];
  constexpr std::array complaints{
      "the value is not finite",
      "the value of a neighbour is not finite",
      "the right-hand side or a coefficient is not finite",
      "the conductivity's border differs from its other end, though the field is periodic",
      "the diagonal is zero",
      "the update gives a value that is not finite"};
  throw ArgumentError(fmt::format("at ({}) of {}, {}", fmt::join(indices, ", "),
                                  named("field", rig.field.label),
                                  complaints.at(found % Tally::flaw_kinds)));
}

bool may_lack_solution(Rig& rig) {
  if (has_fixed_border(rig.part.grid)) return false;
  // A number for f may differ from rank to rank.
  return rig.kind.built_in && rig.team.any(rig.kind.may_lack_solution);
}

// What flows out of one cell flows into another, so the residuals of any field add up to the sum
// of f. Their norm is least where they all equal its mean.
void refuse_imbalance(Rig& rig, Sweeper& sweeper, const Goal& goal) {
  const Tally balance = tally_of(rig, sweeper, Probe::balance);
  if (balance.largest != 0 || balance.sum == 0 || !std::isfinite(balance.sum)) return;
  const double count = count_of_unknowns(rig.part.grid);
  const double least_residual = std::abs(balance.sum) / std::sqrt(count);
  if (goal.measure == Measure::residual && least_residual <= goal.tolerance) return;

  // A small change does not show that there is a solution, so other measures get the default.
  double share = SolveOptions{}.tolerance;
  if (goal.measure == Measure::relative_residual) share = goal.tolerance;
  if (goal.measure == Measure::residual) share = 0;
  const double rounding = rig.setting.element_bytes == sizeof(float) ? 2e-6 : 1e-12;
  if (least_residual <= std::max(share, rounding) * norm_of(rig, sweeper, Probe::right_hand_side))
    return;
  throw ArgumentError(fmt::format(
      "the problem on {} has no solution: with c = 0 and no fixed border, the mean of f over the "
      "unknowns must be 0, but it is {:.6g}; subtract it from f, or make a border fixed",
      named("field", rig.field.label), balance.sum / count));
}

}  // namespace millrace::detail::grid
